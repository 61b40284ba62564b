"""A search that leaves known names to the alias table, which already has their senses."""

from collections.abc import Sequence

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints
from deixis.index.entities import NO_ENTITY
from deixis.index.search.exact import Search


class UnknownNamesSearch:
    """A known name finds only custom entities, since the table may lack their names."""

    def __init__(self, search: Search, custom_rows: Sequence[int] = ()) -> None:
        self.kind, self.device = search.kind, search.device
        self._search, self._custom_rows = search, np.array(custom_rows, np.int64)

    def search(self, queries: Floats, count: int, is_known: Bools | None = None) -> Ints:
        if is_known is None:
            return self._search.search(queries, count)
        if len(self._custom_rows):
            # The others are searched too, so that a custom entity must be nearer than they are.
            rows = self._search.search(queries, count, is_known)
            return np.where(np.isin(rows, self._custom_rows) | ~is_known[:, None], rows, NO_ENTITY)
        rows = np.full((len(queries), count), NO_ENTITY)
        if not is_known.all():
            rows[~is_known] = self._search.search(queries[~is_known], count)
        return rows
