"""A bundle's entity store and search index, unpacked into the cache."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from deixis._shared.arrays import Ints
from deixis.index import tables
from deixis.index.aliases import AliasTable
from deixis.index.entities import read_entities
from deixis.index.foreign_aliases import FOREIGN_ALIASES, derive_foreign_aliases
from deixis.index.former_ids import read_former_ids
from deixis.index.search.exact import Search
from deixis.index.store import STORE_FILES, Store
from deixis.index.title_tokens import TITLE_TOKENS_FILE, TitleTokens, derive_title_tokens
from deixis.index.vectors import CONTEXT_CODES, VectorTable
from deixis.model.bundle.cache import Cache
from deixis.model.bundle.child_process import derive_in_child
from deixis.model.bundle.search_index import load_search

# An entity table that is smaller than this is unpacked sooner than another process starts.
LARGE_BYTES = 1_000_000


@dataclass
class Unpacked:
    # The STORE_FILES by name, and their checksums.
    files: Mapping[str, Path]
    digests: list[str]
    cache: Cache
    # The checksum of FOREIGN_ALIASES, if that is among the files.
    foreign_digest: str | None = None

    @cached_property
    def store(self) -> Store:
        store = Store.open(self._tables(), self.vectors, self._title_tokens(), read_former_ids(self.files))
        return replace(store, foreign_aliases=self._foreign_aliases())

    @cached_property
    def vectors(self) -> VectorTable:
        derive = partial(VectorTable.derive, self.files[tables.ENTITIES], self.files[CONTEXT_CODES])
        return VectorTable.open(self.part("vectors", self.digests, derive))

    def search(self, library: str, device: str) -> Search:
        """A first start unpacks the tables while it builds the index."""
        popularity = partial(_popularity, self.files[tables.ENTITIES])
        with ThreadPoolExecutor(1) as pool:
            unpacking = pool.submit(lambda: (self._tables(), self._title_tokens()))
            search = load_search(library, self.vectors, popularity, device, self.part, self.digests)
            unpacking.result()
        return search

    def part(self, kind: str, sources: object, derive: Callable[[Path], None]) -> Path:
        is_large = self.files[tables.ENTITIES].stat().st_size >= LARGE_BYTES
        return self.cache.part(kind, sources, partial(derive_in_child, derive) if is_large else derive)

    def _tables(self) -> Path:
        digests = [
            digest for name, digest in zip(STORE_FILES, self.digests, strict=True) if name != CONTEXT_CODES
        ]
        return self.part("tables", digests, partial(Store.derive, self.files.__getitem__))

    def _title_tokens(self) -> TitleTokens:
        derive = partial(derive_title_tokens, self.files[tables.ENTITIES])
        folder = self.part("titles", self.digests[STORE_FILES.index(tables.ENTITIES)], derive)
        return tables.mapped_array(folder / TITLE_TOKENS_FILE)

    def _foreign_aliases(self) -> AliasTable | None:
        if self.foreign_digest is None:
            return None
        derive = partial(derive_foreign_aliases, self.files[FOREIGN_ALIASES], self.files[tables.ENTITIES])
        return AliasTable.open(self.part("foreign", [*self.digests, self.foreign_digest], derive))


def _popularity(entities_file: Path) -> Ints:
    popularity: Ints = read_entities(entities_file)["popularity"].to_numpy()
    return popularity
