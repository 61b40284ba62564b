"""Checks a caller's document, so that bad input is refused before it can wait in a queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral

from deixis._shared.arrays import Ints
from deixis._shared.errors import InputError
from deixis._shared.languages import AUTO, language_code
from deixis._shared.offsets import Offsets
from deixis._shared.options import Options
from deixis._shared.types import Document, Span
from deixis.model.detection.mentions import DETECTED, Mentions
from deixis.model.engine import Engine
from deixis.model.linking.candidate_sets import CandidateSets
from deixis.model.text.cleaning import CleanText
from deixis.model.text.context import context_excerpts
from deixis.model.text.language import detect_language


@dataclass(frozen=True)
class Request:
    # What the model reads: excerpts of the context, and from `start` on the caller's text.
    text: str
    start: int
    # The whole context.
    context: str
    # In code points. `has_spans` tells an empty list of spans from a request to detect them.
    spans: Ints
    has_spans: bool
    candidates: CandidateSets
    options: Options
    # A code, or AUTO.
    given_language: str

    @cached_property
    def language(self) -> str:
        """Detected at its first use, which is in a worker thread and not in the server's event loop."""
        is_given = self.given_language != AUTO
        return self.given_language if is_given else detect_language(self.callers_text, self.context)

    @property
    def callers_text(self) -> str:
        return self.text[self.start :]

    def place(self, clean: CleanText, start: int, end: int, given: int) -> tuple[int, int]:
        """Where a mention of the clean text stands in `text`."""
        return clean.original(start, end) if given == DETECTED else tuple(self.spans[given].tolist())


def checked_request(engine: Engine, document: Document, options: Options) -> Request:
    if not isinstance(document.text, str):
        raise InputError(f"text: must be a string, not {type(document.text).__name__}")
    if not isinstance(document.context, str | None):
        raise InputError(f"context: must be a string, not {type(document.context).__name__}")
    for name in ("expressions", "concepts"):
        if getattr(options, name) and document.spans is not None:
            raise InputError(f"{name}: cannot be added to given spans, which get exactly one result each")
    options = engine.resolve_options(options)
    offsets = Offsets(document.text, options.offsets)
    spans = [_as_span(span, i) for i, span in enumerate(document.spans or ())]
    ranges = offsets.code_point_spans([(span.start, span.end) for span in spans])
    sets = CandidateSets(document, spans)
    engine.check_custom(sets.custom_entities)
    context = document.context or ""
    lead = context_excerpts(context, document.text)
    has_spans = document.spans is not None
    language = language_code(options.language if document.language is None else document.language)
    text = lead + document.text
    return Request(text, len(lead), context, ranges + len(lead), has_spans, sets, options, language)


def allowed_entities(request: Request, clean: CleanText, mentions: Mentions) -> list[Ints | None]:
    """For each mention, the sorted rows that it may link to, or None for all. Context is not limited."""
    columns = (mentions.starts, mentions.ends, mentions.given)
    return list(map(partial(allowed_at, request, clean), *(column.tolist() for column in columns)))


def allowed_at(request: Request, clean: CleanText, start: int, end: int, given: int) -> Ints | None:
    low, high = request.place(clean, start, end, given)
    is_context = low < request.start or (request.has_spans and given == DETECTED)
    return None if is_context else request.candidates.allowed(request.text[low:high], given)


def _as_span(span: Span | tuple[int, int], number: int) -> Span:
    if isinstance(span, Sequence) and len(span) == 2:
        span = Span(*span)
    if not (isinstance(span, Span) and isinstance(span.start, Integral) and isinstance(span.end, Integral)):
        raise InputError(f"spans.{number}: must be a Span or a (start, end) pair of whole numbers")
    return span
