"""Candidate generation: from the vector index, the alias table and each mention's antecedents."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints, expand_ranges, rank_in_group
from deixis.index.aliases import COUNTS, ENTRY, Entries, alias_score, pair_codes
from deixis.index.entities import NO_ENTITY
from deixis.index.store import Column, Store
from deixis.index.vectors import ROWS_AT_ONCE
from deixis.model.detection.proposals import MIN_KNOWN_ALIAS_SCORE
from deixis.model.linking.antecedents import ANTECEDENTS
from deixis.model.linking.blocks import Block
from deixis.model.linking.pair_vectors import DecodedVectors, PairVectors, ReadVectors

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


def known_names(name_ids: Ints, entries: Entries, names: int) -> Bools:
    """From a look-up of so many names: whether each is an alias of some entity, with a high enough score."""
    is_known = np.zeros(names, bool)
    is_strong = (alias_score(entries) >= MIN_KNOWN_ALIAS_SCORE) & (entries["entity"] != NO_ENTITY)
    is_known[name_ids[is_strong]] = True
    return is_known


def find_candidates(
    block: Block, neighbours: Ints, store: Store, read_vectors: ReadVectors = DecodedVectors.read
) -> Pairs:
    """`neighbours` has each mention's nearest entities in the index, padded with NO_ENTITY."""
    used = slice(0 if block.retrieval == "dense" else None)
    name_ids, entries = block.alias_mentions[used], block.alias_entries[used]
    is_entity = entries["entity"] != NO_ENTITY
    totals = _sum_counts(name_ids, entries, len(block))
    outside = _sum_counts(name_ids[~is_entity], entries.compress(~is_entity), len(block))

    usable = is_entity & _is_allowed(block, name_ids, entries["entity"])
    name_ids, entries = name_ids[usable], entries.compress(usable)
    ranked = _ranked_aliases(block, partial(read_vectors, store.vectors), name_ids, entries)
    if block.retrieval != "aliases":
        ranked.append(_ranked_neighbours(block, neighbours, store.vectors))
    mentions, entities, ranks = (np.concatenate(column) for column in zip(*ranked, strict=True))
    targets, inherited = _inherit(block, mentions[ranks < INHERITED], entities[ranks < INHERITED])
    codes = np.sort(pair_codes(np.concatenate([mentions, targets]), np.concatenate([entities, inherited])))
    codes = codes[np.diff(codes, prepend=-1) > 0]

    # Backwards, so that of two entries for one pair the first is kept.
    alias_codes, entries = pair_codes(name_ids, entries["entity"])[::-1], entries[::-1]
    indices = np.searchsorted(codes, alias_codes)
    is_pair = np.append(codes, -1)[indices] == alias_codes
    pair_entries = np.zeros(len(codes), ENTRY)
    pair_entries.put(indices[is_pair], entries.compress(is_pair))
    return Pairs(codes >> 32, codes & 0xFFFFFFFF, pair_entries, totals, outside)


def best_first(mentions: Ints, scores: Floats | Ints) -> Ints:
    """The order by mention and then by falling score, with ties as they come."""
    bits = scores.astype(np.float32).view(np.int32)
    # Integers that order as the floats do, since one sort of those is several times as fast as `lexsort`.
    rising = bits ^ (bits >> 31 & 0x7FFFFFFF)
    return np.argsort(pair_codes(mentions, ~rising), kind="stable")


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


def _of_mentions(mention_ids: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """The items of each wanted mention, as (index into `wanted`, index into `mention_ids`)."""
    order = np.argsort(mention_ids, kind="stable")
    ordered = mention_ids[order]
    wanted_ids, indices = expand_ranges(ordered.searchsorted(wanted), ordered.searchsorted(wanted, "right"))
    return wanted_ids, order[indices]


def _is_allowed(block: Block, mentions: Ints, entities: Ints) -> Bools:
    is_allowed = np.ones(len(mentions), bool)
    if sets := _shared_sets(block):
        limited_ids, indices = _of_mentions(mentions, np.concatenate([limited for _, limited in sets]))
        ends = limited_ids.searchsorted(np.cumsum([len(limited) for _, limited in sets]))
        for (rows, _), its in zip(sets, np.split(indices, ends[:-1]), strict=True):
            is_allowed[its] = np.isin(entities[its], rows)
    return is_allowed


def _best(mentions: Ints, scores: Floats | Ints, count: int) -> tuple[Ints, Ints]:
    """The indices of each mention's best scores, and their ranks."""
    order = best_first(mentions, scores)
    ranks = rank_in_group(mentions[order])
    return order[ranks < count], ranks[ranks < count]


def _ranked_aliases(
    block: Block, vectors_of: Callable[[Ints], PairVectors], name_ids: Ints, entries: Entries
) -> list[tuple[Ints, Ints, Ints]]:
    """Each name's most frequent entities, and those most similar to its query."""
    scores = alias_score(entries)
    scored, ranks = _best(name_ids, scores, ALIASES_SCORED)
    name_ids, entities = name_ids[scored], entries["entity"][scored]
    by_context, by_name = vectors_of(entities).products(block.queries, name_ids).T
    closest, closest_ranks = _best(
        name_ids, by_context + by_name + np.log1p(scores[scored]), ALIASES_BY_CONTEXT
    )
    common = ranks < ALIASES_BY_SCORE
    return [
        (name_ids[common], entities[common], ranks[common]),
        (name_ids[closest], entities[closest], closest_ranks),
    ]


def _ranked_neighbours(block: Block, neighbours: Ints, vectors: Column) -> tuple[Ints, Ints, Ints]:
    best = np.full((len(block), NEIGHBOURS_IN_SET), NO_ENTITY)
    best[:, :NEIGHBOURS] = neighbours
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
    slots, indices = _of_mentions(mentions, block.antecedents.ravel())
    targets = slots // ANTECEDENTS
    is_allowed = _is_allowed(block, targets, entities[indices])
    return targets[is_allowed], entities[indices][is_allowed]
