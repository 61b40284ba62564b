"""The two ways to score a mention's candidates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from deixis._arrays import Floats
from deixis.index.store import Store
from deixis.model.acquaintances import doubt_acquaintances
from deixis.model.candidates import Block, Pairs
from deixis.model.features import describe
from deixis.model.ranker import Ranker
from deixis.model.short_names import follow_full_names

Chooser = Callable[[Block, Pairs, Store], Floats]


@dataclass(frozen=True)
class ByRanker:
    """The probability of each pair."""

    ranker: Ranker

    @torch.inference_mode()
    def __call__(self, block: Block, pairs: Pairs, store: Store) -> Floats:
        _, choice = self.ranker(describe(block, pairs, store).to(self.ranker.affinity.weight.device))
        probabilities = follow_full_names(block, pairs, choice.pairs.exp().cpu().numpy())
        return doubt_acquaintances(block, pairs, store, probabilities)


def by_cosine(block: Block, pairs: Pairs, store: Store) -> Floats:
    """The paper's choice, with the cosine moved into the range 0 to 1."""
    cosines: Floats = np.einsum("pd,pd->p", store.vectors[pairs.entities], block.queries[pairs.mentions])
    return (1 + cosines) / 2
