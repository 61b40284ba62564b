"""CORS: which web pages may call the service from another origin."""

from collections.abc import Sequence
from functools import partial

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from deixis.app.compat import reconcile

# OpenRefine's page is served from localhost, so the reconciliation routes always allow that origin.
LOCALHOST = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"


class Origins:
    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        allowing = partial(
            CORSMiddleware,
            app,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "Warning", "X-Request-ID"],
        )
        self._usual = allowing() if origins else app
        self._reconciling = allowing(allow_origin_regex=LOCALHOST)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_reconciling = f"{scope.get('path')}/".startswith(f"{reconcile.PATH}/")
        await (self._reconciling if is_reconciling else self._usual)(scope, receive, send)
