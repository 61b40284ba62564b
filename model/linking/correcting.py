"""Lets a user's corrections overrule the detector and the ranker."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from deixis._shared.arrays import overlaps
from deixis.index.custom.corrections import ActiveCorrections
from deixis.index.custom.phrase_matcher import PhraseMatcher
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import MENTION_TYPES
from deixis.index.names import name_key
from deixis.model.detection.mentions import DETECTED
from deixis.model.linking.adapter import name_of
from deixis.model.linking.calibration import Ranked, spans_of
from deixis.model.text.cleaning import CleanText

PERSON, MISC = map(MENTION_TYPES.index, ("PERSON", "MISC"))


class Corrector:
    """Applies the corrections that are active in one text."""

    def __init__(
        self,
        written: str,
        clean: CleanText,
        active: ActiveCorrections,
        threshold: float,
        detector_reads_context: bool,
    ) -> None:
        """The mentions' offsets are in `clean`, which was made from the `written` text."""
        self._written, self._clean, self._text = written, clean, clean.text
        self._active, self._threshold = active, threshold
        self._detector_reads_context = detector_reads_context
        self._matches = PhraseMatcher.find_all(clean.text, active.matchers)
        self._in_phrases = {span for matcher in active.enclosed_matchers for span in matcher.find(clean.text)}
        self._matched_spans = {*map(tuple, self._matches.tolist()), *self._in_phrases}

    def with_pinned_spans(self, names: list[Ranked]) -> list[Ranked]:
        """Add the spans of pinned names, and drop the detected names that overlap them."""
        spans: list[tuple[int, int]] = []
        for start, end in sorted({*self._in_phrases, *self._within_unlinked(names)}, key=_longest_first):
            if not spans or spans[-1][1] <= start:
                spans.append((start, end))
        if not spans:
            return names
        types = {(name.start, name.end): name.type for name in names}
        pinned = [
            Ranked(*span, DETECTED, types.get(span, MISC), 1.0, True, np.zeros(0, np.int64), np.zeros(0))
            for span in spans
        ]
        is_hidden = overlaps(spans_of(names), spans_of(pinned))
        kept = [name for name, hidden in zip(names, is_hidden, strict=True) if not hidden]
        return sorted([*kept, *pinned], key=lambda name: name.start)

    def corrected(self, ranked: Ranked) -> Ranked:
        """The mention with its pinned entity, or without the blocked ones."""
        active = self._active
        if not (active.names or active.blocked):
            return ranked
        key = self._key(ranked)
        if key in active.names and not (key in active.ordinary and self._may_be_a_word(ranked)):
            rows = np.setdiff1d([active.names[key]], [NO_ENTITY, *active.blocked])
            return replace(ranked, rows=rows, scores=np.ones(len(rows)), is_corrected=True)
        return _without(ranked, active.blocked)

    def _within_unlinked(self, names: Sequence[Ranked]) -> Iterator[tuple[int, int]]:
        """Pinned multi-word names inside a longer unlinked name, unless that is a person's."""
        if not len(self._matches):
            return
        for name in names:
            if name.type == PERSON or self._is_linked(name) or self._key(name) in self._active.names:
                continue
            first, after = np.searchsorted(self._matches[:, 0], [name.start, name.end])
            for start, end in self._matches[first:after].tolist():
                if end <= name.end and len(self._text[start:end].split()) > 1:
                    yield start, end

    def _may_be_a_word(self, ranked: Ranked) -> bool:
        """Whether it may be an ordinary word that happens to be capitalised, as in "May I ask"."""
        if ranked.is_concept or (ranked.start, ranked.end) in self._matched_spans:
            return ranked.is_concept
        return ranked.given == DETECTED and not (self._detector_reads_context or self._is_linked(ranked))

    def _is_linked(self, ranked: Ranked) -> bool:
        return bool(len(ranked.scores) and ranked.scores.max() >= self._threshold)

    def _key(self, ranked: Ranked) -> str:
        """A correction may spell the name as the caller did, or as it was repaired."""
        start, end = self._clean.original(ranked.start, ranked.end)
        written = name_key(name_of(self._written, replace(ranked, start=start, end=end)))
        return written if written in self._active.names else name_key(name_of(self._text, ranked))


def _longest_first(span: tuple[int, int]) -> tuple[int, int]:
    return span[0], -span[1]


def _without(ranked: Ranked, blocked: list[int]) -> Ranked:
    is_blocked = np.isin(ranked.rows, blocked)
    if not is_blocked.any():
        return ranked
    # Renormalise over the other candidates and NIL.
    left = max(1 - float(ranked.scores[is_blocked].sum()), float(ranked.scores[~is_blocked].sum()), 1e-6)
    scores = ranked.scores[~is_blocked] / left
    return replace(ranked, rows=ranked.rows[~is_blocked], scores=scores, is_corrected=bool(is_blocked[0]))
