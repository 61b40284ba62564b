"""Splits a document's mentions into blocks that are ranked together, and joins many documents' blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints
from deixis._shared.types import Retrieval
from deixis.index.aliases import Aliases, Entries
from deixis.model.detection.mentions import Mentions
from deixis.model.detection.proposals import is_context
from deixis.model.linking.antecedents import NONE, find_antecedents

# Ranking is quadratic in the number of mentions, so a long document is split.
BLOCK_MENTIONS = 96
# The columns of `Block` that hold indices of its mentions.
INDICES = ("antecedents", "overlaps", "alias_mentions")


@dataclass(frozen=True)
class Block:
    """Mentions that are ranked together: those of a whole document, or of a part of a long one.

    Several blocks can be joined into one, to share the cost of each operation. A mention's features must
    then still depend only on the mentions with its block id.
    """

    retrieval: Retrieval
    # Counted from 0, and sorted.
    block_ids: Ints
    # Each mention's document.
    texts: list[str]
    names: list[str]
    starts: Ints
    ends: Ints
    given: Ints
    # The others are only context.
    is_wanted: Bools
    span_probability: Floats
    types: Floats
    attributes: np.ndarray
    queries: Floats
    antecedents: Ints
    # The sorted rows that a mention may link to, or None for all.
    allowed: Sequence[Ints | None]
    # A row for each two proposals that overlap, in both orders.
    overlaps: Ints
    # The alias table's entries for the names, and the mention of each.
    alias_mentions: Ints
    alias_entries: Entries

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def firsts(self) -> Ints:
        """The index of each block's first mention."""
        return np.searchsorted(self.block_ids, np.arange(self.block_ids[-1] + 1))

    @cached_property
    def is_restricted(self) -> Bools:
        return np.array([rows is not None for rows in self.allowed])

    def block_sums(self, values: Floats) -> Floats:
        """For each block, the sum of its mentions' rows."""
        return np.add.reduceat(values, self.firsts)

    def rival_sums(self, values: np.ndarray, among: Bools | slice = slice(None)) -> Floats:
        """For each mention, the sum over the proposals that overlap it, or over these rows of `overlaps`."""
        mentions, rivals = self.overlaps[among].T
        return np.bincount(mentions, values[rivals], len(self)).astype(float, copy=False)

    @classmethod
    def join(cls, blocks: Sequence["Block"]) -> "Block":
        """They must have one retrieval mode."""
        if len(blocks) == 1:
            return blocks[0]
        lengths = list(map(len, blocks))
        firsts = list(accumulate(lengths[:-1], initial=0))
        joined: dict[str, Any] = {"retrieval": blocks[0].retrieval}
        joined["block_ids"] = np.arange(len(blocks)).repeat(lengths)
        for name in cls.__dataclass_fields__.keys() - joined.keys():
            parts = [getattr(block, name) for block in blocks]
            if name in INDICES:
                parts = [part + first * (part != NONE) for part, first in zip(parts, firsts, strict=True)]
            joined[name] = np.concatenate(parts) if isinstance(parts[0], np.ndarray) else [*chain(*parts)]
        return cls(**joined)


def make_blocks(
    text: str,
    mentions: Mentions,
    aliases: Aliases,
    retrieval: Retrieval,
    allowed: Sequence[Ints | None],
    is_wanted: Bools,
) -> Iterator[tuple[Ints, Block]]:
    """Split the mentions into equal runs, and add to each run its antecedents from elsewhere, as context.

    Yields each block that has a wanted mention, with the indices of its mentions.
    """
    if not (all_names := mentions.names(text)):
        return
    antecedents = find_antecedents(all_names, is_context(mentions))
    for run in np.array_split(np.arange(len(all_names)), -(-len(all_names) // BLOCK_MENTIONS)):
        if not is_wanted[run].any():
            continue
        rows, longer, part = run, antecedents, mentions
        if len(run) < len(mentions):
            rows = np.union1d(run, antecedents[run][antecedents[run] != NONE])
            longer = np.where(np.isin(antecedents[rows], rows), rows.searchsorted(antecedents[rows]), NONE)
            part = mentions[rows]
        names = [all_names[row] for row in rows.tolist()]
        alias_mentions, alias_entries = aliases.lookup(names)
        block = Block(
            retrieval=retrieval,
            block_ids=np.zeros(len(rows), np.int64),
            texts=[text] * len(rows),
            names=names,
            starts=part.starts,
            ends=part.ends,
            given=part.given,
            is_wanted=is_wanted[rows] & (run[0] <= rows) & (rows <= run[-1]),
            span_probability=part.span_probability,
            types=part.types,
            attributes=part.attributes,
            queries=part.queries,
            antecedents=longer,
            allowed=[allowed[row] for row in rows.tolist()],
            overlaps=_overlaps(part),
            alias_mentions=alias_mentions,
            alias_entries=alias_entries,
        )
        yield rows, block


def _overlaps(mentions: Mentions) -> Ints:
    starts, ends = mentions.starts, mentions.ends * mentions.attributes["is_proposal"]
    starts_before_end = starts[:, None] < ends
    np.fill_diagonal(starts_before_end, False)
    return np.transpose((starts_before_end & starts_before_end.T).nonzero())
