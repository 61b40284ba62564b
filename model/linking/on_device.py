"""The ranking step's arithmetic on a GPU: the candidates' vectors, and the ranker over many blocks at once.

The ranker's cost is quadratic in its mentions, so the blocks are padded to one size and ranked side by side.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from deixis._shared.arrays import Floats, Ints
from deixis.index.store import Vectors
from deixis.index.vectors import CONTEXT_BYTES, LEVELS
from deixis.model.linking.pair_vectors import in_halves
from deixis.model.linking.ranker import FeatureNames, RankerInput
from deixis.model.linking.scorers import ByRanker, ranker_probabilities
from deixis.model.runtime.networks.in_torch import TorchNetwork
from deixis.model.runtime.networks.operations import Forward, Operations, Runner

PADDING = -1


def ranker_on_device(runner: Callable[[Forward], Runner], features: FeatureNames) -> ByRanker:
    """`runner` is a `MappableNetwork`'s."""
    run = partial(_run_padded, runner(partial(_side_by_side, features)))
    return ByRanker(run, features, partial(_PackedVectors.read, runner(_products)))


class MappableNetwork(TorchNetwork):
    """With only operations that `torch.vmap` runs for all the blocks in one call."""

    def segment_sums(self, values: Tensor, segment_ids: Tensor, like: Tensor) -> Tensor:
        indices = segment_ids if values.dim() == 1 else segment_ids[:, None].expand_as(values)
        return values.new_zeros(len(like), *values.shape[1:]).scatter_add(0, indices, values)

    def group_sums(self, values: Tensor, keys: Tensor) -> Tensor:
        groups = torch.searchsorted(keys.sort().values, keys)
        return self.segment_sums(values, groups, values)[groups]


@dataclass(frozen=True)
class _PackedVectors:
    """`PairVectors` that are uploaded as they are stored, at four bits a dimension."""

    run: Runner
    codes: np.ndarray

    @classmethod
    def read(cls, run: Runner, vectors: Vectors, rows: Ints) -> "_PackedVectors":
        return cls(run, vectors.rows[rows])

    def products(self, queries: Floats, query_ids: Ints) -> Floats:
        return self.run(self.codes, in_halves(queries), query_ids)[0]

    def context_products(self, queries: Floats, query_ids: Ints) -> Floats:
        return self.run(self.contexts(), in_halves(queries), query_ids)[0]

    def contexts(self) -> np.ndarray:
        return self.codes[:, :CONTEXT_BYTES]


def _unit_halves(codes: Tensor) -> Tensor:
    """Decodes as `VectorTable` does, but to halves of length one."""
    levels = torch.stack([codes >> 4, codes & 15], dim=-1).flatten(-2).float() - LEVELS
    return torch.nn.functional.normalize(levels.unflatten(-1, (-1, 2 * CONTEXT_BYTES)), dim=-1)


def _products(net: Operations, codes: Tensor, queries: Tensor, query_ids: Tensor) -> list[Tensor]:
    return [(_unit_halves(codes) * queries[query_ids]).sum(dim=2) / 2**0.5]


def _run_padded(run: Runner, *columns: np.ndarray) -> list[np.ndarray]:
    inputs = RankerInput(*columns)
    blocks = int(inputs.documents[-1]) + 1
    mention_rows = _padded_rows(inputs.documents, blocks)
    pair_rows = _padded_rows(inputs.documents[inputs.pair_mentions], blocks)
    outputs = run(mention_rows, pair_rows, *columns)
    return [output[rows != PADDING] for output, rows in zip(outputs, (pair_rows, mention_rows), strict=False)]


def _padded_rows(block_ids: Ints, blocks: int) -> Ints:
    """For each block, the indices of its items and then at least one PADDING."""
    counts = np.bincount(block_ids, minlength=blocks)
    rows = np.full((blocks, counts.max() + 1), PADDING)
    rows[np.arange(rows.shape[1]) < counts[:, None]] = np.arange(len(block_ids))
    return rows


def _side_by_side(
    features: FeatureNames, net: Operations, mention_rows: Tensor, pair_rows: Tensor, *columns: Tensor
) -> list[Tensor]:
    """In each block the padding is a document of its own, and the padded pairs belong to its last mention."""
    padded = RankerInput(
        *(
            torch.cat([column, column.new_zeros(1, *column.shape[1:])])[
                pair_rows if name.startswith("pair_") else mention_rows
            ]
            for name, column in zip(RankerInput._fields, columns, strict=True)
        )
    )
    firsts, last = mention_rows[:, :1], mention_rows.shape[1] - 1
    padded = padded._replace(
        documents=mention_rows == PADDING,
        antecedents=padded.antecedents - firsts[:, None],
        pair_mentions=(padded.pair_mentions - firsts).where(pair_rows != PADDING, last),
        pair_vectors=_unit_halves(padded.pair_vectors)[:, :, 0],
    )
    outputs: list[Tensor] = torch.vmap(partial(ranker_probabilities, features, net))(*padded)
    return outputs
