"""The clients' calls as generators of HTTP requests, so that the sync and the async client share them."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError, to_json

from deixis._shared.errors import InputError, ServiceError
from deixis._shared.languages import ENGLISH
from deixis._shared.options import LinkOptions, Options
from deixis._shared.result import Result
from deixis._shared.types import Document, Entity, Mention, SalientEntity, Span, UnlinkedName

DOCUMENTS_PER_REQUEST = 64
BYTES_PER_REQUEST = 1_000_000
RETRIED_STATUSES = (429, 502, 503, 504)
REFUSED_INPUT = ("invalid_json", "invalid_request", "too_large")
FIRST_WAIT_SECONDS = 0.5
MENTIONS, ENTITY = TypeAdapter(list[Mention]), TypeAdapter(Entity)
SUMMARY: TypeAdapter[tuple[list[SalientEntity] | None, list[UnlinkedName] | None]] = TypeAdapter(
    tuple[list[SalientEntity] | None, list[UnlinkedName] | None]
)


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: str
    content: bytes | None = None
    params: dict[str, Any] = field(default_factory=dict)


T = TypeVar("T")
# Yields a request, to be answered with its response or its error, or else the seconds to sleep.
Call = Generator[HttpRequest | float, Any, T]


@dataclass(frozen=True)
class Calls:
    retries: int

    def link_many(self, texts: Iterable[str | Document], options: LinkOptions) -> Call[list[Result]]:
        if isinstance(texts, str):
            raise InputError("texts: must be a list of texts. Use `link` for one.")
        unit, results = Options(**options).offsets, []
        fields = to_json(options | {"documents": []}).removesuffix(b"]}")
        for batch in _batches(text if isinstance(text, Document) else Document(text) for text in texts):
            reply = yield from self._ask(
                HttpRequest("POST", "link/batch", fields + b",".join(b for _, b in batch) + b"]}")
            )
            for (document, _), linked in zip(batch, reply["results"], strict=True):
                if "error" in linked:
                    raise _error(linked["error"], 500)
                mentions = MENTIONS.validate_python(linked["mentions"])
                unknown = linked.get("unknown_candidates", [])
                summary = SUMMARY.validate_python((linked.get("entities"), linked.get("unlinked")))
                language = linked.get("language", ENGLISH), linked.get("warnings", [])
                results.append(
                    Result(reply["model"], mentions, unknown, document.text, unit, *summary, *language)
                )
        return results

    def entity(self, reference: str | int) -> Call[Entity | None]:
        name = reference if isinstance(reference, str) else f"https://en.wikipedia.org/?curid={reference}"
        # Unescaped, ".." would lead out of the route.
        path = quote(name, safe="", errors="replace").replace(".", "%2E")
        try:
            return ENTITY.validate_python((yield from self._ask(HttpRequest("GET", f"entities/{path}"))))
        except ServiceError as error:
            if error.code == "not_found" and str(error).startswith("id:"):
                return None
            raise

    def find_entities(self, name: str, limit: int) -> Call[list[Entity]]:
        reply = yield from self._ask(HttpRequest("GET", "entities", params={"q": name, "limit": limit}))
        return list(map(ENTITY.validate_python, reply["entities"]))

    def info(self) -> Call[dict[str, Any]]:
        info: dict[str, Any] = yield from self._ask(HttpRequest("GET", "info"))
        return info

    def _ask(self, request: HttpRequest) -> Call[Any]:
        """Every call only reads, so any may be sent again."""
        for attempt in range(self.retries + 1):
            reply: httpx.Response | httpx.TransportError = yield request
            if attempt == self.retries or not _is_transient(reply):
                break
            yield _seconds_to_wait(reply, attempt)
        if not isinstance(reply, httpx.Response):
            raise ServiceError(f"No answer from {reply.request.url.netloc.decode()}: {reply!r}") from reply
        try:
            content = reply.json()
            if reply.is_success:
                return content
            error = _error(content["error"], reply.status_code)
        except (ValueError, KeyError, TypeError):
            error = ServiceError(
                f"Status {reply.status_code}, and not from Deixis: {reply.text[:200]}", reply.status_code
            )
        raise error


def _is_transient(reply: httpx.Response | httpx.TransportError) -> bool:
    """A call that timed out is not repeated: it would only take as long again."""
    if isinstance(reply, httpx.Response):
        return reply.status_code in RETRIED_STATUSES
    return isinstance(reply, httpx.NetworkError | httpx.RemoteProtocolError)


def _seconds_to_wait(reply: httpx.Response | httpx.TransportError, attempt: int) -> float:
    asked = reply.headers.get("retry-after", "") if isinstance(reply, httpx.Response) else ""
    try:
        return (
            float(asked)
            if asked.isdigit()
            else max(0.0, (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds())
        )
    except (ValueError, TypeError):
        return FIRST_WAIT_SECONDS * 2.0**attempt


def _error(error: dict[str, str], status: int) -> InputError | ServiceError:
    code, message = error["code"], error["message"]
    return InputError(message) if code in REFUSED_INPUT else ServiceError(message, status, code)


def _batches(documents: Iterable[Document]) -> Iterator[list[tuple[Document, bytes]]]:
    batch: list[tuple[Document, bytes]] = []
    for document in documents:
        body = _as_json(document)
        if len(batch) == DOCUMENTS_PER_REQUEST or (
            batch and sum(len(b) for _, b in batch) + len(body) > BYTES_PER_REQUEST
        ):
            yield batch
            batch = []
        batch.append((document, body))
    if batch:
        yield batch


def _as_json(document: Document) -> bytes:
    spans = document.spans and [
        Span(*span) if isinstance(span, Sequence) else span for span in document.spans
    ]
    fields = {"text": document.text, "spans": spans, "candidates": document.candidates}
    # Left out if they are not given, since an older server refuses them.
    newer = {
        name: value for name in ("context", "language") if (value := getattr(document, name)) is not None
    }
    try:
        return to_json(fields | newer, fallback=int)
    except (PydanticSerializationError, TypeError) as error:
        raise InputError(f"The document cannot be sent as JSON: {error}") from error
