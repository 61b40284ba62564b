"""The two ways to score a mention's candidates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from deixis._shared.arrays import Floats
from deixis.index.store import Store
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import Pairs
from deixis.model.linking.features.inputs import ranker_input
from deixis.model.linking.nil_override import with_nil_override
from deixis.model.linking.pair_vectors import DecodedVectors, ReadVectors
from deixis.model.linking.ranker import FeatureNames, RankerInput, rank
from deixis.model.runtime.networks.operations import Operations, Runner, Value


@dataclass(frozen=True)
class Scores:
    # The probability of each pair, if its span is right.
    pairs: Floats
    # For each mention, the probability that its span is right,
    spans: Floats
    # and that its words are part of a name, whatever its boundaries.
    names: Floats

    @classmethod
    def as_detected(cls, block: Block, pairs: Floats) -> "Scores":
        return cls(pairs, block.span_probability, np.maximum(block.span_probability, block.types.sum(axis=1)))


Scorer = Callable[[Block, Pairs, Store], Scores]


@dataclass(frozen=True)
class ByRanker:
    # Runs `ranker_probabilities`.
    run: Runner
    features: FeatureNames
    read_vectors: ReadVectors = DecodedVectors.read

    def __call__(self, block: Block, pairs: Pairs, store: Store) -> Scores:
        inputs = ranker_input(block, pairs, store, self.features, self.read_vectors)
        probabilities, *rescored = self.run(*inputs)
        probabilities = with_nil_override(block, pairs, store, probabilities)
        if not rescored:
            return Scores.as_detected(block, probabilities)
        spans = np.where(block.attributes["is_proposal"], rescored[0], 1)
        return Scores(probabilities, spans, np.minimum(spans + block.rival_sums(spans), 2 * spans))


def ranker_probabilities(features: FeatureNames, net: Operations, *inputs: Value) -> list[Value]:
    """Those of the pairs and, if the ranker rescores them, of the spans."""
    output = rank(net, features, RankerInput(*inputs))
    return [part.exp() for part in (output.second.pairs, output.spans) if part is not None]


def by_cosine(block: Block, pairs: Pairs, store: Store) -> Scores:
    """The paper's choice, with the cosine moved into the range 0 to 1."""
    cosines = np.einsum("pd,pd->p", store.vectors[pairs.entities], block.queries[pairs.mentions])
    return Scores.as_detected(block, (1 + cosines) / 2)
