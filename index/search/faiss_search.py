"""The FAISS inner-product indexes: fast-scan codes on a CPU, and flat half-precision vectors on a GPU."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from deixis._shared.arrays import Bools, Floats, Ints, unit
from deixis.index.entities import NO_ENTITY
from deixis.index.search.exact import best_of
from deixis.index.search.faiss_library import faiss, require_gpu
from deixis.index.vectors import CONTEXT_DIMENSIONS, DIMENSIONS, VectorTable, balancing_rotation

VERSION: str = faiss.__version__
# Four bits for every four dimensions.
CODE_PARTS = DIMENSIONS // 4
TRAINING_VECTORS = 20_000
POPULAR = 60_000
# Beyond this rank in popularity, entities are searched by their names alone.
MOST_BY_CONTEXT = 2_000_000
# The lists grow in number and in length alike, so a query's cost grows with the root of the size.
# More of them take longer to fill.
LISTS_PER_ROOT = 0.85
VECTORS_PER_CENTRE = 32
ADDED_AT_ONCE = 8192
# For each index: the lists that a query probes, and the shortlist that it takes.
PROBES = {"context": 68, "name": 6}
SHORTLISTS = {"popular": 48, "context": 72, "name": 24}
KNOWN_NAMES_SHORTLIST = 16


class FastScanSearch:
    """Scans four-bit codes for a shortlist, and orders that by the full vectors.

    It has three indexes: a flat one of the most popular entities, and two IVF indexes of the rest, clustered
    by context and by name. Clusters of the whole vector would need several times as many probes.
    """

    kind = "faiss-fast-scan"
    device = "cpu"

    def __init__(self, cache: Path, vectors: VectorTable) -> None:
        self._indexes = {path.stem: faiss.read_index(str(path)) for path in sorted(cache.glob("*.faiss"))}
        for name in self._indexes.keys() & PROBES.keys():
            self._indexes[name].nprobe = PROBES[name]
        self._rotation = np.load(cache / "rotation.npy")
        self._vectors = vectors

    @staticmethod
    def derive(vectors: VectorTable, popularity: Ints, cache: Path) -> None:
        best_first = _best_first(popularity)
        sample = vectors[_evenly_spaced(best_first, TRAINING_VECTORS)][:, :CONTEXT_DIMENSIONS]
        rotation = balancing_rotation(sample, CODE_PARTS // 2)
        np.save(cache / "rotation.npy", rotation)
        # Not numpy's product, whose threads spin for a while after each.
        transform = faiss.LinearTransform(CONTEXT_DIMENSIONS, CONTEXT_DIMENSIONS)
        faiss.copy_array_to_vector(rotation.ravel(), transform.A)
        transform.is_trained = True

        def rotated(rows: Ints) -> Floats:
            rotated_vectors = vectors[rows]
            rotated_vectors[:, :CONTEXT_DIMENSIONS] = transform.apply(rotated_vectors[:, :CONTEXT_DIMENSIONS])
            return rotated_vectors

        def train(codes: Any, index: Any, rows: Ints) -> Any:
            codes.pq.cp.min_points_per_centroid, codes.pq.cp.niter = 1, 10
            index.train(rotated(_evenly_spaced(rows, min(TRAINING_VECTORS, max(len(rows), 16)))))
            return index

        members = {
            "popular": best_first[:POPULAR],
            "context": best_first[POPULAR:MOST_BY_CONTEXT],
            "name": best_first[POPULAR:],
        }
        flat = faiss.IndexPQFastScan(DIMENSIONS, CODE_PARTS, 4, faiss.METRIC_INNER_PRODUCT)
        indexes = {"popular": train(flat, faiss.IndexIDMap(flat), members["popular"])}
        for half, name in enumerate(("context", "name")):
            if lists := math.ceil(LISTS_PER_ROOT * len(members[name]) ** 0.5):
                centres = _centres(
                    rotated(_evenly_spaced(members[name], VECTORS_PER_CENTRE * lists)), half, lists
                )
                index = faiss.IndexIVFPQFastScan(centres, DIMENSIONS, lists, CODE_PARTS, 4, flat.metric_type)
                index.by_residual = True
                indexes[name] = train(index, index, members[name])

        indexes["popular"].add_with_ids(rotated(members["popular"]), members["popular"])
        for low in tqdm(
            range(POPULAR, len(best_first), ADDED_AT_ONCE), desc="Building the index", unit="part"
        ):
            rotated_vectors = rotated(rows := best_first[low : low + ADDED_AT_ONCE])
            indexes["name"].add_with_ids(rotated_vectors, rows)
            if (room := MOST_BY_CONTEXT - low) > 0:
                indexes["context"].add_with_ids(rotated_vectors[:room], rows[:room])
        for name, index in indexes.items():
            faiss.write_index(index, str(cache / f"{name}.faiss"))

    def search(self, queries: Floats, count: int, is_known: Bools | None = None) -> Ints:
        is_known = np.zeros(len(queries), bool) if is_known is None else is_known
        rows = np.empty((len(queries), count), np.int64)
        for chosen, shortlists in ((is_known, {"popular": KNOWN_NAMES_SHORTLIST}), (~is_known, SHORTLISTS)):
            if chosen.any():
                rows[chosen] = self._best(unit(queries[chosen]), count, shortlists)
        return rows

    def _best(self, directions: Floats, count: int, shortlists: dict[str, int]) -> Ints:
        rotated_vectors = directions.copy()
        # Unlike a matrix product, this sums in the same order for any number of queries.
        rotated_vectors[:, :CONTEXT_DIMENSIONS] = np.einsum(
            "qd,ed->qe", rotated_vectors[:, :CONTEXT_DIMENSIONS], self._rotation
        )
        found = [
            self._indexes[name].search(rotated_vectors, max(count, length))[1]
            for name, length in shortlists.items()
            if name in self._indexes
        ]
        return best_of(np.concatenate(found, axis=1), directions, self._vectors, count)


def _best_first(popularity: Ints) -> Ints:
    return np.argsort(-popularity, kind="stable")


def _evenly_spaced(rows: Ints, count: int) -> Ints:
    return rows[np.linspace(0, len(rows) - 1, count).astype(np.int64)]


def _centres(sample: Floats, half: int, count: int) -> Any:
    """An index of cluster centres, which looks at one half of a vector alone."""
    width = DIMENSIONS // 2
    dimensions = np.arange(half * width, (half + 1) * width, dtype=np.int32)
    means = faiss.Kmeans(width, count, niter=6, min_points_per_centroid=1)
    means.train(sample[:, dimensions])
    centres = faiss.IndexFlatIP(width)
    # Normalised to one length, or the longest would draw every vector into their lists.
    centres.add(unit(means.centroids) * np.linalg.norm(means.centroids, axis=1).mean())
    return faiss.IndexPreTransform(
        faiss.RemapDimensionsTransform(DIMENSIONS, width, faiss.swig_ptr(dimensions)), centres
    )


class FlatSearch:
    """Exact, over every vector in full precision."""

    kind = "faiss-flat"
    device = "cpu"

    def __init__(self, vectors: VectorTable) -> None:
        self._index = faiss.IndexFlatIP(DIMENSIONS)
        for part in vectors.parts():
            self._index.add(vectors[part])
        # FAISS's own default leaves matrix products to batches of hundreds of queries.
        faiss.cvar.distance_compute_blas_threshold = 8 * DIMENSIONS

    def search(self, queries: Floats, count: int, is_known: Bools | None = None) -> Ints:
        rows: Ints = self._index.search(unit(queries), count)[1]
        return rows


class GpuSearch:
    """A flat index of all the vectors. Given their `popularity`, known names search only the most popular.

    FAISS's GPU objects are not thread-safe: only one thread at a time may use this.
    """

    kind = "faiss-gpu-flat"

    def __init__(self, vectors: VectorTable, device: str, popularity: Ints | None = None) -> None:
        require_gpu(device)
        self.device, self._resources = device, faiss.StandardGpuResources()
        self._all, self._popular = self._index(vectors[part] for part in vectors.parts()), None
        if popularity is not None:
            rows = _best_first(popularity)[:POPULAR]
            self._popular, self._popular_rows = self._index([vectors[rows]]), np.append(rows, NO_ENTITY)

    def _index(self, parts: Iterable[Floats]) -> Any:
        config = faiss.GpuIndexFlatConfig()
        config.device = int(self.device.removeprefix("cuda:"))
        config.useFloat16 = True
        index = faiss.GpuIndexFlatIP(self._resources, DIMENSIONS, config)
        # Each addition copies the index within the GPU, so for a moment it needs twice its size there.
        for part in parts:
            index.add(part)
        return index

    def search(self, queries: Floats, count: int, is_known: Bools | None = None) -> Ints:
        rows, is_left = np.empty((len(queries), count), np.int64), np.ones(len(queries), bool)
        if self._popular is not None and is_known is not None and is_known.any():
            rows[is_known] = self._popular_rows[self._popular.search(unit(queries[is_known]), count)[1]]
            is_left = ~is_known
        if is_left.any():
            rows[is_left] = self._all.search(unit(queries[is_left]), count)[1]
        return rows
