"""Array types and the few array idioms that several modules share."""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def unit(vectors: NDArray[Any]) -> Floats:
    """Scale each row to length one. A row of zeros stays zero."""
    vectors = vectors.astype(np.float32, copy=False)
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, 1e-12)
    return scaled


def split_rows(rows: NDArray[Any], counts: Iterable[int]) -> list[NDArray[Any]]:
    return [rows[low:high] for low, high in pairwise(accumulate(counts, initial=0))]


def rank_in_group(sorted_groups: Ints) -> Ints:
    """Number the items of each run of equal values from zero."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups)


def expand_ranges(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """List every position in the half-open ranges, as (index of its range, position)."""
    counts = ends - starts
    segment_ids = np.arange(len(starts)).repeat(counts)
    return segment_ids, np.arange(len(segment_ids)) + (ends - counts.cumsum())[segment_ids]


def overlaps(found: np.ndarray, spans: np.ndarray) -> Bools:
    """For each row of `found`, whether its start and end overlap those of a row of `spans`."""
    ordered = spans[np.argsort(spans[:, 0])]
    reach = np.maximum.accumulate(np.concatenate([[0], ordered[:, 1]]))
    is_overlapped: Bools = reach[np.searchsorted(ordered[:, 0], found[:, 1])] > found[:, 0]
    return is_overlapped
