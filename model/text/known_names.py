"""What the alias table says of a name, for the repairs of damaged text."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

import numpy as np

from deixis._shared.arrays import Bools
from deixis.index.aliases import LONGEST_ALIAS, NAME_SOURCES, AliasSource, Entries, alias_score
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import COARSE, MENTION_TYPES
from deixis.index.store import Store

MOST_WORDS = 6
# How often a name must be linked for a doubtful repair to be made for its sake.
MIN_LINKS = 20


@dataclass(frozen=True)
class KnownNames:
    store: Store
    # Whether a word is one token of the encoder's vocabulary, and whether it is usually in lower case.
    is_word: Callable[[str], bool]
    is_ordinary: Callable[[str], bool]
    # By their keys.
    given_names: Container[str]

    def score(self, name: str) -> int:
        """Zero for no entity's name. Otherwise it grows with its best entity's capitalised links.

        Not with the sum over its entities: almost any short word has many obscure ones.
        """
        entries = self._entries(name)
        links = np.maximum(alias_score(entries) - entries["lower_case"], 0)
        return int(links.max(initial=0)) + bool(len(entries))

    def is_full_name(self, name: str) -> bool:
        return bool(_is_full(self._entries(name)).any())

    def ends_at(self, text: str, end: int) -> bool:
        """Whether a full name of several words ends there."""
        words = text[max(0, end - LONGEST_ALIAS) : end].split()[-MOST_WORDS:]
        longer = (" ".join(words[first:]) for first in range(len(words) - 1) if words[first][0].isupper())
        return any(map(self.is_full_name, longer))

    def likeliest_types(self, names: Sequence[str]) -> list[str | None]:
        """The mention type of each one's likeliest entity, or None if it is no full name as it is written."""
        name_ids, entries = self.store.aliases.lookup(names)
        is_exact = _is_full(entries) & (entries["sources"] & AliasSource.TRIMMED == 0)
        name_ids, entries = name_ids[is_exact], entries[is_exact]
        best_first = np.argsort(-alias_score(entries), kind="stable")
        known, firsts = np.unique(name_ids[best_first], return_index=True)
        types = np.take(COARSE, self.store.types[entries["entity"][best_first[firsts]]])
        by_name = {i: MENTION_TYPES[kind] for i, kind in zip(known.tolist(), types.tolist(), strict=True)}
        return list(map(by_name.get, range(len(names))))

    def _entries(self, name: str) -> Entries:
        _, entries = self.store.aliases.lookup([name])
        of_entities: Entries = entries[entries["entity"] != NO_ENTITY]
        return of_entities


def _is_full(entries: Entries) -> Bools:
    is_name = (entries["sources"] & NAME_SOURCES > 0) | (entries["links"] > 0)
    is_full: Bools = is_name & (entries["entity"] != NO_ENTITY)
    return is_full
