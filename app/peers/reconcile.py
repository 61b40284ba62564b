"""The Reconciliation Service API 0.2, which OpenRefine speaks."""

from html import escape
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

import deixis
from deixis._shared.options import Options
from deixis._shared.result import Result
from deixis._shared.types import Entity
from deixis.app.bodies.forms import read_fields
from deixis.app.bodies.offloading import offloaded
from deixis.app.errors import LINKING_REFUSALS, Refusal, documented
from deixis.app.peers.reconcile_query import ANY_TYPE, as_type, described, read_batch
from deixis.app.routes.entities import get_entity
from deixis.app.service import Service, TheService
from deixis.index.entities import WIKIPEDIA

PATH = "/reconcile"
BATCH = 50
# Enough that a type limit finds a name's rarer bearers.
CANDIDATES = 50
SUGGESTIONS = 10
DEFAULT_TYPES = ("Person", "Organization", "Place", "CreativeWork")
CONTEXT = {"id": "context", "name": "context", "description": "Any text that tells namesakes apart"}
PREVIEW_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Referrer-Policy": "no-referrer",
}
PREVIEW = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<body style="font: 13px/1.4 system-ui, sans-serif; margin: 8px; overflow-wrap: anywhere">
<strong>{heading}</strong><div style="color: #555">{facts}</div><div>{description}</div></body></html>"""
QUERIES = {"type": "string", "examples": ['{"q0": {"query": "Mercury", "type": "Place"}}']}
FORM = {"schema": {"type": "object", "required": ["queries"], "properties": {"queries": QUERIES}}}

Prefix = Annotated[str, Query(max_length=255)]
Cursor = Annotated[int, Query(ge=0, le=1000, description="How many to skip.")]
Id = Annotated[str, Query(max_length=1000, examples=["Marie_Curie"])]
router = APIRouter(prefix=PATH, tags=["OpenRefine"], responses=documented(*LINKING_REFUSALS))


@router.get("", openapi_extra={"parameters": [{"name": "queries", "in": "query", "schema": QUERIES}]})
async def manifest_or_queries(request: Request, service: TheService) -> Response:
    """The service's manifest or, with `queries`, their candidates."""
    fields = read_fields(request.scope["query_string"], b"", "queries")
    if "queries" in fields:
        return await _answer(fields["queries"], service)
    return JSONResponse(_manifest(request, service))


@router.post("", openapi_extra={"requestBody": {"content": {"application/x-www-form-urlencoded": FORM}}})
async def reconcile(request: Request, service: TheService) -> Response:
    """Each query's candidates, best first. Its `properties` serve as the name's context."""
    form = await request.body()
    fields = await offloaded(len(form), read_fields, request.scope["query_string"], form, "queries")
    if "queries" not in fields:
        raise Refusal("invalid_request", "queries: is required, as a form's field that holds JSON")
    return await _answer(fields["queries"], service)


async def _answer(queries: str, service: Service) -> Response:
    batch = await offloaded(len(queries), read_batch, queries, _batch_size(service))
    service.jobs.check(Options(types=set().union(*(query.types for query in batch.values())) or None))
    listed, results = list(batch.items()), {}

    def take(position: int, result: Result) -> None:
        key, query = listed[position]
        identified = service.linker.entity(query.query) if query.is_identifier else None
        results[key] = {"result": query.candidates(result.mentions, identified)}

    options = Options(top_k=min(CANDIDATES, service.settings.limits.top_k), threshold=0)
    await service.link_all((query.document() for _, query in listed), options, take)
    return JSONResponse(results)


def _batch_size(service: Service) -> int:
    return min(BATCH, service.settings.limits.batch_documents)


def _manifest(request: Request, service: Service) -> dict[str, Any]:
    """A client has only these addresses, so they carry the key on that it came with."""
    root = str(request.base_url).rstrip("/") + PATH
    key = urlencode([pair for pair in request.query_params.multi_items() if pair[0] == "key"])
    of_entity = "?id={{id}}" + (key and f"&{key}")
    types = [name for name in DEFAULT_TYPES if name in service.jobs.info()["types"]]
    return {
        "versions": ["0.2"],
        "name": "Deixis: English Wikipedia",
        "identifierSpace": WIKIPEDIA,
        "schemaSpace": f"https://schema.org/{ANY_TYPE}",
        "serviceVersion": deixis.__version__,
        "batchSize": _batch_size(service),
        "defaultTypes": list(map(as_type, [ANY_TYPE, *types])),
        "view": {"url": f"{root}/view{of_entity}"},
        "preview": {"url": f"{root}/preview{of_entity}", "width": 380, "height": 110},
        "suggest": {
            kind: {"service_url": root, "service_path": f"/suggest/{kind}" + (key and f"?{key}")}
            for kind in ("entity", "type", "property")
        },
    }


@router.get("/suggest/entity")
def suggest_entities(service: TheService, prefix: Prefix = "", cursor: Cursor = 0) -> dict[str, Any]:
    """Completes a name."""
    found = service.linker.find_entities(prefix, limit=cursor + SUGGESTIONS) if prefix.strip() else []
    return {"result": [described(entity, "notable") for entity in found[cursor:]]}


@router.get("/suggest/type")
def suggest_types(service: TheService, prefix: Prefix = "", cursor: Cursor = 0) -> dict[str, Any]:
    """The types whose name holds this, those that start with it first."""
    typed = "".join(prefix.lower().split())
    names = [name for name in service.jobs.info()["types"] if typed in name.lower()]
    names.sort(key=lambda name: not name.lower().startswith(typed))
    return {"result": list(map(as_type, names[cursor:]))}


@router.get("/suggest/property")
def suggest_properties(prefix: Prefix = "", cursor: Cursor = 0) -> dict[str, Any]:
    """There is one property, whatever is typed: every column is context."""
    return {"result": [CONTEXT][cursor:]}


@router.get("/preview", response_class=Response, responses=documented(404, success="text/html"))
def preview(id: Id, service: TheService) -> Response:
    """A small page about an entity."""
    entity = get_entity(id, service)
    title, url = escape(entity.title), _web_address(entity)
    page = PREVIEW.format(
        title=title,
        heading=f'<a href="{escape(url)}" target="_blank">{title}</a>' if url else title,
        facts=escape(" · ".join(filter(None, [*entity.types, entity.wikidata_id]))),
        description=escape(entity.description or ""),
    )
    return HTMLResponse(page, headers=PREVIEW_HEADERS)


@router.get("/view", include_in_schema=False)
def view(id: Id, service: TheService) -> Response:
    url = _web_address(get_entity(id, service))
    return RedirectResponse(url, headers=PREVIEW_HEADERS) if url else preview(id, service)


def _web_address(entity: Entity) -> str | None:
    return entity.url if entity.url and entity.url.lower().startswith(("http://", "https://")) else None
