"""Turns ranked candidates into the mentions that a caller sees."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from deixis._shared.offsets import Offsets
from deixis._shared.result import Result
from deixis._shared.types import Alternative, Entity, Mention
from deixis.index.entity_types import COARSE, ENTITY_TYPES, MENTION_TYPES
from deixis.index.store import Store
from deixis.model.detection.mentions import Mentions
from deixis.model.linking.calibration import Ranked
from deixis.model.linking.clusters import NOT_NAMES, Name, cluster_type, find_clusters
from deixis.model.linking.salience import summary
from deixis.model.linking.suggested_types import SuggestedTypes
from deixis.model.request import Request
from deixis.model.text.cleaning import CleanText


def linked_mentions(
    request: Request,
    clean: CleanText,
    found: Mentions,
    ranking: list[Ranked],
    store: Store,
    model_threshold: float,
) -> Iterator[Mention]:
    """Each with its best candidate as its entity, if that reaches the threshold."""
    options, top_k = request.options, request.options.top_k
    threshold = model_threshold if options.threshold is None else options.threshold
    entities = SuggestedTypes(found, ranking, store)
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


def with_clusters(request: Request, mentions: list[Mention]) -> list[Mention]:
    """The mentions of the caller's text. Each name has its cluster and, if it is unlinked, that one's type.

    The context's names take part in the clustering, and are then dropped.
    """
    names = {i: Name.of(item) for i, item in enumerate(mentions) if item.type not in NOT_NAMES}
    cluster_of = dict(zip(names, find_clusters(list(names.values()), request.text), strict=True))
    members: dict[int, list[Name]] = {}
    for i, cluster in cluster_of.items():
        members.setdefault(cluster, []).append(names[i])
    types = {cluster: cluster_type(some) for cluster, some in members.items()}
    numbers: dict[int, int] = {}
    return [
        replace(
            item,
            start=item.start - request.start,
            end=item.end - request.start,
            type=types[cluster_of[i]] if i in names and not item.entity else item.type,
            cluster=numbers.setdefault(cluster_of[i], len(numbers)) if i in names else None,
        )
        for i, item in enumerate(mentions)
        if item.start >= request.start
    ]


def as_result(
    model: str,
    request: Request,
    mentions: list[Mention],
    unknown: list[str | int],
    store: Store,
    warnings: list[str],
) -> Result:
    """The types are filtered last, so that saliences and clusters are those of the whole document."""
    options, text = request.options, request.callers_text
    entities, unlinked = summary(mentions, store) if options.summary else (None, None)
    if options.types:
        kept = [i for i, item in enumerate(mentions) if _passes(item, options.types)]
        indices, mentions = {old: new for new, old in enumerate(kept)}, [mentions[i] for i in kept]
        entities = entities and [
            replace(item, mentions=[indices[old] for old in item.mentions])
            for item in entities
            if item.mentions[0] in indices
        ]
        unlinked = unlinked and []
    mentions = _in_callers_unit(request, mentions)
    return Result(
        model, mentions, unknown, text, options.offsets, entities, unlinked, request.language, warnings
    )


def _passes(mention: Mention, types: Collection[str]) -> bool:
    return mention.entity is not None and any(name in types for name in mention.entity.types)


def _in_callers_unit(request: Request, mentions: list[Mention]) -> list[Mention]:
    if request.options.offsets == "codepoint":
        return mentions
    in_unit = Offsets(request.callers_text, request.options.offsets).in_unit
    return [replace(item, start=in_unit(item.start), end=in_unit(item.end)) for item in mentions]
