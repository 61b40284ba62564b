"""Reads mentions off the encoder's states, through the detection head and the entity head."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from deixis._shared.arrays import Ints
from deixis.index.entity_types import MENTION_TYPES
from deixis.index.names import name_vectors
from deixis.model.detection.mentions import Mentions, span_names
from deixis.model.detection.proposals import propose, propose_concepts
from deixis.model.detection.span_head import CONCEPT, NAME, SpanHead
from deixis.model.linking.entity_head import EntityHead
from deixis.model.runtime.devices import upload
from deixis.model.text.passages import Passage
from deixis.model.text.windows import Window


class ReadsMentions(Protocol):
    def read(self, passages: Sequence[Passage], states: Sequence[Tensor]) -> list[Mentions]:
        """Each window's share of the caller's spans, and the names that it finds beside them."""


class Heads(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.spans, self.entities = SpanHead(width), EntityHead(width)

    @torch.inference_mode()
    def read(self, passages: Sequence[Passage], states: Sequence[Tensor]) -> list[Mentions]:
        if states[0].device.type != "cpu":
            return self.read_together(passages, torch.cat(list(states)).float())
        # Each window has its own products, so that its batch changes no bit.
        return [self.read_together([one], rows)[0] for one, rows in zip(passages, states, strict=True)]

    def read_together(self, passages: Sequence[Passage], states: Tensor) -> list[Mentions]:
        """`states` are those of all the windows, end to end. The host waits for a GPU twice."""
        windows, device = [passage.window for passage in passages], states.device
        offsets = np.cumsum([0, *map(len, windows)])
        words = [window.word_pieces() + offset for window, offset in zip(windows, offsets, strict=False)]
        logits = self.spans(states, *upload(np.concatenate(words, axis=1), device))
        probabilities = _split(logits.sigmoid().cpu().numpy(), [part.shape[1] for part in words])
        pairs = list(zip(passages, probabilities, strict=True))
        names = self._project(passages, states, [propose(one, rows[..., NAME]) for one, rows in pairs])
        if not any(passage.least_concept for passage in passages):
            return names
        found = [propose_concepts(one, rows[..., CONCEPT]) for one, rows in pairs]
        concepts = self._project(passages, states, found)
        return [replace(own, concepts=others) for own, others in zip(names, concepts, strict=True)]

    def _project(
        self, passages: Sequence[Passage], states: Tensor, found: list[tuple[np.ndarray, ...]]
    ) -> list[Mentions]:
        offsets, device = np.cumsum([0, *(len(passage.window) for passage in passages)]), states.device
        places, names = [], []
        for passage, offset, (starts, ends, *_) in zip(passages, offsets, found, strict=False):
            places.append(mention_places(passage.window, starts, ends) + offset)
            names += span_names(passage.text, starts, ends)
        read = self.entities(
            states, upload(np.concatenate(places), device), upload(name_vectors(names), device)
        )
        kinds = torch.cat([read.types.softmax(1), read.entity_types.softmax(1), read.has_article[:, None]], 1)

        counts, mentions = list(map(len, places)), []
        parts = zip(found, _split(kinds.cpu().numpy(), counts), read.queries.split(counts), strict=True)
        for (starts, ends, given, certainty, traits), rows, queries in parts:
            types, traits["entity_types"] = np.hsplit(rows[:, :-1], [len(MENTION_TYPES)])
            traits["has_article"] = rows[:, -1]
            mentions.append(Mentions(starts, ends, given, certainty, types, queries, traits))
        return mentions


def mention_places(window: Window, starts: Ints, ends: Ints) -> Ints:
    """The rows that `EntityHead` reads."""
    firsts, after = window.piece_ranges(starts, ends)
    return np.array([0 * firsts, firsts, after - 1]).T


def _split(rows: np.ndarray, counts: list[int]) -> list[np.ndarray]:
    return np.split(rows, np.cumsum(counts)[:-1])
