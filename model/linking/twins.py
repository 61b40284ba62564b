"""Adds up the scores of twins: one article that the store holds under two spellings of its title."""

from dataclasses import replace

import numpy as np

from deixis._shared.types import Entity
from deixis.index.aliases import trim
from deixis.index.names import name_words
from deixis.index.store import Store
from deixis.index.title_tokens import FUNCTION_WORDS
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.linking.calibration import Ranked

# A runner-up below this score changes too little to be worth a look.
MIN_SCORE = 0.05
MIN_CONTEXT_COSINE = 0.6


def with_twins_added(mention: Ranked, store: Store) -> Ranked:
    """If its two best candidates are twins, the more popular gets both scores, and the other is dropped."""
    if len(mention.rows) < 2 or mention.scores[1] < MIN_SCORE:
        return mention
    rows = mention.rows[:2]
    first, second = map(store.entities.entity, rows.tolist())
    if _spelling(first) != _spelling(second) or _have_different_ids(first, second):
        return mention
    contexts = store.vectors[rows][:, :CONTEXT_DIMENSIONS]
    if 2 * contexts[0] @ contexts[1] < MIN_CONTEXT_COSINE or any(map(store.is_custom, rows.tolist())):
        return mention
    total = min(float(mention.scores[:2].sum()), max(float(mention.scores[0]), 0.99))
    winner = rows[store.popularity[rows].argmax()]
    return replace(
        mention, rows=np.append(winner, mention.rows[2:]), scores=np.append(total, mention.scores[2:])
    )


def _spelling(entity: Entity) -> set[str]:
    """Equal for titles that differ in word order, punctuation, function words, plurals or -ise and -ize."""
    words = name_words(trim(entity.title).replace("-", ""))
    return {word.replace("z", "s").removesuffix("s") for word in words if word not in FUNCTION_WORDS}


def _have_different_ids(first: Entity, second: Entity) -> bool:
    return bool((first.wikidata_id and second.wikidata_id) or (first.page_id and second.page_id))
