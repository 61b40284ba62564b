"""The entity vectors: a learned context half, and a name half that follows from the title."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy

from deixis._shared.arrays import Floats, Ints
from deixis.index import tables
from deixis.index.names import NAME_DIMENSIONS, bare_title, name_vectors

VectorHalf = Literal["context", "name"]

CONTEXT_CODES = "vectors.safetensors"
CONTEXT_DIMENSIONS = 128
DIMENSIONS = CONTEXT_DIMENSIONS + NAME_DIMENSIONS
ROWS_AT_ONCE = 65536
# This many unpacked rows fit in a processor's cache.
ROWS_IN_CACHE = 1024
# The tier of an entity that an imported file had no vector for.
NO_VECTOR = 255
# Four bits a dimension, not eight, halve the largest table in memory and cost 0.1 F1 on aida-dev.
ROW_BYTES, CONTEXT_BYTES = DIMENSIONS // 2, CONTEXT_DIMENSIONS // 2
LEVELS = 7


class VectorTable:
    """Vectors quantised to four bits. Each half is scaled separately, and normalised when it is read."""

    def __init__(self, rows: np.ndarray, cache: Path | None = None) -> None:
        self.rows, self._cache = rows, cache

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process maps the same file, and gets no copy."""
        return (VectorTable.open, (self._cache,)) if self._cache else (VectorTable, (self.rows,))

    @classmethod
    def open(cls, cache: Path) -> "VectorTable":
        return cls(tables.mapped_array(cache / "vectors.npy"), cache)

    @staticmethod
    def derive(entities: Path, context_codes: Path, cache: Path) -> None:
        titles = tables.read_table(entities, ["title"])["title"]
        rows = blank_rows(cache, len(titles))

        def unpack_contexts() -> None:
            for members, contexts in stored_contexts(safetensors.numpy.load_file(context_codes)):
                rows[members, :CONTEXT_BYTES] = packed(contexts)

        with ThreadPoolExecutor(1) as pool:
            unpacking = pool.submit(unpack_contexts)
            for low in range(0, len(titles), ROWS_IN_CACHE):
                names = [bare_title(title) for title in titles[low : low + ROWS_IN_CACHE].to_pylist()]
                rows[low : low + ROWS_IN_CACHE, CONTEXT_BYTES:] = packed(name_vectors(names))
            unpacking.result()
        rows.flush()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Ints | slice) -> Floats:
        """Unit vectors whose halves weigh the same."""
        codes = self.rows[rows]
        halves = _levels(codes).reshape(*codes.shape[:-1], 2, DIMENSIONS // 2)
        halves *= np.maximum(2 * np.einsum("...d,...d->...", halves, halves), 1)[..., None] ** -0.5
        return halves.reshape(*codes.shape[:-1], DIMENSIONS)

    def with_contexts(self, rows: Ints, contexts: Floats) -> "VectorTable":
        changed = self.rows.copy()
        changed[rows, :CONTEXT_BYTES] = packed(contexts)
        return VectorTable(changed)

    def parts(self) -> list[slice]:
        """Slices that cover the table, each small enough to decode at once."""
        return [slice(low, low + ROWS_AT_ONCE) for low in range(0, len(self), ROWS_AT_ONCE)]


def stored_contexts(stored: Mapping[str, np.ndarray]) -> Iterator[tuple[Ints, Floats]]:
    """Decode the product-quantised arrays of CONTEXT_CODES, yielding batches of (rows, vectors)."""
    for tier in np.setdiff1d(stored["tiers"], [NO_VECTOR]):
        members = np.flatnonzero(stored["tiers"] == tier)
        codes, centroids, rotation = (stored[f"{tier}.{part}"] for part in ("codes", "centroids", "rotation"))
        firsts = centroids.shape[1] * np.arange(len(centroids))
        # Large batches, since numpy's threads spin for a while after each matrix product.
        for low in range(0, len(members), ROWS_AT_ONCE):
            part = slice(low, low + ROWS_AT_ONCE)
            rotated = centroids.reshape(-1, centroids.shape[2]).take(firsts + codes[part], axis=0)
            yield members[part], rotated.reshape(-1, CONTEXT_DIMENSIONS) @ rotation


def blank_rows(cache: Path, count: int) -> np.memmap:
    """The file that `VectorTable.open` maps, with a vector of zeros in each row."""
    rows = np.lib.format.open_memmap(cache / "vectors.npy", "w+", np.uint8, (count, ROW_BYTES))
    rows[:] = packed(np.zeros((1, DIMENSIONS), np.float32))
    return rows


def packed(vectors: Floats) -> np.ndarray:
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    levels = np.rint(vectors * (LEVELS / largest) + LEVELS).astype(np.uint8)
    codes: np.ndarray = levels[:, ::2] << 4 | levels[:, 1::2]
    return codes


def _levels(codes: np.ndarray) -> Floats:
    """The two numbers that each byte stands for. Arithmetic is several times as fast as a lookup."""
    pairs = codes.astype("<u2")
    # From 0x00AB to 0x0B0A, which is the bytes A and B.
    pairs *= 0x1001
    pairs >>= 4
    return (pairs.view(np.int8) - LEVELS).astype(np.float32)


def balancing_rotation(vectors: Floats, parts: int) -> Floats:
    """A PCA rotation, with its axes spread over the subvectors so that their variances are similar."""
    _, axes = np.linalg.eigh(np.cov(vectors.T))
    assignment = np.arange(CONTEXT_DIMENSIONS).reshape(-1, parts)
    assignment[1::2] = assignment[1::2, ::-1]
    return np.ascontiguousarray(axes.T[assignment.T.ravel()], np.float32)
