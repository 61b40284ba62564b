"""One document's way from text to ranked candidates: windows, encoder, spans, search, ranking."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from deixis._arrays import Floats, Ints
from deixis._results import Retrieval
from deixis.index.entities import NO_ENTITY
from deixis.index.store import Store
from deixis.model.antecedents import NONE, find_antecedents
from deixis.model.candidates import NEIGHBOURS, Block, find_candidates
from deixis.model.features import describe
from deixis.model.ranker import Ranker
from deixis.model.reading import DETECTED, Heads, Mentions
from deixis.model.steps import Encode, Lookup, Steps
from deixis.model.windows import Window, WindowCutter

# Ranking is quadratic in its mentions, so a long document is ranked a stretch at a time.
BLOCK_MENTIONS = 96
NO_SPANS = np.zeros((0, 2), np.int64)

# From a mention's text and the index of its span, to the sorted rows that it may link to, or None for all.
Restriction = Callable[[str, int], Ints | None]


@dataclass(frozen=True)
class Ranked:
    start: int
    end: int
    given: int
    type: int
    certainty: float
    # Candidates, best first.
    rows: Ints
    scores: Floats


@dataclass(frozen=True)
class Pipeline:
    cutter: WindowCutter
    heads: Heads
    ranker: Ranker
    store: Store
    # How far a doubtful span lowers its entity's score.
    certainty_power: float

    def link(
        self, text: str, spans: Ints | None, restriction: Restriction, retrieval: Retrieval
    ) -> Steps[list[Ranked]]:
        """Names are detected beside given spans too, as context, but only the spans come back."""
        windows = self.cutter.cut(text)
        parts: list[Mentions] = []
        while len(parts) < len(windows):
            waiting: Sequence[Window] = windows[len(parts) :]
            for window, states in zip(waiting, (yield Encode(waiting)), strict=False):
                parts.append(self.heads.read(text, window, states, NO_SPANS if spans is None else spans))
            del states
        mentions = Mentions.join(parts)
        del windows, parts

        is_wanted = (mentions.given != DETECTED) | (spans is None)
        allowed = [
            restriction(text[start:end], given) if wanted else None
            for start, end, given, wanted in zip(
                mentions.starts, mentions.ends, mentions.given, is_wanted, strict=True
            )
        ]
        ranked: list[Ranked] = []
        for rows, own, antecedents in stretches(mentions.names(text)):
            if is_wanted[rows[own]].any():
                part, sets = mentions[rows], [allowed[row] for row in rows]
                is_open = np.array([rows is None and retrieval != "aliases" for rows in sets])
                neighbours = np.full((len(rows), NEIGHBOURS), NO_ENTITY)
                neighbours[is_open] = yield Lookup(part.queries[torch.from_numpy(is_open)], len(rows))
                block = make_block(text, part, antecedents, neighbours, sets, retrieval)
                ranked += self._rank(block, part, own[is_wanted[rows[own]]])
        return sorted(ranked, key=lambda mention: mention.given)

    @torch.inference_mode()
    def _rank(self, block: Block, mentions: Mentions, wanted: Ints) -> Iterator[Ranked]:
        pairs = find_candidates(block, self.store)
        _, choice = self.ranker(describe(block, pairs, self.store).to(mentions.queries.device))
        scores = choice.pairs.exp().cpu().numpy() * mentions.certainty[pairs.mentions] ** self.certainty_power
        order = np.lexsort((-scores, pairs.mentions))
        borders = np.searchsorted(pairs.mentions, np.arange(len(mentions) + 1))
        for i in wanted:
            best_first = order[borders[i] : borders[i + 1]]
            start, end, given = int(mentions.starts[i]), int(mentions.ends[i]), int(mentions.given[i])
            kind, certainty = int(mentions.types[i].argmax()), float(mentions.certainty[i])
            yield Ranked(
                start, end, given, kind, certainty, pairs.entities[best_first], scores[best_first].clip(0, 1)
            )


def stretches(names: list[str]) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Even runs of mentions, each joined by its longer names from elsewhere in the document.

    Yields the mentions' indexes, the places of the run itself among them, and their antecedents' places.
    """
    if not names:
        return
    antecedents = find_antecedents(names)
    for run in np.array_split(np.arange(len(names)), -(-len(names) // BLOCK_MENTIONS)):
        rows = np.union1d(run, antecedents[run][antecedents[run] != NONE])
        places = np.where(np.isin(antecedents[rows], rows), np.searchsorted(rows, antecedents[rows]), NONE)
        yield rows, np.searchsorted(rows, run), places


def make_block(
    text: str,
    mentions: Mentions,
    antecedents: Ints,
    neighbours: Ints,
    allowed: Sequence[Ints | None],
    retrieval: Retrieval,
) -> Block:
    return Block(
        text=text,
        starts=mentions.starts,
        ends=mentions.ends,
        names=mentions.names(text),
        types=mentions.types,
        queries=mentions.queries.cpu().numpy(),
        antecedents=antecedents,
        neighbours=neighbours,
        allowed=allowed,
        retrieval=retrieval,
    )
