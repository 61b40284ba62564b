"""Joins custom entities to a base store. Their rows are numbered after the base's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deixis._shared.arrays import Bools, Floats, Ints
from deixis._shared.types import CustomEntity, Entity
from deixis.index.aliases import COUNTS, Aliases, Entries, not_among
from deixis.index.custom.entities import PseudoCounts, custom_aliases, stated_type
from deixis.index.entities import NO_ENTITY
from deixis.index.search.exact import Search, best_of
from deixis.index.store import Column, Completes, Entities, Store, Vectors
from deixis.index.vectors import VectorTable

# The counts of an alias that comes from a user's label, which is worth many links.
LABELLED = PseudoCounts(inlinks=0, links=60)


def joined_rows(base: Store, custom: Sequence[CustomEntity]) -> Ints:
    """Each custom entity's row: that of its `same_as` entity, or a new one after the base's."""
    same_as = base.entities.resolve([entity.same_as or "" for entity in custom])
    return np.where(same_as == NO_ENTITY, len(base.entities) + np.arange(len(custom)), same_as)


def join_stores(base: Store, custom: Store, listed: Sequence[CustomEntity], rows: Ints) -> Store:
    base_size = len(base.entities)
    same_as = _SameAs.of(base.entities, custom.entities, listed, rows)
    return Store(
        entities=_Entities(same_as, np.append(rows, NO_ENTITY), frozenset(item.id for item in listed)),
        aliases=_Aliases(base.aliases, custom.aliases, rows),
        vectors=_Vectors(base.vectors, custom.vectors, base_size),
        title_tokens=_Column(base.title_tokens, custom.title_tokens, base_size),
        inlinks=_Column(base.inlinks, custom.inlinks, base_size),
        popularity=_Column(base.popularity, custom.popularity, base_size),
        types=_Column(base.types, custom.types, base_size),
        completions=_Completions(base.completions, custom.completions, rows),
        wiki_url=base.wiki_url,
        foreign_aliases=base.foreign_aliases,
    )


def without_base(base: Store, custom: Store, listed: Sequence[CustomEntity], rows: Ints) -> Store:
    """The custom entities alone. One that is `same_as` an article still has its ids, URL and type."""
    same_as = _SameAs.of(base.entities, custom.entities, listed, rows)
    return replace(custom, entities=_CustomOnly(same_as, rows), wiki_url=base.wiki_url)


def with_aliases(store: Store, links: Sequence[tuple[str, int]]) -> Store:
    """The store, with each of these names as an alias of its row."""
    aliases = custom_aliases([CustomEntity(name, name) for name, _ in links], LABELLED)
    return replace(store, aliases=_Aliases(store.aliases, aliases, np.array([row for _, row in links])))


@dataclass(frozen=True)
class _SameAs:
    """The custom entities that are `same_as` an entity of the base."""

    base: Entities
    custom: Entities
    listed: Sequence[CustomEntity]
    # From a row of the base to that of the custom entity.
    custom_rows: Mapping[int, int]

    @classmethod
    def of(cls, base: Entities, custom: Entities, listed: Sequence[CustomEntity], rows: Ints) -> "_SameAs":
        base_size = len(base)
        custom_rows = {row: index for index, row in enumerate(rows.tolist()) if row < base_size}
        return cls(base, custom, listed, custom_rows)

    def merged(self, row: int, custom_row: int) -> Entity:
        """The user's fields win, and the base fills in the rest. The base's type beats a predicted one."""
        known, custom = self.base.entity(row), self.custom.entity(custom_row)
        is_stated = stated_type(self.listed[custom_row]) is not None
        return replace(
            known,
            id=custom.id,
            title=custom.title,
            url=custom.url or known.url,
            types=custom.types if is_stated else known.types or custom.types,
            description=custom.description or known.description,
        )


@dataclass(frozen=True)
class _Entities:
    same_as: _SameAs
    # The joined row of each custom row, with NO_ENTITY last so that it maps to itself.
    rows: Ints
    custom_ids: frozenset[str]

    def __len__(self) -> int:
        return len(self.same_as.base) + len(self.same_as.custom)

    def title(self, row: int) -> str:
        base, custom = self.same_as.base, self.same_as.custom
        return base.title(row) if row < len(base) else custom.title(row - len(base))

    def entity(self, row: int) -> Entity:
        base, custom = self.same_as.base, self.same_as.custom
        if row >= len(base):
            return custom.entity(row - len(base))
        if row in self.same_as.custom_rows:
            return self.same_as.merged(row, self.same_as.custom_rows[row])
        known = base.entity(row)
        # A custom entity has taken this id, so the article goes by its URL, which `resolve` accepts.
        return replace(known, id=known.url) if known.url and known.id in self.custom_ids else known

    def resolve(self, references: Sequence[str | int]) -> Ints:
        custom = self.rows[self.same_as.custom.resolve(references)]
        return np.where(custom == NO_ENTITY, self.same_as.base.resolve(references), custom)

    def starting_with(self, prefix: str, limit: int) -> Ints:
        custom = self.rows[self.same_as.custom.starting_with(prefix, limit)]
        return np.concatenate([custom, self.same_as.base.starting_with(prefix, limit)])[:limit]


@dataclass(frozen=True)
class _CustomOnly:
    same_as: _SameAs
    # For each custom row: the row of its `same_as` entity, or one after the base's.
    rows: Ints

    def __len__(self) -> int:
        return len(self.same_as.custom)

    def title(self, row: int) -> str:
        return self.same_as.custom.title(row)

    def entity(self, row: int) -> Entity:
        same_as, joined = self.same_as, int(self.rows[row])
        return same_as.merged(joined, row) if joined in same_as.custom_rows else same_as.custom.entity(row)

    def resolve(self, references: Sequence[str | int]) -> Ints:
        custom = self.same_as.custom.resolve(references)
        known = self.same_as.base.resolve(references).tolist()
        by_same_as = np.array([self.same_as.custom_rows.get(row, NO_ENTITY) for row in known], np.int64)
        return np.where(custom == NO_ENTITY, by_same_as, custom)

    def starting_with(self, prefix: str, limit: int) -> Ints:
        return self.same_as.custom.starting_with(prefix, limit)


@dataclass(frozen=True)
class _Aliases:
    base: Aliases
    custom: Aliases
    rows: Ints

    def lookup(self, names: Sequence[str]) -> tuple[Ints, Entries]:
        """A custom entity gets the counts of its name's most frequent entity, so that context decides."""
        name_ids, entries = self.base.lookup(names)
        more_ids, custom = self.custom.lookup(names)
        custom["entity"] = self.rows[custom["entity"]]
        # Where the base already has this alias for this entity, its real counts are kept.
        more_ids, custom = not_among(more_ids, custom, name_ids, entries)
        for count in COUNTS:
            highest = np.zeros(len(names), np.int32)
            np.maximum.at(highest, name_ids, entries[count])
            custom[count] = np.maximum(custom[count], highest[more_ids])
        return np.concatenate([more_ids, name_ids]), np.concatenate([custom, entries])


@dataclass(frozen=True)
class _Completions:
    base: Completes
    custom: Completes
    rows: Ints

    def starting_with(self, start: str) -> tuple[Ints, Floats]:
        rows, weights = self.base.starting_with(start)
        custom_rows, custom_weights = self.custom.starting_with(start)
        return np.concatenate([self.rows[custom_rows], rows]), np.concatenate([custom_weights, weights])


@dataclass(frozen=True)
class _Column:
    base: Column
    custom: Column
    base_size: int

    def __getitem__(self, rows: Ints, /) -> NDArray[Any]:
        is_custom = rows >= self.base_size
        items = self.base[np.where(is_custom, 0, rows)]
        items[is_custom] = self.custom[rows[is_custom] - self.base_size]
        return items


@dataclass(frozen=True)
class _Vectors(_Column):
    base: Vectors
    custom: Vectors

    @property
    def rows(self) -> Column:
        return _Column(self.base.rows, self.custom.rows, self.base_size)


class JoinedSearch:
    def __init__(
        self,
        base: Search,
        base_vectors: VectorTable,
        custom: Search,
        custom_vectors: VectorTable,
        custom_rows: Ints,
    ) -> None:
        self.kind, self.device = base.kind, base.device
        self._base, self._custom, self._custom_rows = base, custom, np.append(custom_rows, NO_ENTITY)
        self._vectors = _Column(base_vectors, custom_vectors, len(base_vectors))

    def search(self, queries: Floats, count: int, is_known: Bools | None = None) -> Ints:
        base = self._base.search(queries, count, is_known)
        rows = [base, self._custom_rows[self._custom.search(queries, count)]]
        return best_of(np.concatenate(rows, axis=1), queries, self._vectors, count)
