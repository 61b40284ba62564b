"""The machinery that documents share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deixis._shared.arrays import Ints, split_rows
from deixis.index.search.exact import Search
from deixis.model.detection.mentions import Mentions
from deixis.model.encoder.runtimes import Encoder
from deixis.model.heads import ReadsMentions
from deixis.model.linking.candidates import NEIGHBOURS
from deixis.model.networks.operations import Value
from deixis.model.runtime.shared_work import Lookup, Read, Work
from deixis.model.text.passages import Passage


@dataclass(frozen=True)
class Backend:
    """A model with only classical detectors has none of the three, and its documents ask for none."""

    encoder: Encoder | None = None
    heads: ReadsMentions | None = None
    search: Search | None = None

    def encode(self, windows: Sequence[Ints]) -> list[Value]:
        assert self.encoder
        return self.encoder.encode(windows)

    def read(self, passages: Sequence[Passage], states: Sequence[Value]) -> list[Mentions]:
        assert self.heads
        return self.heads.read(passages, states)

    def neighbours(self, lookups: Sequence[Lookup]) -> list[Ints]:
        assert self.search
        queries = np.concatenate([lookup.queries for lookup in lookups])
        is_known = np.concatenate([lookup.is_known for lookup in lookups])
        none = np.zeros((0, NEIGHBOURS), int)
        rows = self.search.search(queries, NEIGHBOURS, is_known) if len(queries) else none
        return split_rows(rows, (len(lookup.queries) for lookup in lookups))

    def answer(self, work: Work) -> object:
        """One document's work by itself, with no scheduler."""
        if isinstance(work, Read):
            alone = ([passage] for passage in work.passages)
            return [self.read(one, self.encode([one[0].window.pieces]))[0] for one in alone]
        return self.neighbours([work])[0] if isinstance(work, Lookup) else None
