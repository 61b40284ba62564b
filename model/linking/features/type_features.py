"""The features of entity types and of the document's topic."""

import numpy as np

from deixis._shared.arrays import Floats, unit
from deixis.index.entity_types import COARSE, ENTITY_TYPES, UNTYPED, lineage
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.linking.features.context import FeatureContext
from deixis.model.linking.features.mention_features import MENTION_FEATURES
from deixis.model.linking.features.pair_features import PAIR_FEATURES
from deixis.model.linking.features.registry import Columns

# The groups of types that are most often confused with each other.
FAMILIES = {
    "person": "Person",
    "team": "SportsTeam",
    "country": "Country",
    "place": "Place",
    "work": "CreativeWork",
    "event": "Event",
    "term": "DefinedTerm",
}
IS_IN_FAMILY = np.array([[root in lineage(name) for root in FAMILIES.values()] for name in ENTITY_TYPES])
SPORT = [ENTITY_TYPES.index(name) for name in ("SportsTeam", "SportsOrganization", "SportsEvent")]
HEADLINE_MENTIONS = 6


def _block_means(ctx: FeatureContext, values: Floats) -> Floats:
    """For each block, the weighted mean of its mentions' rows."""
    return ctx.block.block_sums(values * ctx.topic_weights[:, None])


@MENTION_FEATURES.group(
    has_article="The entity head's logit that the name has an article at all.",
    type_certainty="The probability of the likeliest type of entity.",
    sport_share="How much of the block names teams, leagues and contests.",
    **{
        f"expects_{family}": f"The probability that the mention names a {root}."
        for family, root in FAMILIES.items()
    },
)
def _expectations(ctx: FeatureContext) -> Columns:
    attributes = ctx.block.attributes
    expected = attributes["entity_types"]
    return {
        "has_article": attributes["has_article"].clip(-8, 8) / 4,
        "type_certainty": expected.max(axis=1),
        "sport_share": 2 * _block_means(ctx, expected[:, SPORT]).sum(axis=1)[ctx.block.block_ids],
        **dict(zip((f"expects_{family}" for family in FAMILIES), (expected @ IS_IN_FAMILY).T, strict=True)),
    }


@PAIR_FEATURES.group(
    is_untyped="The entity's type is unknown.",
    type_probability="The predicted probability of the entity's type.",
    type_surprise="The logarithm of that probability.",
    coarse_type_probability="The predicted probability of the entity's coarse type.",
    type_in_block="The mean probability of the entity's type over the block's mentions.",
    **{f"is_{family}": f"The entity is a {root}." for family, root in FAMILIES.items()},
)
def _types(ctx: FeatureContext) -> Columns:
    block, mention_ids = ctx.block, ctx.pairs.mentions
    kinds, expected = ctx.store.types[ctx.pairs.entities], block.attributes["entity_types"]
    is_typed, probability = kinds != UNTYPED, expected[mention_ids, kinds]
    return {
        "is_untyped": ~is_typed,
        "type_probability": probability * is_typed,
        "type_surprise": np.log(probability + 1e-4) / 4 * is_typed,
        "coarse_type_probability": block.types[mention_ids, COARSE[kinds]] * is_typed,
        "type_in_block": _block_means(ctx, expected)[block.block_ids[mention_ids], kinds] * is_typed,
        **dict(zip((f"is_{family}" for family in FAMILIES), IS_IN_FAMILY.T.take(kinds, axis=1), strict=True)),
    }


@PAIR_FEATURES.group(
    subject_cosine="The cosine of the entity's context half and the block's mean query.",
    opening_cosine="The same for the mean query of the block's first mentions.",
)
def _topic(ctx: FeatureContext) -> Columns:
    block = ctx.block
    directions = unit(block.queries[:, :CONTEXT_DIMENSIONS])
    is_opening = np.arange(len(block)) - block.firsts[block.block_ids] < HEADLINE_MENTIONS
    topics = [unit(_block_means(ctx, rows)) for rows in (directions, directions * is_opening[:, None])]
    cosines = 4 * ctx.vectors.context_products(np.hstack(topics), block.block_ids[ctx.pairs.mentions])
    return {"subject_cosine": cosines[:, 0], "opening_cosine": cosines[:, 1]}
