"""Turns ranked candidates into the mentions that a caller sees."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from deixis._shared.offsets import Offsets
from deixis._shared.result import Result
from deixis._shared.types import Alternative, Entity, Mention
from deixis.index.entity_types import COARSE, ENTITY_TYPES, MENTION_TYPES
from deixis.index.store import Entities, Store
from deixis.model.detection.mentions import Mentions
from deixis.model.linking.calibration import Ranked
from deixis.model.linking.salience import summary
from deixis.model.request import Request
from deixis.model.text.cleaning import CleanText


def linked_mentions(
    request: Request,
    clean: CleanText,
    found: Mentions,
    ranking: list[Ranked],
    entities: Entities,
    model_threshold: float,
) -> Iterator[Mention]:
    options, top_k = request.options, request.options.top_k
    threshold = model_threshold if options.threshold is None else options.threshold
    for ranked in ranking:
        start, end = request.place(clean, ranked.start, ranked.end, ranked.given)
        rows, scores = ranked.rows[: 1 + top_k].tolist(), ranked.scores[: 1 + top_k].tolist()
        chosen = int(bool(rows) and scores[0] >= threshold)
        if ranked.is_concept and not chosen:
            continue
        shown = zip(rows[: chosen + top_k], scores, strict=False)
        best_first = [Alternative(entities.entity(row), score) for row, score in shown]
        entity = best_first[0].entity if chosen else None
        kind, origin = found.labels.get((ranked.start, ranked.end), (_type(ranked, entity), options.detector))
        origin = "correction" if ranked.is_corrected else None if request.has_spans else origin
        yield Mention(
            start=start,
            end=end,
            text=request.text[start:end],
            type=kind,
            score=scores[0] if scores else 0.0,
            entity=entity,
            alternatives=best_first[chosen:],
            found_by=origin if options.explain else None,
        )


def _type(ranked: Ranked, entity: Entity | None) -> str:
    if ranked.is_concept:
        return "CONCEPT"
    return MENTION_TYPES[
        COARSE[ENTITY_TYPES.index(entity.types[0])] if entity and entity.types else ranked.type
    ]


def as_result(
    model: str, request: Request, mentions: list[Mention], unknown: list[str | int], store: Store
) -> Result:
    """The types are filtered last, so that a salience is of the whole document."""
    options = request.options
    entities = summary(mentions, store) if options.summary else None
    if options.types:
        kept = [i for i, item in enumerate(mentions) if _passes(item, options.types)]
        places, mentions = {old: new for new, old in enumerate(kept)}, [mentions[i] for i in kept]
        entities = entities and [
            replace(item, mentions=[places[old] for old in item.mentions])
            for item in entities
            if item.mentions[0] in places
        ]
    return Result(
        model, _in_callers_unit(request, mentions), unknown, request.text, options.offsets, entities
    )


def _passes(mention: Mention, types: Collection[str]) -> bool:
    return mention.entity is not None and any(name in types for name in mention.entity.types)


def _in_callers_unit(request: Request, mentions: list[Mention]) -> list[Mention]:
    if request.options.offsets == "codepoint":
        return mentions
    in_unit = Offsets(request.text, request.options.offsets).in_unit
    return [replace(item, start=in_unit(item.start), end=in_unit(item.end)) for item in mentions]
