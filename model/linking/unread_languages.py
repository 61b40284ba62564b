"""Keeps only the reliable links of a text whose language the detector does not read.

There it takes ordinary words for names, and the ranker misjudges what it has no alias for. A name that is
spelt as a well-attested alias is still linked about as well as in English. `benchmarks/languages.py`
measures precision against score.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from deixis.index.aliases import alias_score, pair_codes
from deixis.index.store import Store
from deixis.model.detection.mentions import DETECTED
from deixis.model.detection.proposals import MIN_KNOWN_ALIAS_SCORE
from deixis.model.linking.adapter import name_of
from deixis.model.linking.calibration import Ranked

# A single word may be an ordinary one of that language, so its score is multiplied by this.
ONE_WORD_FACTOR = 0.85


def with_known_aliases(text: str, ranking: Sequence[Ranked], store: Store) -> Iterator[Ranked]:
    """Each mention with only the candidates whose alias it is. A custom entity needs no capital or counts."""
    names = [name_of(text, ranked) for ranked in ranking]
    name_ids, entries = store.aliases.lookup(names)
    aliases = pair_codes(name_ids, entries["entity"])
    spelt, known = set(aliases.tolist()), set(aliases[alias_score(entries) >= MIN_KNOWN_ALIAS_SCORE].tolist())
    for i, (name, ranked) in enumerate(zip(names, ranking, strict=True)):
        codes = pair_codes(np.array(i), ranked.rows).tolist()
        if codes and codes[0] in spelt and store.is_custom(int(ranked.rows[0])):
            yield ranked
            continue
        kept = np.array([code in known and not name.islower() for code in codes], bool)
        factor = 1 if len(name.split()) > 1 else ONE_WORD_FACTOR
        yield replace(ranked, rows=ranked.rows[kept], scores=factor * ranked.scores[kept])


def without_unlinked(ranking: Sequence[Ranked], threshold: float) -> list[Ranked]:
    """Drop the detected names that have no link, since so many are ordinary words."""
    return [
        ranked
        for ranked in ranking
        if ranked.given != DETECTED or ranked.is_corrected or ranked.scores.max(initial=0) >= threshold
    ]
