"""Lets a POST in: bounds its body and the queue, and drops it when its caller goes."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deixis._errors import DeixisError, TooLargeError
from deixis.app.errors import Refusal, error_response
from deixis.app.metrics import Metrics
from deixis.app.settings import Limits


class Admission:
    def __init__(self, app: ASGIApp, limits: Limits, metrics: Metrics) -> None:
        self._app, self._limits = app, limits
        self._requests = self._bytes = 0
        metrics.queue_depth.set_function(lambda: self._requests)
        metrics.queue_bytes.set_function(lambda: self._bytes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            await self._app(scope, receive, send)
            return
        try:
            body = await self._read(Request(scope, receive))
            with self._place_in_queue(len(body)):
                await self._answer_unless_gone(_as_json(scope), body, receive, send)
        except DeixisError as error:
            await error_response(error)(scope, receive, send)
        except ClientDisconnect:
            return

    async def _read(self, request: Request) -> bytes:
        too_large = f"body: is over the limit of {self._limits.body_bytes} bytes"
        if int(request.headers.get("content-length", 0)) > self._limits.body_bytes:
            raise TooLargeError(too_large)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._limits.body_bytes:
                raise TooLargeError(too_large)
        return bytes(body)

    @contextmanager
    def _place_in_queue(self, size: int) -> Iterator[None]:
        limits = self._limits
        if self._requests >= limits.queue_requests:
            raise Refusal(
                "overloaded", f"The queue is at its limit of {limits.queue_requests} requests. Retry."
            )
        # An empty queue takes any body, or a large one could never get in.
        if self._requests and self._bytes + size > limits.queue_bytes:
            raise Refusal(
                "overloaded", f"The queue would pass its limit of {limits.queue_bytes} bytes. Retry."
            )
        self._requests += 1
        self._bytes += size
        try:
            yield
        finally:
            self._requests -= 1
            self._bytes -= size

    async def _answer_unless_gone(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        is_answering = False

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        async def answer(message: Message) -> None:
            nonlocal is_answering
            is_answering = True
            await send(message)

        work = asyncio.ensure_future(self._app(scope, replay, answer))
        # Once the body is read, the only message left is a disconnect.
        gone = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
            if work.done() or is_answering:
                await work
        finally:
            work.cancel()
            gone.cancel()


def _as_json(scope: Scope) -> Scope:
    """Ignore the stated type, which `curl -d` gets wrong. The Turtle routes read the bytes themselves."""
    others = [header for header in scope["headers"] if header[0] != b"content-type"]
    scope["headers"] = [*others, (b"content-type", b"application/json")]
    return scope
