"""Checks a caller's document and options, and turns the pipeline's rows into a result."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import get_args

import numpy as np

from deixis._arrays import Ints
from deixis._errors import InputError
from deixis._offsets import Offsets
from deixis._results import Alternative, Candidate, Document, Mention, OffsetUnit, Result, Retrieval, Span
from deixis.index.entities import NO_ENTITY, EntityTable
from deixis.model.detection import TYPES
from deixis.model.engine import Engine
from deixis.model.pipeline import Ranked
from deixis.model.reading import DETECTED
from deixis.model.scheduler import Job
from deixis.model.steps import Steps

NO_ROWS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Options:
    top_k: int = 0
    threshold: float | None = None
    retrieval: Retrieval = "hybrid"
    offsets: OffsetUnit = "codepoint"

    def __post_init__(self) -> None:
        if not isinstance(self.top_k, Integral) or self.top_k < 0:
            raise InputError(f"top_k: must be a whole number from 0, not {self.top_k!r}")
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(f"threshold: must be from 0 to 1, not {self.threshold!r}")
        for name, choices in (("retrieval", get_args(Retrieval)), ("offsets", get_args(OffsetUnit))):
            if getattr(self, name) not in choices:
                raise InputError(f"{name}: must be one of {', '.join(choices)}, not {getattr(self, name)!r}")


def make_job(engine: Engine, document: Document, options: Options) -> Job:
    """A job whose outcome is a `Result`. Bad input is refused here, before it can wait in a queue."""
    if not isinstance(document.text, str):
        raise InputError(f"text: must be a string, not {type(document.text).__name__}")
    offsets = Offsets(document.text, options.offsets)
    spans = [_as_span(span, i) for i, span in enumerate(document.spans or ())]
    ranges = (
        None
        if document.spans is None
        else offsets.code_point_spans([(span.start, span.end) for span in spans])
    )
    sets = _CandidateSets(document, spans)
    return Job(_link(engine, document.text, ranges, sets, options), len(document.text))


def _as_span(span: Span | tuple[int, int], number: int) -> Span:
    if isinstance(span, Sequence) and len(span) == 2:
        span = Span(*span)
    if not (isinstance(span, Span) and isinstance(span.start, Integral) and isinstance(span.end, Integral)):
        raise InputError(f"spans.{number}: must be a Span or a (start, end) pair of whole numbers")
    return span


def _is_candidate(item: object) -> bool:
    return isinstance(item, str | Integral) and not isinstance(item, bool)


class _CandidateSets:
    """The caller's lists, keyed by a span's index, by a mention's text, or by None for the whole document."""

    def __init__(self, document: Document, spans: list[Span]) -> None:
        self._lists: dict[int | str | None, Sequence[Candidate]] = {}
        self._is_by_text = isinstance(document.candidates, Mapping)
        if isinstance(document.candidates, Mapping):
            if not all(isinstance(name, str) for name in document.candidates):
                raise InputError("candidates: each key must be a mention's text")
            self._lists.update(document.candidates.items())
        elif document.candidates is not None:
            self._lists[None] = document.candidates
        self._lists.update(
            (i, span.candidates) for i, span in enumerate(spans) if span.candidates is not None
        )
        for listed in self._lists.values():
            if (
                isinstance(listed, str)
                or not isinstance(listed, Collection)
                or not all(map(_is_candidate, listed))
            ):
                raise InputError("candidates: each set must be a list of strings and whole numbers")
        self._rows: dict[int | str | None, Ints] = {}

    def resolve(self, entities: EntityTable) -> list[Candidate]:
        """Look the candidates up, and return those that are unknown."""
        flat = [candidate for listed in self._lists.values() for candidate in listed]
        rows = entities.resolve(flat)
        parts = np.split(rows, np.cumsum([len(listed) for listed in self._lists.values()], dtype=np.int64))
        self._rows = {
            key: np.unique(part[part != NO_ENTITY]) for key, part in zip(self._lists, parts, strict=False)
        }
        return list(dict.fromkeys(flat[i] for i in np.flatnonzero(rows == NO_ENTITY)))

    def allowed(self, name: str, span: int) -> Ints | None:
        if span != DETECTED and span in self._rows:
            return self._rows[span]
        return self._rows.get(name, NO_ROWS) if self._is_by_text else self._rows.get(None)


def _link(
    engine: Engine, text: str, spans: Ints | None, sets: _CandidateSets, options: Options
) -> Steps[Result]:
    entities = engine.pipeline.store.entities
    unknown = sets.resolve(entities)
    ranking = yield from engine.pipeline.link(text, spans, sets.allowed, options.retrieval)
    offsets = Offsets(text, options.offsets)
    threshold = engine.bundle.manifest.threshold if options.threshold is None else options.threshold

    def mention(ranked: Ranked) -> Mention:
        score = float(ranked.scores.max(initial=0))
        chosen = int(len(ranked.rows) > 0 and score >= threshold)
        shown = zip(ranked.rows[: chosen + options.top_k].tolist(), ranked.scores.tolist(), strict=False)
        best_first = [Alternative(entities.entity(row), probability) for row, probability in shown]
        return Mention(
            start=offsets.in_unit(ranked.start),
            end=offsets.in_unit(ranked.end),
            text=text[ranked.start : ranked.end],
            type=TYPES[ranked.type],
            score=score,
            entity=best_first[0].entity if chosen else None,
            alternatives=best_first[chosen:],
        )

    return Result(engine.bundle.model, list(map(mention, ranking)), unknown)
