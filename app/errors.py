"""Turns every refusal into one shape, with its status chosen in one place."""

import math
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from deixis._shared.errors import DeixisError, InputError, TooLargeError, TurtleError

Code = Literal[
    "invalid_json",
    "invalid_turtle",
    "unsupported",
    "unauthorized",
    "not_found",
    "method_not_allowed",
    "timeout",
    "too_large",
    "invalid_request",
    "overloaded",
    "internal_error",
    "not_ready",
]
STATUSES: dict[Code, int] = {
    "invalid_json": 400,
    "invalid_turtle": 400,
    "unsupported": 400,
    "unauthorized": 401,
    "not_found": 404,
    "method_not_allowed": 405,
    "timeout": 408,
    "too_large": 413,
    "invalid_request": 422,
    "overloaded": 429,
    "internal_error": 500,
    "not_ready": 503,
}
HEADERS: dict[Code, dict[str, str]] = {
    "unauthorized": {"WWW-Authenticate": "Bearer"},
    "timeout": {"Connection": "close"},
    "not_ready": {"Retry-After": "5"},
}
INPUT_CODES: dict[type[Exception], Code] = {TooLargeError: "too_large", TurtleError: "invalid_turtle"}
LINKING_REFUSALS = (400, 401, 408, 413, 422, 429, 503)
# Room for the list of all types.
LONGEST_MESSAGE = 900


class Refusal(DeixisError):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code, self.headers = code, HEADERS.get(code)


class Overloaded(Refusal):
    def __init__(self, cause: str, retry_seconds: float) -> None:
        seconds = max(1, math.ceil(retry_seconds))
        super().__init__("overloaded", f"{cause} Retry in {seconds} s.")
        self.headers = {"Retry-After": str(seconds)}


class Error(BaseModel):
    code: Code
    message: str


class ErrorReply(BaseModel):
    error: Error


def error_body(error: BaseException) -> Error:
    code: Code
    if isinstance(error, Refusal):
        code = error.code
    elif isinstance(error, InputError):
        code = INPUT_CODES.get(type(error), "invalid_request")
    else:
        return Error(code="internal_error", message="Linking failed. The server's log has the request id.")
    # A message can quote a field's name, and that can be any string.
    return Error(code=code, message=str(error)[:LONGEST_MESSAGE].encode(errors="backslashreplace").decode())


def error_response(error: BaseException, headers: Mapping[str, str] | None = None) -> JSONResponse:
    reply = ErrorReply(error=error_body(error))
    headers = headers or (error.headers if isinstance(error, Refusal) else None)
    return JSONResponse(reply.model_dump(), STATUSES[reply.error.code], headers)


def documented(*statuses: int, success: str | None = None) -> dict[int | str, dict[str, Any]]:
    """FastAPI gives refusals the media type of the route's response class.

    So a route that does not answer in JSON has the plain `Response` class, and names its type as `success`.
    """
    replies: dict[int | str, dict[str, Any]] = {
        status: {"model": ErrorReply, "description": HTTPStatus(status).phrase} for status in statuses
    }
    if success:
        replies[200] = {"content": {success: {"schema": {"type": "string"}}}}
    return replies


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(DeixisError)
    async def refused(request: Request, error: DeixisError) -> JSONResponse:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        problem = error.errors()[0]
        where, *path = problem["loc"]
        return error_response(explained(problem | {"loc": path}, where))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 405:
            message = f"This route does not take {request.method}. /docs says what it takes."
            return error_response(Refusal("method_not_allowed", message), error.headers)
        if error.status_code == 404:
            return error_response(Refusal("not_found", "There is no such route. /docs lists them."))
        return error_response(Refusal("unsupported", error.detail))


def explained(problem: Mapping[str, Any], where: str = "body") -> Refusal:
    """One of pydantic's errors, in the words of the API."""
    path = problem["loc"]
    # The tags of a union's members are no part of a field's name.
    field = ".".join(str(part)[:60] for part in path if not str(part).startswith("<")) or where
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        message = "is not a known field"
        if path[-1] == "candidates":
            message += " here. POST /link/candidates takes it"
    elif problem["type"] in ("model_attributes_type", "model_type", "dataclass_type"):
        message = "must be a JSON object"
    return Refusal("invalid_request", f"{field}: {message}")
