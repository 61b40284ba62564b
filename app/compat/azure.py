"""Azure AI Language's synchronous entity linking."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Annotated, Any, Literal

import regex
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, StrictStr

from deixis._shared.languages import AUTO, known_code
from deixis._shared.options import Options
from deixis._shared.result import Result
from deixis._shared.types import Document, Entity, Mention
from deixis.app.bodies.json_bodies import JsonRoute
from deixis.app.bodies.replies import Reply, json_chunks
from deixis.app.errors import LINKING_REFUSALS, documented, error_body
from deixis.app.model_host import Outcome
from deixis.app.schemas import FEW_DOCUMENTS, Identifier
from deixis.app.service import Service, TheService

IndexType = Literal["TextElements_v8", "TextElement_v8", "UnicodeCodePoint", "Utf16CodeUnit"]
GRAPHEME = regex.compile(r"\X")
FLAG = regex.compile(r"\p{Regional_Indicator}{2}")
UNSUPPORTED_LANGUAGE = "UnsupportedLanguageCode"

router = APIRouter(tags=["Drop-in routes"], responses=documented(*LINKING_REFUSALS), route_class=JsonRoute)
EXAMPLE: dict[str, Any] = {"documents": [{"id": "1", "text": "Marie Curie moved to Paris."}]}


class AzureDocument(BaseModel):
    id: Identifier
    text: StrictStr
    language: str | None = None

    @property
    def code(self) -> str | None:
        return known_code(self.language or AUTO)


class AzureDocuments(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})
    documents: Annotated[list[AzureDocument], Field(fail_fast=True), FEW_DOCUMENTS]


class AzureParameters(BaseModel):
    stringIndexType: IndexType = "TextElements_v8"


class AzureTask(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"kind": "EntityLinking", "analysisInput": EXAMPLE}]}
    )
    kind: Literal["EntityLinking"]
    analysisInput: AzureDocuments
    parameters: AzureParameters = AzureParameters()


@router.post("/language/:analyze-text", summary="As Azure AI Language", response_model=dict[str, Any])
async def analyze_text(task: AzureTask, service: TheService) -> Response:
    reply = service.reply()
    reply.write([b'{"kind":"EntityLinkingResults","results":'])
    await _link(task.analysisInput.documents, task.parameters.stringIndexType, service, reply)
    reply.write([b"}"])
    return reply


@router.post(
    "/text/analytics/v3.1/entities/linking",
    summary="As Azure Text Analytics 3.1",
    response_model=dict[str, Any],
)
async def link_entities(
    body: AzureDocuments, service: TheService, stringIndexType: IndexType = "TextElements_v8"
) -> Response:
    reply = service.reply()
    await _link(body.documents, stringIndexType, service, reply)
    return reply


async def _link(documents: list[AzureDocument], unit: IndexType, service: Service, reply: Reply) -> None:
    errors: list[dict[str, Any]] = []
    languages = service.dispatcher.info()["languages"]

    def write(position: int, outcome: Outcome) -> None:
        document = documents[position]
        if fault := _fault(document, languages):
            errors.append(_error(document, *fault))
        elif not isinstance(outcome, Result):
            errors.append(_error(document, "InvalidDocument", error_body(outcome).message))
        else:
            linked = {
                "id": str(document.id),
                "entities": _entities(outcome, unit, service.dispatcher.is_custom),
                "warnings": [{"code": UNSUPPORTED_LANGUAGE, "message": text} for text in outcome.warnings],
            }
            reply.write([b"," * (position > len(errors)), *json_chunks(linked)])

    # A refused document is replaced by an empty one, so that it still counts towards the batch's limit.
    texts = (
        Document("") if _fault(document, languages) else Document(document.text, language=document.code)
        for document in documents
    )
    reply.write([b'{"documents":['])
    await service.link_each(
        texts, Options(offsets="utf16" if unit == "Utf16CodeUnit" else "codepoint"), write
    )
    model = service.linker.model
    reply.write([b'],"errors":', *json_chunks(errors), b',"modelVersion":', *json_chunks(model), b"}"])


def _error(document: AzureDocument, code: str, message: str) -> dict[str, Any]:
    error = {"code": "InvalidArgument", "message": message, "innererror": {"code": code, "message": message}}
    return {"id": str(document.id), "error": error}


def _fault(document: AzureDocument, languages: list[str]) -> tuple[str, str] | None:
    if document.code not in (AUTO, *languages):
        return UNSUPPORTED_LANGUAGE, f"language: this server reads only {', '.join(languages)}."
    return None if document.text else ("InvalidDocument", "text: is empty.")


def _entities(result: Result, unit: IndexType, is_custom: Callable[[Entity], bool]) -> list[dict[str, Any]]:
    borders = grapheme_starts(result.text) if unit.startswith("TextElement") else None
    groups: dict[Entity, list[dict[str, Any]]] = {}
    for mention in result.mentions:
        if mention.entity:
            groups.setdefault(mention.entity, []).append(_match(mention, borders))
    return [
        {
            "name": entity.title,
            "id": entity.id if is_custom(entity) else entity.title,
            "language": "en",
            "url": entity.url or "",
            "dataSource": "Custom" if is_custom(entity) else "Wikipedia",
            "matches": matches,
        }
        for entity, matches in groups.items()
    ]


def grapheme_starts(text: str) -> list[int]:
    # \X takes quadratic time on a run of flag emoji, so each becomes another grapheme of two code points.
    return [match.start() for match in GRAPHEME.finditer(FLAG.sub("#\u0301", text))]


def _match(mention: Mention, graphemes: list[int] | None) -> dict[str, Any]:
    start, end = mention.start, mention.end
    if graphemes is not None:
        start, end = bisect_right(graphemes, start) - 1, bisect_left(graphemes, end)
    return {"text": mention.text, "offset": start, "length": end - start, "confidenceScore": mention.score}
