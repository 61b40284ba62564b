"""Distant supervision: links the names of another language's NER corpus by the names in its Wikipedia."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import COARSE, UNTYPED
from deixis.index.store import Store
from deixis.training.data.examples import UNKNOWN


class DistantLinks:
    def __init__(self, names: Iterable[Sequence[str]], store: Store, types: np.ndarray) -> None:
        """`names` are (English title, language, name in that language)."""
        self._titles: dict[tuple[str, str], list[str]] = defaultdict(list)
        for title, language, name in names:
            self._titles[language, name].append(title)
        self._store, self._types = store, types

    def entity(self, language: str, name: str, mention_type: int) -> int:
        """The best known article of that name. The types must agree: a town's name may mean its club."""
        rows = self._store.entities.resolve(self._titles.get((language, name), []))
        if not len(rows := rows[rows != NO_ENTITY]):
            return UNKNOWN
        row = int(rows[self._store.popularity[rows].argmax()])
        return row if self._types[row] != UNTYPED and COARSE[self._types[row]] == mention_type else UNKNOWN
