"""Measures the CPU's search on one core: python benchmarks/search.py CORPUS, or --synthetic SIZE..."""

import argparse
import json
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from deixis import Linker
from deixis._bench.service import read_documents
from deixis._shared.arrays import Bools, Floats, Ints
from deixis._shared.files import build_once
from deixis.index.search.exact import Search
from deixis.index.search.faiss_search import FastScanSearch
from deixis.index.search.torch_search import TorchSearch
from deixis.index.vectors import DIMENSIONS, ROWS_AT_ONCE, VectorTable, blank_rows, packed
from deixis.model.linking.candidates import NEIGHBOURS
from deixis.model.runtime.devices import claim_thread

# About a document's mentions.
QUERIES_AT_ONCE = 25
SYNTHETIC_QUERIES = 2000


@dataclass
class Recorded:
    inner: Search
    queries: list[Floats] = field(default_factory=list)

    def search(self, queries: Floats, count: int, is_known: Bools | None = None) -> Ints:
        self.queries.append(queries)
        return self.inner.search(queries, count, is_known)


def searched(search: Search, queries: Floats, count: int, at_once: int) -> Ints:
    parts = (queries[low : low + at_once] for low in range(0, len(queries), at_once))
    return np.concatenate([search.search(part, count) for part in parts])


def timed(search: Search, queries: Floats) -> tuple[Ints, float]:
    """The rows found, and a query's milliseconds in a second pass, which has the tables paged in."""
    for _ in range(2):
        began = time.perf_counter()
        found = searched(search, queries, NEIGHBOURS, QUERIES_AT_ONCE)
    return found, round(1000 * (time.perf_counter() - began) / len(queries), 3)


def on_real_queries(corpus: Path) -> dict[str, float]:
    engine = Linker.load(device="cpu")._engine
    recorded = Recorded(engine.backend.search)
    linker = Linker(replace(engine, backend=replace(engine.backend, search=recorded)))
    linker.link_many(document.text for document in read_documents(corpus))
    queries = np.concatenate(recorded.queries)
    exact = TorchSearch(engine.store.vectors, "cpu")
    best = searched(exact, queries, 1, 512)
    claim_thread()
    found, milliseconds = timed(recorded.inner, queries)
    recall = round(100 * float((found == best).any(axis=1).mean()), 1)
    return {"queries": len(queries), "ms": milliseconds, "best_in_top_10": recall}


def on_random_vectors(size: int, work: Path) -> dict[str, float]:
    def draw(folder: Path) -> None:
        random = np.random.default_rng(0)
        rows = blank_rows(folder, size)
        for low in range(0, size, ROWS_AT_ONCE):
            part = rows[low : low + ROWS_AT_ONCE]
            part[:] = packed(random.standard_normal((len(part), DIMENSIONS), np.float32))
        FastScanSearch.derive(VectorTable(rows), np.zeros(size, np.int32), folder)

    folder = build_once(work / str(size), draw)
    claim_thread()
    queries = np.random.default_rng(0).standard_normal((SYNTHETIC_QUERIES, DIMENSIONS), np.float32)
    _, milliseconds = timed(FastScanSearch(folder, VectorTable.open(folder)), queries)
    megabytes = {
        name: sum(path.stat().st_size for path in folder.glob(pattern)) // 10**6
        for name, pattern in (("index_mb", "*.faiss"), ("mapped_vectors_mb", "vectors.npy"))
    }
    return {"synthetic_vectors": size, "ms": milliseconds, **megabytes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help='JSON Lines, each with a "text"')
    parser.add_argument("--synthetic", type=int, nargs="+", default=[], metavar="SIZE")
    parser.add_argument("--work", type=Path, default=Path("search.work"), help="keeps the synthetic indexes")
    arguments = parser.parse_args()
    if arguments.corpus:
        print(json.dumps(on_real_queries(arguments.corpus)), flush=True)
    for size in arguments.synthetic:
        print(json.dumps(on_random_vectors(size, arguments.work)), flush=True)


if __name__ == "__main__":
    main()
