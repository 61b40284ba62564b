"""The two ways to score a mention's candidates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from deixis._shared.arrays import Floats
from deixis.index.store import Store
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import Pairs
from deixis.model.linking.features.inputs import ranker_input
from deixis.model.linking.ranker import Ranker
from deixis.model.linking.vouching import with_vouched


@dataclass(frozen=True)
class Scores:
    # The probability of each pair, if its span is right.
    pairs: Floats
    # For each mention, the probability that its span is right,
    spans: Floats
    # and that its words are a name, be their borders right or wrong.
    names: Floats

    @classmethod
    def as_detected(cls, block: Block, pairs: Floats) -> "Scores":
        return cls(pairs, block.certainty, np.maximum(block.certainty, block.types.sum(axis=1)))


Scorer = Callable[[Block, Pairs, Store], Scores]


@dataclass(frozen=True)
class ByRanker:
    ranker: Ranker

    @torch.inference_mode()
    def __call__(self, block: Block, pairs: Pairs, store: Store) -> Scores:
        inputs = ranker_input(block, pairs, store, self.ranker.features)
        verdict = self.ranker(inputs.to(self.ranker.affinity.weight.device))
        probabilities = with_vouched(block, pairs, store, verdict.second.pairs.exp().cpu().numpy())
        if verdict.spans is None:
            return Scores.as_detected(block, probabilities)
        spans = np.where(block.traits["is_proposal"], verdict.spans.exp().cpu().numpy(), 1)
        return Scores(probabilities, spans, np.minimum(spans + block.rivals @ spans, 2 * spans))


def by_cosine(block: Block, pairs: Pairs, store: Store) -> Scores:
    """The paper's choice, with the cosine moved into the range 0 to 1."""
    cosines = np.einsum("pd,pd->p", store.vectors[pairs.entities], block.queries[pairs.mentions])
    return Scores.as_detected(block, (1 + cosines) / 2)
