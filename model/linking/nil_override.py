"""Overrides NIL for the caller's entities: a name that fits no article may still be one of them."""

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints
from deixis.index.entities import EntityTable
from deixis.index.entity_types import COARSE
from deixis.index.store import Store
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import Pairs


def with_nil_override(block: Block, pairs: Pairs, store: Store, probabilities: Floats) -> Floats:
    """Move NIL probability to the entities that have the mention's name.

    What is due to "no article" goes to listed and custom entities. Where NIL is the likeliest answer, all of
    it goes to custom entities of the mention's type, whose vectors are too rough for the ranker to accept.
    """
    logits = block.attributes["has_article"]
    nil = (1 - np.bincount(pairs.mentions, probabilities, len(logits))).clip(min=0)
    best = np.zeros(len(logits), probabilities.dtype)
    np.maximum.at(best, pairs.mentions, probabilities)
    is_private, is_nil = (logits < 0)[pairs.mentions], (nil > best)[pairs.mentions]
    matches = np.flatnonzero((is_private | is_nil) & (pairs.entries["sources"] > 0))
    if not len(matches):
        return probabilities
    mention_ids, rows = pairs.mentions[matches], pairs.entities[matches]
    is_custom = _are_custom(store, rows)
    is_listed = block.is_restricted[mention_ids]
    has_type = COARSE[store.types[rows]] == block.types.argmax(1)[mention_ids]

    raised = probabilities.copy()
    for eligible, movable in (
        (matches[is_private[matches] & (is_custom | is_listed)], nil / (1 + np.exp(logits))),
        (matches[is_nil[matches] & is_custom & has_type], nil),
    ):
        moved = np.bincount(pairs.mentions, raised - probabilities, len(logits))
        segment_ids, weights = pairs.mentions[eligible], probabilities[eligible] + 1e-12
        raised[eligible] += (
            (movable - moved)[segment_ids] * weights / np.bincount(segment_ids, weights)[segment_ids]
        )
    return raised


def _are_custom(store: Store, rows: Ints) -> Bools:
    # A bundle's table has only articles, and most requests need no entity to be read.
    if isinstance(store.entities, EntityTable):
        return np.zeros(len(rows), bool)
    return np.array(list(map(store.is_custom, rows.tolist())), bool)
