"""The span rescorer's features. It also sees the ranker's scores of the span's candidates."""

import numpy as np

from deixis.index.aliases import NAME_SOURCES, AliasSource
from deixis.model.linking.features.context import FeatureContext
from deixis.model.linking.features.registry import Columns, Registry

SPAN_FEATURES = Registry()


@SPAN_FEATURES.group(
    span_logit="The detection head's logit.",
    span_probability="The detection head's probability.",
    rival_probability="The probability of the likeliest overlapping span.",
    longer_rivals="The summed probability of the overlapping spans that are longer.",
    shorter_rivals="The summed probability of the other overlapping spans.",
    is_title="The span's text is an entity's title, or redirects to one.",
    longer_rival_is_title="The same is true of a longer overlapping span.",
    shorter_rival_is_title="The same is true of a shorter overlapping span.",
    is_repeated="The same words are proposed elsewhere in the block.",
    repeat_probability="The mean probability of those other proposals.",
)
def _overlaps(ctx: FeatureContext) -> Columns:
    block, pairs = ctx.block, ctx.pairs
    probability = block.span_probability.clip(1e-4, 1 - 1e-4)
    lengths = block.ends - block.starts
    mentions, rivals = block.overlaps.T
    is_longer = lengths[rivals] > lengths[mentions]
    likeliest = np.zeros_like(probability)
    np.maximum.at(likeliest, mentions, probability[rivals])
    sources = pairs.entries["sources"]
    is_exact = (sources & NAME_SOURCES > 0) & (sources & AliasSource.TRIMMED == 0)
    is_title = np.bincount(pairs.mentions, is_exact, len(lengths)) > 0
    is_proposal, alike = block.attributes["is_proposal"], np.sort(ctx.name_codes).searchsorted(ctx.name_codes)
    repeats, repeats_probability = (
        np.bincount(alike, values)[alike] - values for values in (is_proposal, probability * is_proposal)
    )
    return {
        "span_logit": np.log(probability / (1 - probability)) / 4,
        "span_probability": probability,
        "rival_probability": likeliest,
        "longer_rivals": block.rival_sums(probability, is_longer),
        "shorter_rivals": block.rival_sums(probability, ~is_longer),
        "is_title": is_title,
        "longer_rival_is_title": block.rival_sums(is_title, is_longer) > 0,
        "shorter_rival_is_title": block.rival_sums(is_title, ~is_longer) > 0,
        "is_repeated": repeats > 0,
        "repeat_probability": repeats_probability / np.maximum(repeats, 1),
    }
