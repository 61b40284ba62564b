"""Scores a mention's candidates and NIL in two passes: locally, then with the other mentions' coherence."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.linking.antecedents import ANTECEDENTS
from deixis.model.runtime.networks.operations import (
    CURRENT_SIZES,
    Linear,
    NetworkSizes,
    Operations,
    Value,
    WeightSpec,
)

# The numbers of extra input columns in the second pass.
COHERENCE, VOTES = 8, 3 + ANTECEDENTS


@dataclass(frozen=True)
class FeatureNames:
    """The features that a ranker reads, in the order of its input columns."""

    mention: tuple[str, ...]
    pair: tuple[str, ...]
    # With none, spans keep the detector's probabilities.
    span: tuple[str, ...] = ()

    def beyond(self, known: "FeatureNames") -> list[str]:
        return sorted(name for kind, names in vars(self).items() for name in {*names} - {*vars(known)[kind]})


class RankerInput(NamedTuple):
    """Mentions and their (mention, entity) pairs. Training joins several documents into one."""

    mention_features: Value
    queries: Value
    documents: Value
    # Equal for mentions that are spelled alike.
    same_name: Value
    # Indexes of the longer names that a mention may stand for, or -1.
    antecedents: Value
    # The (start, end) of each span that is to be rescored, or zeros.
    proposals: Value
    span_features: Value
    pair_mentions: Value
    pair_entities: Value
    pair_features: Value
    pair_vectors: Value


class Choice(NamedTuple):
    """Log probabilities. Those of a mention's pairs and of its NIL add up to one."""

    pairs: Value
    nil: Value


class RankerOutput(NamedTuple):
    # The local pass, and the pass that sees the other mentions.
    first: Choice
    second: Choice
    # The log probability that a proposal's span is right, if the ranker rescores spans.
    spans: Value | None


def ranker_spec(features: FeatureNames, sizes: NetworkSizes = CURRENT_SIZES) -> WeightSpec:
    hidden, projection = sizes.ranker_hidden, sizes.ranker_projection
    mention, pair, span = len(features.mention), len(features.pair), len(features.span)
    layers = {
        "entity_sketch.1": Linear(CONTEXT_DIMENSIONS, projection),
        "query_sketch.1": Linear(CONTEXT_DIMENSIONS, projection),
        **_pass_layers("alone", pair + 2 * projection, mention + projection, hidden),
        "affinity": Linear(CONTEXT_DIMENSIONS, CONTEXT_DIMENSIONS, has_bias=False),
        **_pass_layers("together", hidden + COHERENCE + VOTES, mention + projection + VOTES, hidden),
    }
    if span:
        layers["judge.correct.0"] = Linear(span + mention + pair + hidden + 2, hidden)
        layers["judge.correct.2"] = Linear(hidden, 1)
    return WeightSpec(layers, {"affinity.weight": np.eye(CONTEXT_DIMENSIONS)})


def rank(net: Operations, features: FeatureNames, inputs: RankerInput) -> RankerOutput:
    segment_ids = inputs.pair_mentions
    entities = 4 * net.linear("entity_sketch.1", net.dropout(inputs.pair_vectors, 0.1))
    queries = 4 * net.linear("query_sketch.1", net.dropout(net.unit(inputs.queries), 0.1))
    mentions = net.join([inputs.mention_features, queries])
    pairs = net.join([inputs.pair_features, entities, entities * queries[segment_ids]])
    first, hidden = _choose(net, "alone", pairs, mentions, segment_ids)

    probabilities, nil_probabilities = first.pairs.detach().exp(), first.nil.detach().exp()
    same_document, same_name = _equals(inputs.documents), _equals(inputs.same_name)
    others = (same_document & ~same_name).float()
    if "vote_weight" in features.mention:
        others = others * inputs.mention_features[:, features.mention.index("vote_weight")]
    repeats = (same_document & same_name & ~_equals(net.arange(nil_probabilities))).float()
    votes, nil_votes = _votes(net, inputs, probabilities, nil_probabilities, others, repeats)
    pairs = net.join([hidden, _coherence(net, inputs, probabilities, others), votes])
    second, hidden = _choose(net, "together", pairs, net.join([mentions, nil_votes]), segment_ids)
    return RankerOutput(
        first, second, _rescore_spans(net, features, inputs, second, hidden) if features.span else None
    )


def _pass_layers(name: str, pair_width: int, mention_width: int, hidden: int) -> dict[str, Linear]:
    return {
        f"{name}.pair": Linear(pair_width, hidden),
        f"{name}.mention": Linear(mention_width, hidden),
        f"{name}.mix.1": Linear(hidden, hidden),
        f"{name}.score": Linear(hidden, 1),
        f"{name}.nil.0": Linear(mention_width, hidden),
        f"{name}.nil.2": Linear(hidden, 1),
    }


def _choose(
    net: Operations, name: str, pairs: Value, mentions: Value, segment_ids: Value
) -> tuple[Choice, Value]:
    """A softmax over each mention's pairs and its NIL, and the pairs' hidden states."""
    mixed = net.linear(f"{name}.pair", pairs) + net.linear(f"{name}.mention", mentions)[segment_ids]
    hidden = net.linear(f"{name}.mix.1", mixed.relu()).relu()
    scores = net.linear(f"{name}.score", hidden)[:, 0]
    nil = net.linear(f"{name}.nil.2", net.linear(f"{name}.nil.0", mentions).relu())[:, 0]
    maxima = net.segment_maxima(scores.detach(), segment_ids, nil.detach())
    totals = (
        (nil - maxima).exp() + net.segment_sums((scores - maxima[segment_ids]).exp(), segment_ids, nil)
    ).log() + maxima
    return Choice(scores - totals[segment_ids], nil - totals), hidden


def _coherence(net: Operations, inputs: RankerInput, probabilities: Value, others: Value) -> Value:
    """Each candidate's similarity to the expected entity vectors of the other names."""
    vectors, segment_ids = inputs.pair_vectors, inputs.pair_mentions
    expected = net.segment_sums(probabilities[:, None] * vectors, segment_ids, others)
    indices = net.arange(others).float()
    near = others / (1 + (indices[:, None] - indices).abs()) ** 1.5
    centres = [_mean_weights(weights) @ expected for weights in (others, near)]
    centres += [*(net.linear("affinity", centre) for centre in centres), *map(net.unit, centres)]
    to_centres = [(centre[segment_ids] * vectors).sum(dim=1, keepdim=True) for centre in centres]
    similarities = net.top_k(net.padded((vectors @ expected.t()) * others[segment_ids], columns=3), 3)
    return 3 * net.join([*to_centres, similarities[:, :1], similarities.sum(dim=1, keepdim=True) / 3])


def _votes(
    net: Operations,
    inputs: RankerInput,
    probabilities: Value,
    nil_probabilities: Value,
    others: Value,
    repeats: Value,
) -> tuple[Value, Value]:
    """The probability that a mention's antecedents, repeats and other names give each entity, and NIL."""
    segment_ids, indices = inputs.pair_mentions, net.arange(nil_probabilities)
    # For each pair, every mention's probability for that entity.
    entity_probabilities = net.group_sums(
        (segment_ids[:, None] == indices).float() * probabilities[:, None], inputs.pair_entities
    )
    longer = [(inputs.antecedents[:, i, None] == indices).float() for i in range(ANTECEDENTS)]
    voters = [*longer, _mean_weights(repeats)]
    *votes, by_others = (
        (weights[segment_ids] * entity_probabilities).sum(dim=1, keepdim=True)
        for weights in (*voters, others)
    )
    nil_votes = [(weights * nil_probabilities).sum(dim=1, keepdim=True) for weights in voters]
    return (
        2 * net.join([probabilities[:, None], *votes, by_others.clamp(max=1)]),
        net.join([nil_probabilities[:, None], *nil_votes, (1 + others.sum(dim=1, keepdim=True)).log() / 3]),
    )


def _rescore_spans(
    net: Operations, features: FeatureNames, inputs: RankerInput, choice: Choice, hidden: Value
) -> Value:
    """Corrects each span's logit by its candidates, and normalises it over the spans that overlap it."""
    probabilities, nil_probabilities = (part.detach().exp()[:, None] for part in choice)
    weighted = probabilities * net.join([inputs.pair_features, hidden.detach() / 4, probabilities])
    expected = net.segment_sums(weighted, inputs.pair_mentions, nil_probabilities)
    rescorer_input = net.join([inputs.span_features, inputs.mention_features, expected, nil_probabilities])
    correction = net.linear("judge.correct.2", net.linear("judge.correct.0", rescorer_input).relu())[:, 0]
    logits = 3 * inputs.span_features[:, features.span.index("span_logit")] + correction
    starts, ends = inputs.proposals[:, 0], inputs.proposals[:, 1]
    overlaps = (starts[:, None] < ends) & (starts < ends[:, None]) & _equals(inputs.documents)
    overlapping = logits.where(overlaps | _equals(net.arange(logits)), -1e4)
    # The last choice is that none of them is a name.
    return logits - net.padded(overlapping, columns=1).logsumexp(dim=1)


def _equals(values: Value) -> Value:
    return values[:, None] == values


def _mean_weights(weights: Value) -> Value:
    return weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-6)
