"""Builds the ranker's input from a block and its candidates."""

import numpy as np

from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import Pairs
from deixis.model.linking.features import type_features  # noqa: F401
from deixis.model.linking.features.context import FeatureContext
from deixis.model.linking.features.mention_features import MENTION_FEATURES
from deixis.model.linking.features.pair_features import PAIR_FEATURES
from deixis.model.linking.features.span_features import SPAN_FEATURES
from deixis.model.linking.pair_vectors import DecodedVectors, ReadVectors
from deixis.model.linking.ranker import FeatureNames, RankerInput

REGISTRIES = (MENTION_FEATURES, PAIR_FEATURES, SPAN_FEATURES)
ALL_FEATURES = FeatureNames(*(tuple(registry.descriptions) for registry in REGISTRIES))
# What a newly trained ranker reads.
CURRENT_FEATURES = FeatureNames(*(registry.current for registry in REGISTRIES))


def ranker_input(
    block: Block,
    pairs: Pairs,
    store: Store,
    features: FeatureNames,
    read_vectors: ReadVectors = DecodedVectors.read,
) -> RankerInput:
    ctx = FeatureContext(block, pairs, store, read_vectors(store.vectors, pairs.entities))
    return RankerInput(
        mention_features=MENTION_FEATURES.matrix(features.mention, ctx, len(block)),
        queries=block.queries[:, :CONTEXT_DIMENSIONS],
        documents=block.block_ids,
        same_name=ctx.names["words"].astype(np.int64),
        antecedents=block.antecedents,
        proposals=np.column_stack([block.starts, block.ends]) * block.attributes["is_proposal"][:, None],
        span_features=SPAN_FEATURES.matrix(features.span, ctx, len(block)),
        pair_mentions=pairs.mentions,
        pair_entities=pairs.entities,
        pair_features=PAIR_FEATURES.matrix(features.pair, ctx, len(pairs.entities)),
        pair_vectors=ctx.vectors.contexts(),
    )
