"""What a document is about: its entities, each with its share of the document's attention."""

from collections.abc import Sequence

import numpy as np

from deixis._shared.arrays import Floats, unit
from deixis._shared.types import Entity, Mention, SalientEntity
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS

# Of a softmax over a document's entities. `benchmarks/salience.py --fit` prints them.
WEIGHTS = {"mentions": 2.01, "rank": -0.72, "centrality": 0.9, "popularity": -0.07, "is_place": -0.55}


def summary(mentions: Sequence[Mention], store: Store) -> list[SalientEntity]:
    """Most salient first."""
    groups = grouped(mentions)
    if not groups:
        return []
    signs = salience_signs(mentions, groups, store)
    logits = sum(weight * signs[name] for name, weight in WEIGHTS.items())
    shares = np.exp(logits - np.max(logits))
    listed = map(SalientEntity, groups, (shares / shares.sum()).tolist(), groups.values())
    return sorted(listed, key=lambda item: -item.salience)


def grouped(mentions: Sequence[Mention]) -> dict[Entity, list[int]]:
    groups: dict[Entity, list[int]] = {}
    for position, mention in enumerate(mentions):
        if mention.entity:
            groups.setdefault(mention.entity, []).append(position)
    return groups


def salience_signs(
    mentions: Sequence[Mention], groups: dict[Entity, list[int]], store: Store
) -> dict[str, Floats]:
    own = [[mentions[position] for position in positions] for positions in groups.values()]
    counts = np.array(list(map(len, own)))
    firsts = np.array([min(item.start for item in some) for some in own])
    rows = store.entities.resolve([entity.id for entity in groups])
    contexts = unit(store.vectors[rows][:, :CONTEXT_DIMENSIONS])
    return {
        "mentions": np.log(counts),
        "rank": np.log1p(firsts.argsort().argsort()),
        # How like the document's other entities it is.
        "centrality": (contexts @ contexts.sum(axis=0) - 1) / max(1, len(rows) - 1),
        "popularity": np.log1p(store.popularity[rows]),
        "is_place": np.array([some[0].type == "LOCATION" for some in own], float),
    }
