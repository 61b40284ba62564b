"""Times the model in this process, with its search over any number of random vectors."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from deixis._linker import Linker, dispatcher_of
from deixis._shared.arrays import Bools, Floats, Ints
from deixis.index.search.exact import Search
from deixis.index.vectors import DIMENSIONS, ROWS_AT_ONCE, VectorTable, blank_rows, packed
from deixis.model.bundle.cache import Cache
from deixis.model.bundle.search_index import load_search
from deixis.model.linking.candidates import NEIGHBOURS
from deixis.model.runtime.devices import claim_thread
from deixis.model.runtime.scheduler import Observer

QUERIES = 960
# The mean number of mentions in an AIDA document.
QUERIES_AT_ONCE = 24


def time_with_random_vectors(
    loaded: Linker, texts: Sequence[str], entities: int, library: str
) -> dict[str, Any]:
    engine, rng, stages = loaded._engine, np.random.default_rng(0), _StageTimes()  # noqa: SLF001
    with tempfile.TemporaryDirectory() as name:
        vectors, cache = _random_vectors(entities, Path(name), rng), Cache(Path(name))
        search = load_search(
            library, vectors, lambda: np.arange(entities), engine.device, cache.part, "synthetic"
        )
        backend = replace(engine.backend, search=_WrappedSearch(search, len(engine.store.entities)))
        linker = Linker(replace(engine, backend=backend))
        linker.link_many(texts[: 1 + len(texts) // 10])
        dispatcher_of(linker).report_to(stages)
        began, used = time.perf_counter(), time.process_time()
        linker.link_many(texts)
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - used
        return {
            "synthetic": "the model's networks, random vectors",
            "entities": entities,
            "runtime": backend.encoder and backend.encoder.runtime,
            "index": search.kind,
            "documents_per_second": round(len(texts) / seconds, 1),
            "cpu_ms": round(1000 * cpu_seconds / len(texts), 1),
            "stage_ms_per_document": {
                stage: round(1000 * total / len(texts), 1) for stage, total in stages.seconds.items()
            },
            "search_ms_per_query": time_search(
                search, rng.standard_normal((QUERIES, DIMENSIONS), np.float32)
            ),
            "vectors_mb": vectors.rows.nbytes // 10**6,
            "index_mb": sum(path.stat().st_size for path in cache.folder.glob("index-*/*")) // 10**6,
        }


def time_search(search: Search, queries: Floats) -> float:
    """Milliseconds for a query on one core, in the second of two passes, when the tables are paged in."""
    claim_thread()
    for _ in range(2):
        began = time.perf_counter()
        for low in range(0, len(queries), QUERIES_AT_ONCE):
            search.search(queries[low : low + QUERIES_AT_ONCE], NEIGHBOURS)
    return round(1000 * (time.perf_counter() - began) / len(queries), 3)


def _random_vectors(count: int, folder: Path, rng: np.random.Generator) -> VectorTable:
    rows = blank_rows(folder, count)
    for low in tqdm(range(0, count, ROWS_AT_ONCE), desc="Drawing vectors", unit="part"):
        part = rows[low : low + ROWS_AT_ONCE]
        part[:] = packed(rng.standard_normal((len(part), DIMENSIONS), np.float32))
    return VectorTable(rows)


class _WrappedSearch:
    """Wraps a search's rows around into the model's store, so that the ranker has real entities to rank."""

    def __init__(self, search: Search, store_size: int) -> None:
        self._search, self._store_size = search, store_size
        self.kind, self.device = search.kind, search.device

    def search(self, queries: Floats, count: int, is_known: Bools | None = None) -> Ints:
        return self._search.search(queries, count, is_known) % self._store_size


class _StageTimes(Observer):
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def stage(self, name: str, seconds: float) -> None:
        if name != "queue":
            self.seconds[name] += seconds
