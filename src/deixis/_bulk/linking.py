"""Links a stream of documents in order, with a bounded number pending."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

from deixis._bulk.inputs import Item
from deixis._shared.errors import DeviceError, InputError
from deixis._shared.options import Options
from deixis._shared.result import Result
from deixis._shared.types import Document, Mention, SalientEntity, UnlinkedName

if TYPE_CHECKING:
    from deixis._linker import Linker

MOST_PENDING_DOCUMENTS = 256
MOST_PENDING_CHARACTERS = 1_000_000
# Documents that tell whether the model still works. One fills a window, and the other forces a search.
PROBES = (Document("Marie Curie moved to Paris. " * 60), Document("Paris", [(0, 5)]))


@dataclass(frozen=True, slots=True)
class LinkedItem:
    item: Item
    mentions: list[Mention]
    # (code, message)
    error: tuple[str, str] | None = None
    entities: list[SalientEntity] | None = None
    unlinked: list[UnlinkedName] | None = None
    language: str | None = None
    warnings: Sequence[str] = ()


def link_stream(linker: "Linker", items: Iterable[Item], options: Options) -> Iterator[LinkedItem]:
    from deixis._linker import dispatcher_of

    dispatcher = dispatcher_of(linker)
    dispatcher.check(options)
    waiting: deque[tuple[Item, Future[Result]]] = deque()
    characters = 0

    def start(document: Document) -> Future[Result]:
        try:
            dispatcher.submit([job := dispatcher.job(document, options)])
        except Exception as error:
            return _failed(error)
        return job.future

    try:
        for item in items:
            waiting.append((item, _failed(InputError(item.fault)) if item.fault else start(item.document)))
            characters += item.characters
            while len(waiting) > MOST_PENDING_DOCUMENTS or characters > MOST_PENDING_CHARACTERS:
                characters -= waiting[0][0].characters
                yield _finished(*waiting.popleft(), start)
        while waiting:
            yield _finished(*waiting.popleft(), start)
    finally:
        for _, unwanted in waiting:
            unwanted.cancel()


def failure(item: Item, error: BaseException) -> LinkedItem:
    if isinstance(error, InputError):
        return LinkedItem(item, [], ("invalid_request", item.fault or f"Document {item.id!r}: {error}"))
    return LinkedItem(item, [], ("internal_error", f"Document {item.id!r}: linking failed with {error!r}"))


def _failed(error: Exception) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_exception(error)
    return future


def _finished(item: Item, future: Future[Result], start: Callable[[Document], Future[Result]]) -> LinkedItem:
    """A document is to blame if it fails twice while others pass. A failed device stops the job instead."""
    if future.exception() and not isinstance(future.exception(), InputError):
        future = start(item.document)
        if future.exception() and (fault := next(filter(None, (start(p).exception() for p in PROBES)), None)):
            raise DeviceError(
                f"The model fails on any text, with {fault!r}. With --out, the same command carries on."
            ) from fault
    if error := future.exception():
        return failure(item, error)
    result = future.result()
    return LinkedItem(
        item, result.mentions, None, result.entities, result.unlinked, result.language, result.warnings
    )
