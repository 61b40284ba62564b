"""Candidate generation: from the vector index, the alias table and each mention's antecedents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints, rank_in_group
from deixis.index.aliases import COUNTS, ENTRY, Aliases, Entries, alias_score, pair_codes
from deixis.index.entities import NO_ENTITY
from deixis.index.store import Column, Store
from deixis.index.vectors import ROWS_AT_ONCE
from deixis.model.detection.proposals import MIN_KNOWN_ALIAS_SCORE
from deixis.model.linking.blocks import Block

NEIGHBOURS = 10
# Within a caller's candidate list. Enough for a short list to be ranked whole.
NEIGHBOURS_IN_SET = 24
ALIASES_SCORED = 64
ALIASES_BY_SCORE = 10
ALIASES_BY_CONTEXT = 12
INHERITED = 2  # How many of an antecedent's best candidates its short forms get.


@dataclass(frozen=True)
class Pairs:
    """(mention, entity) pairs, sorted, and what the alias table says of each."""

    mentions: Ints
    entities: Ints
    entries: Entries
    # For each mention, its alias counts summed over all entities, and over those outside the store.
    totals: Entries
    outside: Entries

    def where(self, kept: Bools) -> "Pairs":
        return Pairs(self.mentions[kept], self.entities[kept], self.entries[kept], self.totals, self.outside)


def known_names(aliases: Aliases, names: Sequence[str]) -> Bools:
    """Whether each name is an alias of some entity, with a high enough alias score."""
    name_ids, entries = aliases.lookup(names)
    is_known = np.zeros(len(names), bool)
    is_strong = (alias_score(entries) >= MIN_KNOWN_ALIAS_SCORE) & (entries["entity"] != NO_ENTITY)
    is_known[name_ids[is_strong]] = True
    return is_known


def find_candidates(block: Block, store: Store) -> Pairs:
    name_ids, entries = store.aliases.lookup([] if block.retrieval == "dense" else block.names)
    is_entity = entries["entity"] != NO_ENTITY
    totals = _sum_counts(name_ids, entries, len(block.names))
    outside = _sum_counts(name_ids[~is_entity], entries[~is_entity], len(block.names))
    name_ids, entries = name_ids[is_entity], entries[is_entity]

    usable = _is_allowed(block, name_ids, entries["entity"])
    ranked = _ranked_aliases(block, store.vectors, name_ids[usable], entries[usable])
    if block.retrieval != "aliases":
        ranked.append(_ranked_neighbours(block, store.vectors))
    mentions, entities, ranks = (np.concatenate(column) for column in zip(*ranked, strict=True))
    targets, inherited = _inherit(block, mentions[ranks < INHERITED], entities[ranks < INHERITED])
    codes = np.unique(pair_codes(np.concatenate([mentions, targets]), np.concatenate([entities, inherited])))

    pair_entries = np.zeros(len(codes), ENTRY)
    _, in_pairs, in_table = np.intersect1d(
        codes, pair_codes(name_ids, entries["entity"]), return_indices=True
    )
    pair_entries[in_pairs] = entries[in_table]
    return Pairs(codes >> 32, codes & 0xFFFFFFFF, pair_entries, totals, outside)


def _sum_counts(name_ids: Ints, entries: Entries, mentions: int) -> Entries:
    sums = np.zeros(mentions, ENTRY)
    for count in COUNTS:
        sums[count] = np.bincount(name_ids, entries[count], mentions)
    return sums


def _shared_sets(block: Block) -> list[tuple[Ints, Ints]]:
    """Each of the caller's sets, with the mentions that it limits."""
    groups: dict[int, tuple[Ints, list[int]]] = {}
    for mention, rows in enumerate(block.allowed):
        if rows is not None:
            groups.setdefault(id(rows), (rows, []))[1].append(mention)
    return [(rows, np.array(mentions)) for rows, mentions in groups.values()]


def _is_allowed(block: Block, mentions: Ints, entities: Ints) -> Bools:
    is_allowed = np.ones(len(mentions), bool)
    for rows, limited in _shared_sets(block):
        indices = np.isin(mentions, limited)
        is_allowed[indices] = np.isin(entities[indices], rows)
    return is_allowed


def _best(mentions: Ints, scores: Floats | Ints, count: int) -> tuple[Ints, Ints]:
    """The indices of each mention's best scores, and their ranks."""
    order = np.lexsort((-scores, mentions))
    ranks = rank_in_group(mentions[order])
    return order[ranks < count], ranks[ranks < count]


def _ranked_aliases(
    block: Block, vectors: Column, name_ids: Ints, entries: Entries
) -> list[tuple[Ints, Ints, Ints]]:
    """Each name's most frequent entities, and those most similar to its query."""
    scored, ranks = _best(name_ids, alias_score(entries), ALIASES_SCORED)
    name_ids, entries = name_ids[scored], entries[scored]
    similarity = np.einsum("pd,pd->p", vectors[entries["entity"]], block.queries[name_ids])
    closest, closest_ranks = _best(name_ids, similarity + np.log1p(alias_score(entries)), ALIASES_BY_CONTEXT)
    common = ranks < ALIASES_BY_SCORE
    return [
        (name_ids[common], entries["entity"][common], ranks[common]),
        (name_ids[closest], entries["entity"][closest], closest_ranks),
    ]


def _ranked_neighbours(block: Block, vectors: Column) -> tuple[Ints, Ints, Ints]:
    best = np.pad(block.neighbours, ((0, 0), (0, NEIGHBOURS_IN_SET - NEIGHBOURS)), constant_values=NO_ENTITY)
    # A flat GPU index ignores selectors, so a set is scored from its own vectors on every device.
    for rows, mentions in _shared_sets(block):
        parts = np.array_split(rows, 1 + len(rows) // (ROWS_AT_ONCE // 8))
        scores = np.concatenate([block.queries[mentions] @ vectors[part].T for part in parts], axis=1)
        count = min(len(rows), NEIGHBOURS_IN_SET)
        best[mentions] = NO_ENTITY
        best[mentions, :count] = rows[_highest(scores, count)]
    mentions, ranks = np.nonzero(best != NO_ENTITY)
    return mentions, best[mentions, ranks], ranks


def _highest(scores: Floats, count: int) -> Ints:
    """The indices of each row's highest scores, in descending order."""
    indices = np.argpartition(-scores, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(scores, indices, axis=1), axis=1)
    return np.take_along_axis(indices, order, axis=1)


def _inherit(block: Block, mentions: Ints, entities: Ints) -> tuple[Ints, Ints]:
    """Copy these candidates of antecedents to the mentions that are their short forms."""
    targets, _, indices = np.nonzero(block.antecedents[:, :, None] == mentions)
    is_allowed = _is_allowed(block, targets, entities[indices])
    return targets[is_allowed], entities[indices][is_allowed]
