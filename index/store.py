"""Everything that is known about the entities, mapped from a folder derived from the bundle."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from deixis._results import Entity
from deixis.index import tables
from deixis.index.aliases import AliasTable
from deixis.index.entities import NO_ENTITY, EntityTable, normal_title
from deixis.index.vectors import CONTEXT_CODES, VectorTable

STORE_FILES = (tables.ENTITIES, tables.REDIRECTS, tables.ALIASES, CONTEXT_CODES)


@dataclass(frozen=True)
class Store:
    entities: EntityTable
    aliases: AliasTable
    vectors: VectorTable

    @classmethod
    def open(cls, cache: Path) -> "Store":
        return cls(EntityTable(cache), AliasTable(cache), VectorTable.open(cache))

    @staticmethod
    def derive(bundle: Path, cache: Path) -> None:
        steps = (EntityTable.derive, AliasTable.derive, VectorTable.derive)
        for derive in tqdm(steps, desc="Unpacking the entities", unit="table"):
            derive(bundle, cache)

    def find(self, name: str, limit: int) -> list[Entity]:
        """Entities that go by this name, likeliest first, then those whose title starts with it."""
        prefix = normal_title(name)
        rows = np.concatenate(
            [
                self.entities.resolve([name]),
                self.aliases.lookup([name])[1]["entity"],
                self.entities.starting_with(prefix[:1].upper() + prefix[1:], limit if prefix else 0),
            ]
        )
        distinct = list(dict.fromkeys(rows[rows != NO_ENTITY].tolist()))
        return [self.entities.entity(row) for row in distinct[:limit]]
