"""The step that documents share after the encoder: search, candidates, features, the ranker, calibration."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from deixis._shared.arrays import Ints, split_rows
from deixis.index.entities import NO_ENTITY
from deixis.index.search.exact import Search
from deixis.index.store import Store
from deixis.model.linking.blocks import Block
from deixis.model.linking.calibration import Ranked, calibrated
from deixis.model.linking.candidates import NEIGHBOURS, find_candidates, known_names
from deixis.model.linking.other_forms import with_other_forms
from deixis.model.linking.pair_vectors import DecodedVectors
from deixis.model.linking.scorers import ByRanker, Scorer
from deixis.model.runtime.steps import RankStep

# Blocks are padded to the longest, so those up to each of these lengths are joined apart from the others.
BUCKETS = (12, 48)
# Fewer blocks than this are not worth the launch of a few hundred kernels.
MIN_BLOCKS_ON_DEVICE = 3


@dataclass(frozen=True)
class Ranking:
    scorer: Scorer
    # An entity's score is multiplied by the span probability to this power.
    span_exponent: float = 0
    inverse_temperature: float = 1
    # The same scorer on a GPU, for many blocks at once.
    on_device: ByRanker | None = None
    # Whether a name that the alias table lacks is looked up in other forms, such as without its version.
    tries_other_forms: bool = False


@dataclass(frozen=True)
class BlockStep(RankStep):
    block: Block
    store: Store
    ranking: Ranking

    def __len__(self) -> int:
        return len(self.block)


def search_blocks(search: Search | None, blocks: Sequence[Block]) -> list[Ints]:
    """Each mention's nearest entities, padded with NO_ENTITY. Names that are no alias are searched widest."""
    is_open = np.concatenate([~block.is_restricted & (block.retrieval != "aliases") for block in blocks])
    neighbours = np.full((len(is_open), NEIGHBOURS), NO_ENTITY)
    if is_open.any():
        assert search
        queries = np.concatenate([block.queries for block in blocks])
        is_known = np.concatenate(
            [
                known_names(block.alias_mentions, block.alias_entries, len(block))
                & (block.retrieval != "dense")
                for block in blocks
            ]
        )
        neighbours[is_open] = search.search(queries[is_open], NEIGHBOURS, is_known[is_open])
    return split_rows(neighbours, map(len, blocks))


def rank_blocks(steps: Sequence[BlockStep], neighbours: Sequence[Ints]) -> list[list[Ranked]]:
    """Each block's wanted mentions, with their candidates best first."""
    ranked: dict[int, list[Ranked]] = {}
    for group in _groups(steps):
        store, ranking = steps[group[0]].store, steps[group[0]].ranking
        on_device = ranking.on_device if len(group) > 1 else None
        block = Block.join([steps[i].block for i in group])
        if ranking.tries_other_forms:
            # After the search, so that these guesses still have the nearest entities as rivals.
            block = with_other_forms(block, store)
        read_vectors = on_device.read_vectors if on_device else DecodedVectors.read
        pairs = find_candidates(block, np.concatenate([neighbours[i] for i in group]), store, read_vectors)
        scores = (on_device or ranking.scorer)(block, pairs, store)
        answers = calibrated(block, pairs, scores, ranking.span_exponent, ranking.inverse_temperature)
        ranked |= zip(group, answers, strict=True)
    return [ranked[i] for i in range(len(steps))]


def _groups(steps: Sequence[BlockStep]) -> Iterator[list[int]]:
    """The indices of the blocks to join. A CPU takes them one by one, so no answer depends on its batch."""
    alike: dict[object, list[int]] = defaultdict(list)
    for i, step in enumerate(steps):
        # A request with custom entities has vectors, and so rows, of its own.
        entities, bucket = id(step.store.vectors), sum(len(step) > length for length in BUCKETS)
        alike[id(step.ranking), entities, step.store.language, step.block.retrieval, bucket].append(i)
    for group in alike.values():
        is_joined = steps[group[0]].ranking.on_device and len(group) >= MIN_BLOCKS_ON_DEVICE
        yield from [group] if is_joined else ([i] for i in group)
