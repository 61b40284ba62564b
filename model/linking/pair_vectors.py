"""The candidates' entity vectors, and their inner products with the mentions' queries."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from deixis._shared.arrays import Floats, Ints
from deixis.index.store import Vectors


class PairVectors(Protocol):
    """A vector for each (mention, entity) pair. A GPU decodes them itself, so the host never sees them."""

    def products(self, queries: Floats, query_ids: Ints) -> Floats:
        """For each pair, the inner products of its context half and its name half with its query's."""

    def context_products(self, queries: Floats, query_ids: Ints) -> Floats:
        """The same for queries of two context halves, each of which meets the pair's context half."""

    def contexts(self) -> np.ndarray:
        """The context halves, as the ranker's runner takes them."""


# Reads these rows' vectors.
ReadVectors = Callable[[Vectors, Ints], PairVectors]


@dataclass(frozen=True)
class DecodedVectors:
    halves: Floats

    @classmethod
    def read(cls, vectors: Vectors, rows: Ints) -> "DecodedVectors":
        return cls(in_halves(vectors[rows]))

    def products(self, queries: Floats, query_ids: Ints) -> Floats:
        products: Floats = np.vecdot(self.halves, in_halves(queries.take(query_ids, axis=0)))
        return products

    def context_products(self, queries: Floats, query_ids: Ints) -> Floats:
        return DecodedVectors(self.halves[:, :1]).products(queries, query_ids)

    def contexts(self) -> Floats:
        return self.halves[:, 0] * np.float32(2**0.5)


def in_halves(vectors: Floats) -> Floats:
    return vectors.reshape(-1, 2, vectors.shape[1] // 2)
