"""The entity side of training: vectors that are learned from the evidence, or that stand fixed."""

import math
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from deixis._shared.arrays import Ints
from deixis.index.entity_types import ENTITY_TYPES
from deixis.index.store import Column
from deixis.index.vectors import CONTEXT_DIMENSIONS, VectorTable
from deixis.model.training.catalogue.counting import INLINK_WEIGHT
from deixis.model.training.network.evidence import Evidence

PIECE_DIMENSIONS = 128
HIDDEN = 1024
OWN_DROPOUT = 0.3
ROWS_AT_ONCE = 8192
HALF_LENGTH = math.sqrt(0.5)
# Hard negatives are sought among so many entities at a time.
POOL = 65_536


class EntitySide(Protocol):
    def pool(self) -> tuple[Tensor, Tensor]:
        """Some entities' rows, and their whole vectors, perhaps a little out of date."""

    def vectors(self, rows: Tensor, pages: Tensor, weights: Tensor) -> Tensor:
        """Each without the link from this page, which has this weight in the graph, or none."""


class FixedVectors:
    def __init__(self, vectors: Column, device: str) -> None:
        assert isinstance(vectors, VectorTable)
        self.table = torch.cat(
            [torch.from_numpy(vectors[part]).to(device, torch.bfloat16) for part in vectors.parts()]
        )

    def pool(self) -> tuple[Tensor, Tensor]:
        rows = _pool_rows(len(self.table), self.table.device)
        return rows, self.table[rows]

    def vectors(self, rows: Tensor, pages: Tensor, weights: Tensor) -> Tensor:
        return self.table[rows].float()


def _pool_rows(count: int, device: torch.device) -> Tensor:
    stride = max(1, count // POOL)
    return int(torch.randint(stride, ())) + stride * torch.arange(min(count, POOL), device=device)


class EntityTower(nn.Module):
    own_rows: Tensor
    pool_rows: Tensor
    pool_vectors: Tensor
    facts: Tensor

    def __init__(
        self,
        evidence: Evidence,
        meanings: Tensor,
        vocabulary: int,
        types: Ints,
        popularity: Ints,
        well_known: Ints,
    ) -> None:
        """The entities `well_known` have examples enough to learn a correction of their own."""
        super().__init__()
        self.evidence, self.meanings, count = evidence, meanings, len(types)
        self.pieces = nn.EmbeddingBag(vocabulary, PIECE_DIMENSIONS, mode="mean", padding_idx=0)
        self.types = nn.Embedding(len(ENTITY_TYPES), 32)
        self.own = nn.Embedding(len(well_known) + 1, CONTEXT_DIMENSIONS, padding_idx=0)
        nn.init.normal_(self.pieces.weight, std=0.05)
        nn.init.zeros_(self.own.weight)
        width = meanings.shape[1] + evidence.pages.shape[1] + 2 * PIECE_DIMENSIONS + 32 + 3
        deep = [nn.Linear(width, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, HIDDEN), nn.GELU()]
        self.deep = nn.Sequential(*deep, nn.Linear(HIDDEN, CONTEXT_DIMENSIONS))
        self.direct = nn.Linear(width, CONTEXT_DIMENSIONS, bias=False)
        own_rows = np.zeros(count, np.int64)
        own_rows[well_known] = np.arange(1, len(well_known) + 1)
        self.register_buffer("own_rows", torch.from_numpy(own_rows), persistent=False)
        self.register_buffer(
            "facts", torch.tensor(np.column_stack([types, popularity])).long(), persistent=False
        )
        self.register_buffer("pool_rows", torch.arange(min(count, POOL)))
        self.register_buffer("pool_vectors", torch.zeros(min(count, POOL), 2 * CONTEXT_DIMENSIONS).bfloat16())

    def contexts(self, rows: Tensor, pages: Tensor, weights: Tensor) -> Tensor:
        """An example's own page is left out of its entity's links, as a user's text is."""
        evidence, (types, popularity) = self.evidence, self.facts[rows].T
        is_left_out = (weights > 0).float()
        inlinks = (evidence.inlinks[rows] - is_left_out).clamp(min=0)
        links = nn.functional.normalize(evidence.link_sums[rows] - weights[:, None] * evidence.pages[pages])
        # Coarse at the low end, where its rounding would give away that a link was left out.
        fame = (popularity - INLINK_WEIGHT * is_left_out).clamp(min=2)
        parts = [
            12 * self.meanings[rows].float(),
            10 * links * (inlinks > 0)[:, None],
            4 * self.pieces(evidence.title_pieces[rows]),
            4 * self.pieces(evidence.definition_pieces[rows]),
            self.types(types),
            torch.stack([inlinks.log1p(), (inlinks == 0).float(), fame.log()], dim=1),
        ]
        features, own_rows = torch.cat(parts, dim=1), self.own_rows[rows]
        if self.training:
            # The rest of the tower must also work without the correction.
            own_rows = own_rows * (torch.rand(len(rows), device=rows.device) > OWN_DROPOUT)
        shared = nn.functional.normalize((self.deep(features) + self.direct(features)).float())
        return nn.functional.normalize(shared + self.own(own_rows))

    def vectors(self, rows: Tensor, pages: Tensor, weights: Tensor) -> Tensor:
        return (
            torch.cat([self.contexts(rows, pages, weights), self.evidence.names[rows].float()], 1)
            * HALF_LENGTH
        )

    def pool(self) -> tuple[Tensor, Tensor]:
        return self.pool_rows, self.pool_vectors

    def draw_pool(self) -> None:
        rows = _pool_rows(len(self.facts), self.facts.device)
        self.pool_rows[:] = rows
        halves = [self._settled(rows), self.evidence.names[rows].float()]
        self.pool_vectors[:] = torch.cat(halves, dim=1) * HALF_LENGTH

    def all_contexts(self) -> Tensor:
        return self._settled(torch.arange(len(self.facts), device=self.facts.device)).half()

    @torch.no_grad()
    def _settled(self, rows: Tensor) -> Tensor:
        """The contexts as they will be served: with every link, and with no dropout."""
        was_training = self.training
        self.eval()
        contexts = [self.contexts(part, 0 * part, 0 * part) for part in rows.split(ROWS_AT_ONCE)]
        self.train(was_training)
        return torch.cat(contexts)
