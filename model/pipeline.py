"""One document's way from text to ranked candidates: mentions, search, ranking."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from deixis._arrays import Floats, Ints
from deixis._results import Retrieval
from deixis.index.entities import NO_ENTITY
from deixis.index.store import Entities, Store
from deixis.model.antecedents import NONE, find_antecedents
from deixis.model.candidates import NEIGHBOURS, Block, find_candidates
from deixis.model.choosers import Chooser
from deixis.model.devices import upload
from deixis.model.heads import Passage
from deixis.model.mentions import DETECTED, Mentions
from deixis.model.steps import Lookup, Pause, Read, Steps
from deixis.model.windows import WindowCutter

# Ranking is quadratic in its mentions, so a long document is ranked a stretch at a time.
BLOCK_MENTIONS = 96

# From a mention's text and the index of its span, to the sorted rows that it may link to, or None for all.
Restriction = Callable[[str, int], Ints | None]


class Reader(Protocol):
    """A detector, as the linker sees it."""

    def read(self, text: str, spans: Ints, hints: Ints) -> Steps[Mentions]:
        """The caller's spans, and the names found beside them. `hints` are where own entities are named."""


@dataclass(frozen=True)
class BertReader:
    cutter: WindowCutter
    entities: Entities | None = None

    def read(self, text: str, spans: Ints, hints: Ints) -> Steps[Mentions]:
        passages = [Passage(text, window, spans, hints, self.entities) for window in self.cutter.cut(text)]
        return Mentions.join((yield Read(passages)))


@dataclass(frozen=True)
class Ranked:
    start: int
    end: int
    given: int
    type: int
    certainty: float
    # Whether the words are more likely a name than not, be their borders right or wrong.
    is_name: bool
    # Candidates, best first.
    rows: Ints
    scores: Floats


@dataclass(frozen=True)
class Ranking:
    chooser: Chooser
    # How far a doubtful span lowers its entity's score.
    certainty_power: float = 0
    trust: float = 1

    def rank(
        self,
        text: str,
        mentions: Mentions,
        store: Store,
        wants_all: bool = True,
        restriction: Restriction = lambda name, span: None,
        retrieval: Retrieval = "hybrid",
    ) -> Steps[list[Ranked]]:
        """Unless all are wanted, only the given spans come back, and the other names are their context."""
        is_wanted = (mentions.given != DETECTED) | wants_all
        columns = (column.tolist() for column in (mentions.starts, mentions.ends, mentions.given, is_wanted))
        allowed = [
            restriction(text[start:end], given) if wanted else None
            for start, end, given, wanted in zip(*columns, strict=True)
        ]
        ranked: list[Ranked] = []
        for rows, own, antecedents in stretches(mentions.names(text)):
            if not is_wanted[rows[own]].any():
                continue
            part, sets = mentions[rows], [allowed[row] for row in rows]
            neighbours = np.full((len(rows), NEIGHBOURS), NO_ENTITY)
            if retrieval != "aliases":
                open_rows = np.flatnonzero([rows is None for rows in sets])
                queries = part.queries[upload(open_rows, part.queries.device)]
                neighbours[open_rows] = yield Lookup(queries, len(rows))
            elif ranked:
                yield Pause()
            block = make_block(text, part, antecedents, neighbours, sets, retrieval)
            ranked += self._choose(block, part, own[is_wanted[rows[own]]], store)
        return sorted(ranked, key=lambda mention: mention.given)

    def _choose(self, block: Block, mentions: Mentions, wanted: Ints, store: Store) -> Iterator[Ranked]:
        pairs = find_candidates(block, store)
        scores = (
            self.chooser(block, pairs, store) * mentions.certainty[pairs.mentions] ** self.certainty_power
        )
        order = np.lexsort((-scores, pairs.mentions))
        rows, scores = pairs.entities[order], tempered(scores[order].clip(0, 1), self.trust)
        borders = np.searchsorted(pairs.mentions, np.arange(len(mentions) + 1)).tolist()
        columns = (
            mentions.starts,
            mentions.ends,
            mentions.given,
            mentions.types.argmax(1),
            mentions.certainty,
            np.maximum(mentions.certainty, mentions.types.sum(axis=1)) >= 0.5,
        )
        for i, *facts in zip(wanted.tolist(), *(column[wanted].tolist() for column in columns), strict=True):
            start, end, given, kind, certainty, is_name = facts
            best_first = slice(borders[i], borders[i + 1])
            yield Ranked(start, end, given, kind, certainty, is_name, rows[best_first], scores[best_first])


@dataclass(frozen=True)
class Pipeline:
    reader: Reader
    ranking: Ranking
    threshold: float


def tempered(scores: Floats, trust: float) -> Floats:
    """The ranker is too sure on new text. Only a best candidate can pass one half, so no order changes."""
    odds_for, odds_against = scores**trust, (1 - scores) ** trust
    return np.where(scores > 0.5, odds_for / (odds_for + odds_against), scores)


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
