"""Finds a short name's antecedents: the longer names in its document whose candidates it inherits."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from deixis._shared.arrays import Bools, Ints
from deixis.index.aliases import initials, trim
from deixis.index.names import name_words

ANTECEDENTS = 2
NONE = -1
LONGEST_WORDS = 8
# So many longer mentions are looked at on either side, to find a second name among repeats of the first.
REACH = 8


def find_antecedents(names: Sequence[str], is_usable: Bools) -> Ints:
    """For each name, the nearest different longer names, earlier ones first. NONE fills a short row."""
    words = [tuple(name_words(name)) for name in names]
    longer_names: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for i in np.flatnonzero(is_usable).tolist():
        for form in set(_short_forms(names[i], words[i])):
            longer_names[form].append(i)
    antecedents = np.full((len(names), ANTECEDENTS), NONE)
    for i, short in enumerate(words):
        if not (longer := longer_names.get(short)):
            continue
        place = bisect_left(longer, i)
        nearest: dict[tuple[str, ...], int] = {}
        for other in (*reversed(longer[max(0, place - REACH) : place]), *longer[place : place + REACH]):
            nearest.setdefault(words[other], other)
        chosen = list(nearest.values())[:ANTECEDENTS]
        antecedents[i, : len(chosen)] = chosen
    return antecedents


def _short_forms(name: str, words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if not 2 <= len(words) <= LONGEST_WORDS:
        return
    for length in range(1, len(words)):
        for first in range(len(words) - length + 1):
            yield words[first : first + length]
    if len(words) > 2:
        yield words[0], words[-1]
    for whole in {name, trim(name)}:
        for letters in (initials(whole.split()), "".join(word[0] for word in name_words(whole))):
            if len(letters) >= 2:
                yield (letters.lower(),)
