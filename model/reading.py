"""Reads mentions off a window's encoder states, through the two heads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from deixis._arrays import Floats, Ints
from deixis.index.names import name_vectors
from deixis.model.detection import Detector, TaggedWords
from deixis.model.projection import Projector, pool, pooled_width
from deixis.model.windows import Window

# No title is longer, and a given span can be as long as its document.
LONGEST_NAME = 255
DETECTED = -1


@dataclass(frozen=True)
class Mentions:
    """Mentions as columns."""

    starts: Ints
    ends: Ints
    # The index of the caller's span, or DETECTED.
    given: Ints
    # The probability that the span is right, which is one for a caller's.
    certainty: Floats
    types: Floats
    queries: torch.Tensor

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Ints) -> "Mentions":
        queries = self.queries[torch.from_numpy(rows)]
        return Mentions(
            self.starts[rows],
            self.ends[rows],
            self.given[rows],
            self.certainty[rows],
            self.types[rows],
            queries,
        )

    def names(self, text: str) -> list[str]:
        return span_names(text, self.starts, self.ends)

    @classmethod
    def join(cls, parts: Sequence["Mentions"]) -> "Mentions":
        """One document's mentions in text order. Of two detected across a window border, the first stays."""
        joined = cls(
            np.concatenate([part.starts for part in parts]),
            np.concatenate([part.ends for part in parts]),
            np.concatenate([part.given for part in parts]),
            np.concatenate([part.certainty for part in parts]),
            np.concatenate([part.types for part in parts]),
            torch.cat([part.queries for part in parts]),
        )
        ordered = joined[np.lexsort((joined.ends, joined.starts))]
        is_clear = ordered.starts >= np.maximum.accumulate(np.concatenate([[0], ordered.ends]))[:-1]
        return ordered[np.flatnonzero(is_clear | (ordered.given != DETECTED))]


def span_names(text: str, starts: Ints, ends: Ints) -> list[str]:
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    return [" ".join(text[start : min(end, start + LONGEST_NAME)].split()) for start, end in spans]


class Heads(nn.Module):
    def __init__(self, hidden_size: int, taps: int) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        self.detector = Detector(hidden_size * taps)
        self.projector = Projector(pooled_width(hidden_size, taps))

    def tag(self, window: Window, states: torch.Tensor) -> TaggedWords:
        scores = self.detector(states[torch.from_numpy(window.opens_word)])
        return TaggedWords.of(window, scores.softmax(dim=1).cpu().numpy())

    @torch.inference_mode()
    def read(self, text: str, window: Window, states: torch.Tensor, spans: Ints) -> Mentions:
        """The window's share of the caller's (start, end) spans, and the names that it finds beside them."""
        states = states.float()
        words = self.tag(window, states)
        found = np.array(words.names(text)).reshape(-1, 3)
        found = found[window.owns(found[:, 0])]
        found = found[~((found[:, :1] < spans[:, 1]) & (found[:, 1:2] > spans[:, 0])).any(axis=1)]
        own = np.flatnonzero(window.owns(spans[:, 0]))
        starts, ends = np.concatenate([spans[own], found[:, :2].astype(np.int64)]).T
        names = torch.from_numpy(name_vectors(span_names(text, starts, ends))).to(states.device)
        return Mentions(
            starts=starts,
            ends=ends,
            given=np.concatenate([own, np.full(len(found), DETECTED)]),
            certainty=np.concatenate([np.ones(len(own)), found[:, 2]]),
            types=words.types(starts, ends),
            queries=self.projector(pool(window, states, starts, ends, self.hidden_size), names),
        )
