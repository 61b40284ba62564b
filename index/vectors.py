"""The entity vectors: a learned context half, and a name half that follows from the title."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from deixis._arrays import Floats, Ints
from deixis.index import tables
from deixis.index.names import NAME_DIMENSIONS, bare_title, name_vectors

CONTEXT_CODES = "vectors.safetensors"
CONTEXT_DIMENSIONS = 128
DIMENSIONS = CONTEXT_DIMENSIONS + NAME_DIMENSIONS
ROWS_AT_ONCE = 65536
# The tier of an entity that an imported file had no vector for.
NO_VECTOR = 255


class VectorTable:
    """Rows of bytes. Each half has a scale of its own, which is restored by making it unit length."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rows

    @classmethod
    def open(cls, cache: Path) -> "VectorTable":
        return cls(tables.mapped_array(cache / "vectors.npy"))

    @staticmethod
    def derive(entities: Path, context_codes: Path, cache: Path) -> None:
        titles = tables.read_table(entities)["title"]
        rows = np.lib.format.open_memmap(cache / "vectors.npy", "w+", np.int8, (len(titles), DIMENSIONS))
        stored = safetensors.numpy.load_file(context_codes)
        for tier in np.setdiff1d(stored["tiers"], [NO_VECTOR]):
            members = np.flatnonzero(stored["tiers"] == tier)
            codes, centroids, rotation = (
                stored[f"{tier}.{part}"] for part in ("codes", "centroids", "rotation")
            )
            for low in range(0, len(members), ROWS_AT_ONCE):
                part = slice(low, low + ROWS_AT_ONCE)
                rotated = centroids[np.arange(len(centroids)), codes[part]].reshape(-1, CONTEXT_DIMENSIONS)
                rows[members[part], :CONTEXT_DIMENSIONS] = as_bytes(rotated @ rotation)
        for low in range(0, len(titles), ROWS_AT_ONCE):
            names = [bare_title(title) for title in titles[low : low + ROWS_AT_ONCE].to_pylist()]
            rows[low : low + ROWS_AT_ONCE, CONTEXT_DIMENSIONS:] = as_bytes(name_vectors(names))
        rows.flush()

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Ints | slice) -> Floats:
        """Unit vectors whose halves weigh the same."""
        codes = self._rows[rows]
        halves = codes.reshape(*codes.shape[:-1], 2, DIMENSIONS // 2).astype(np.float32)
        halves *= np.maximum(2 * np.einsum("...d,...d->...", halves, halves), 1)[..., None] ** -0.5
        return halves.reshape(codes.shape)

    def parts(self) -> list[slice]:
        """Slices that cover the table, each small enough to decode at once."""
        return [slice(low, low + ROWS_AT_ONCE) for low in range(0, len(self), ROWS_AT_ONCE)]


def as_bytes(vectors: Floats) -> np.ndarray:
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    codes: np.ndarray = np.rint(vectors * (127 / largest)).astype(np.int8)
    return codes


def balancing_rotation(vectors: Floats, parts: int) -> Floats:
    """The principal axes, dealt to the parts back and forth so that each gets about the same variance."""
    _, axes = np.linalg.eigh(np.cov(vectors.T))
    hands = np.arange(CONTEXT_DIMENSIONS).reshape(-1, parts)
    hands[1::2] = hands[1::2, ::-1]
    return np.ascontiguousarray(axes.T[hands.T.ravel()], np.float32)
