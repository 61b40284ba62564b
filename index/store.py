"""The knowledge base as the model reads it: entities, aliases and vectors, memory-mapped from the cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from tqdm import tqdm

from deixis._shared.arrays import Floats, Ints
from deixis._shared.languages import ENGLISH
from deixis._shared.types import Entity
from deixis.index import tables
from deixis.index.aliases import Aliases, AliasTable, alias_score
from deixis.index.completion import Completions
from deixis.index.entities import NO_ENTITY, WIKIPEDIA, EntityTable, normal_title
from deixis.index.foreign_aliases import AliasesInLanguage
from deixis.index.names import spaced
from deixis.index.vectors import CONTEXT_CODES, VectorTable

STORE_FILES = (tables.ENTITIES, tables.REDIRECTS, tables.ALIASES, CONTEXT_CODES)
# Completion ignores spaces and matches any name. A title that has the words as typed weighs this much more.
TITLE_AS_TYPED = 6
# The weight of a name that is exactly the query, against one that only starts with it.
WHOLE_NAME = 3 * TITLE_AS_TYPED
# Completions that are ranked for each result, since an entity may match by several names.
MATCHES_PER_ANSWER = 20


class Entities(Protocol):
    def __len__(self) -> int: ...

    def entity(self, row: int) -> Entity: ...

    def title(self, row: int) -> str:
        """The title that the ranker sees. A custom entity's name for an article does not change it."""

    def resolve(self, references: Sequence[str | int]) -> Ints: ...

    def starting_with(self, prefix: str, limit: int) -> Ints: ...


class Completes(Protocol):
    def starting_with(self, start: str) -> tuple[Ints, Floats]: ...


class Column(Protocol):
    """An item for each entity."""

    def __getitem__(self, rows: Ints, /) -> NDArray[Any]: ...


class Vectors(Column, Protocol):
    @property
    def rows(self) -> Column:
        """The vectors as they are stored."""


@dataclass(frozen=True)
class Store:
    entities: Entities
    aliases: Aliases
    vectors: Vectors
    title_tokens: Column
    inlinks: Column
    # In-links, raised by the entity's metadata, such as its page views.
    popularity: Column
    # Indices into ENTITY_TYPES.
    types: Column
    completions: Completes
    # What the URL of each of the bundle's articles starts with.
    wiki_url: str = WIKIPEDIA
    foreign_aliases: AliasTable | None = None
    # The language whose names `aliases` has, besides the English ones.
    language: str = ENGLISH

    @classmethod
    def open(
        cls, cache: Path, vectors: VectorTable, title_tokens: Column, former_ids: Mapping[str, str] = {}
    ) -> "Store":
        entities = EntityTable(cache, former_ids)
        columns = (title_tokens, entities.inlinks, entities.popularity, entities.types)
        return cls(entities, AliasTable.open(cache), vectors, *columns, Completions.open(cache), entities.url)

    def in_language(self, language: str) -> "Store":
        """The store for a text in this language."""
        if language == ENGLISH or self.foreign_aliases is None:
            return self
        aliases = AliasesInLanguage(self.aliases, self.foreign_aliases, language)
        return replace(self, aliases=aliases, language=language)

    def is_custom(self, row: int) -> bool:
        return self.is_custom_entity(self.entities.entity(row))

    def is_custom_entity(self, entity: Entity) -> bool:
        return not (entity.url or "").startswith(self.wiki_url)

    @staticmethod
    def derive(path_of: Callable[[str], Path], cache: Path) -> None:
        """Unpack the bundle's tables into the cache."""
        entities, redirects, aliases = map(path_of, (tables.ENTITIES, tables.REDIRECTS, tables.ALIASES))
        steps: list[Callable[[], None]] = [
            lambda: EntityTable.derive(entities, redirects, cache),
            lambda: AliasTable.derive(entities, redirects, aliases, cache),
            lambda: Completions.derive(entities, redirects, aliases, cache),
        ]
        for derive in tqdm(steps, desc="Unpacking the entities", unit="table"):
            derive()
            # Otherwise what Arrow has freed adds to the next table's peak.
            pa.default_memory_pool().release_unused()

    def find(self, name: str, limit: int) -> list[Entity]:
        """The entity with this id, and then those with a name that is or starts with it, best known first."""
        prefix, entries = normal_title(name), self.aliases.lookup([name])[1]
        entries = entries[entries["entity"] != NO_ENTITY]
        completed, weights = self.completions.starting_with(name)
        count = min(len(weights), MATCHES_PER_ANSWER * limit)
        best = np.argpartition(-weights, count - 1)[:count] if count else completed[:0]
        typed = spaced(name)
        titles = (self.entities.entity(row).title for row in completed[best].tolist())
        fits = np.array([TITLE_AS_TYPED if f" {typed}" in f" {spaced(title)}" else 1 for title in titles])
        rows = np.concatenate([entries["entity"], completed[best]])
        scores = np.concatenate([WHOLE_NAME * alias_score(entries), fits * weights[best]])
        # A query in capitals is a ticker or an acronym, and not the start of a better known name.
        is_completion = np.arange(len(rows)) >= len(entries)
        order = np.lexsort((rows, -scores, is_completion & name.isupper()))
        others = self.entities.starting_with(prefix[:1].upper() + prefix[1:], limit if prefix else 0)
        rows = np.concatenate([self.entities.resolve([name]), rows[order], others])
        distinct = list(dict.fromkeys(rows[rows != NO_ENTITY].tolist()))
        return [self.entities.entity(row) for row in distinct[:limit]]
