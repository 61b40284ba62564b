"""POST /link and its two siblings."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from deixis._shared.result import Result
from deixis.app import schemas
from deixis.app.bodies.json_bodies import JsonRoute
from deixis.app.bodies.offloading import offloaded
from deixis.app.bodies.replies import json_chunks
from deixis.app.errors import LINKING_REFUSALS, documented, error_body
from deixis.app.model_host import Outcome
from deixis.app.service import Service, TheService

router = APIRouter(tags=["Linking"], responses=documented(*LINKING_REFUSALS), route_class=JsonRoute)


@router.post("/link", response_model=schemas.LinkReply)
async def link(body: schemas.LinkRequest, service: TheService) -> Response:
    """Find the names in a text and link them, or link exactly the given spans."""
    return await _link_one(body, schemas.LinkReply, service)


@router.post("/link/candidates", response_model=schemas.CandidatesReply)
async def link_to_candidates(body: schemas.CandidatesRequest, service: TheService) -> Response:
    """Link as /link does, but never to an entity outside the candidates."""
    return await _link_one(body, schemas.CandidatesReply, service)


@router.post("/link/batch", response_model=schemas.BatchReply)
async def link_batch(body: schemas.BatchRequest, service: TheService) -> Response:
    """Link several documents. One that fails has an error in place of its mentions."""
    reply = service.reply()

    def write(position: int, outcome: Outcome) -> None:
        document = body.documents[position]
        result: dict[str, Any] = {"id": position if document.id is None else document.id}
        if isinstance(outcome, Result):
            result |= _fields(
                outcome, schemas.FilteredResult if document.is_filtered else schemas.LinkedDocument
            )
        else:
            result["error"] = error_body(outcome)
        reply.write([b"," * bool(position)])
        reply.write(json_chunks(result))

    reply.write([b'{"model":', *json_chunks(service.linker.model), b',"results":['])
    await service.link_each((document.document() for document in body.documents), body.options(), write)
    reply.write([b"]}"])
    return reply


async def _link_one(
    body: schemas.LinkRequest | schemas.CandidatesRequest, shape: type[schemas.LinkReply], service: Service
) -> Response:
    return await service.link(
        await offloaded(service.request_bytes, body.document),
        body.options(),
        lambda result: json_chunks(_fields(result, shape)),
    )


def _fields(result: Result, shape: type[BaseModel]) -> dict[str, Any]:
    """Taken straight from the result: validating it again would double a large reply's cost."""
    values = {name: getattr(result, name) for name in shape.model_fields if name != "id"}
    values["warnings"] = result.warnings or None
    return {name: value for name, value in values.items() if value is not None}
