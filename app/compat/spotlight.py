"""DBpedia Spotlight's /annotate, /spot, /candidates and /disambiguate. Every JSON scalar is a string."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from anyascii import anyascii
from fastapi import APIRouter, Request, Response

from deixis._formats.iris import dbpedia_iri
from deixis._formats.nif import BASE, PREFIXES, NifDocument, Phrase, statements
from deixis._shared.languages import AUTO
from deixis._shared.offsets import Offsets
from deixis._shared.options import Options
from deixis._shared.result import Result
from deixis._shared.types import Alternative, Document, Entity, Mention
from deixis.app.bodies.offloading import offloaded
from deixis.app.bodies.replies import JSON, TURTLE, json_chunks
from deixis.app.compat.spotlight_query import (
    GIVEN_SPOTS,
    OTHER_SPOTTERS,
    SpotlightQuery,
    read_query,
    read_spots,
)
from deixis.app.compat.spotlight_types import read_types, type_names, types_of
from deixis.app.errors import LINKING_REFUSALS, Refusal, documented
from deixis.app.routes.gerbil import phrase_of
from deixis.app.service import Service, TheService

ACTIONS = ("annotate", "spot", "candidates", "disambiguate")
# The language of each path's prefix.
PREFIX_LANGUAGES = {"rest": AUTO, "en": "en", "de": "de", "fr": "fr", "es": "es"}
PATHS = [f"/{prefix}/{action}" for prefix in PREFIX_LANGUAGES for action in ACTIONS]


def _wants_turtle(request: Request) -> bool:
    for offer in (request.headers.get("accept") or "*/*").lower().split(","):
        if any(word in offer for word in ("turtle", "json", "/*")):
            return "turtle" in offer
    raise Refusal("unsupported", "Accept: this route answers in application/json or text/turtle.")


def _warn(reply: Response, warning: str) -> None:
    reply.headers.append("Warning", f'299 - "{anyascii(warning)}"')


def _route(action: str, language: str) -> Callable[[Request, Service], Awaitable[Response]]:
    async def answer(request: Request, service: TheService) -> Response:
        limits, form = service.settings.limits, await request.body()
        size = len(request.scope["query_string"]) + len(form)
        query = await offloaded(size, read_query, request.scope["query_string"], form, limits)
        document = Document(query.text)
        if action == "disambiguate" or query.spotter == GIVEN_SPOTS:
            document = await offloaded(size, read_spots, query, limits)
        kinds = read_types(query.types, bool(service.dispatcher.info()["types"]))
        writer = _Writer(action, query, kinds, service, cache(service.dispatcher.inlinks))
        options = Options(
            top_k=min(1, limits.top_k), threshold=query.confidence, offsets=query.offsets, language=language
        )
        write, media_type = (writer.turtle, TURTLE) if _wants_turtle(request) else (writer.json, JSON)
        reply = service.reply(media_type)

        def take(_: int, result: Result) -> None:
            reply.write(write(result))
            for warning in result.warnings:
                _warn(reply, warning)

        if query.spotter in OTHER_SPOTTERS:
            _warn(reply, f"spotter: {query.spotter} is not here, so Default was used")
        await service.link_all([document], options, take)
        return reply

    return answer


@dataclass(frozen=True)
class _Writer:
    action: str
    query: SpotlightQuery
    kinds: set[str]
    service: Service
    support: Callable[[Entity], int]

    def turtle(self, result: Result) -> Iterator[bytes]:
        kept = self._kept(result)
        # NIF counts code points.
        spans = Offsets(result.text, result.offsets).code_point_spans([(m.start, m.end) for m in kept])
        phrases = [
            Phrase(start, end)
            if self.action == "spot"
            else replace(phrase_of(m, "dbpedia"), start=start, end=end)
            for m, (start, end) in zip(kept, spans.tolist(), strict=True)
        ]
        yield PREFIXES
        yield from statements(NifDocument(f"{BASE}0#char=0,{len(result.text)}", result.text, phrases))

    def json(self, result: Result) -> Iterator[bytes]:
        query, kept = self.query, self._kept(result)
        reply: dict[str, Any] = {"@text": result.text}
        # Clients tell "nothing found" by the missing key.
        if self.action in ("spot", "candidates"):
            return json_chunks(
                {"annotation": reply | ({"surfaceForm": map(self._form, kept)} if kept else {})}
            )
        usual = self.service.dispatcher.info()["threshold"]
        reply["@confidence"] = str(usual if query.confidence is None else query.confidence)
        reply |= {
            "@support": str(query.support),
            "@types": query.types,
            "@sparql": "",
            "@policy": query.policy,
        }
        return json_chunks(reply | ({"Resources": map(self._resource, kept)} if kept else {}))

    def _kept(self, result: Result) -> list[Mention]:
        is_whitelist = self.query.policy == "whitelist"
        return [
            mention
            for mention in result.mentions
            if self.action == "spot"
            or (
                mention.entity
                and self.support(mention.entity) >= self.query.support
                and (not self.kinds or self.kinds.isdisjoint(types_of(mention)) != is_whitelist)
            )
        ]

    def _resource(self, mention: Mention) -> dict[str, str]:
        assert mention.entity
        return {
            "@URI": dbpedia_iri(mention.entity),
            "@support": str(self.support(mention.entity)),
            "@types": ",".join(type_names(mention)),
            "@surfaceForm": mention.text,
            "@offset": str(mention.start),
            "@similarityScore": str(mention.score),
            "@percentageOfSecondRank": _second_rank(mention),
        }

    def _form(self, mention: Mention) -> dict[str, Any]:
        form: dict[str, Any] = {"@name": mention.text, "@offset": str(mention.start)}
        if self.action == "candidates" and mention.entity:
            form["resource"] = {
                "@label": mention.entity.title,
                "@uri": mention.entity.id,
                "@support": str(self.support(mention.entity)),
                "@types": ", ".join(type_names(mention)),
                "@percentageOfSecondRank": _second_rank(mention),
                # One model weighs prior and context together, so there is only its one score.
                **dict.fromkeys(["@contextualScore", "@priorScore", "@finalScore"], str(mention.score)),
            }
        return form


def _second_rank(mention: Mention) -> str:
    second: Alternative | None = next(iter(mention.alternatives), None)
    return str(second.score / mention.score if second and mention.score else 0.0)


router = APIRouter(tags=["Drop-in routes"], responses=documented(*LINKING_REFUSALS))
SPOTS_EXAMPLE = (
    '<annotation text="Marie Curie moved."><surfaceForm name="Marie Curie" offset="0"/></annotation>'
)
for path in PATHS:
    _, prefix, action = path.split("/")
    route, schema = _route(action, PREFIX_LANGUAGES[prefix]), SpotlightQuery.model_json_schema()
    if action == "disambiguate":
        schema["properties"]["text"]["examples"] = [SPOTS_EXAMPLE]
    form = {"required": True, "content": {"application/x-www-form-urlencoded": {"schema": schema}}}
    router.add_api_route(path, route, methods=["GET"], include_in_schema=False)
    router.add_api_route(
        path,
        route,
        methods=["POST"],
        summary="As DBpedia Spotlight",
        openapi_extra={"requestBody": form},
    )
