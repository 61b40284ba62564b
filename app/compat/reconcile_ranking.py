"""Ranks each query's candidates, and decides which of them a client may take as a match.

The model reads the other columns as context, and checks no facts: any year after a name makes its best known
entity likelier. So a match must also hold with only those values that the entity is known to have.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import regex

from deixis._linker import Linker
from deixis._shared.languages import ENGLISH
from deixis._shared.options import Options
from deixis._shared.result import Result
from deixis._shared.types import Entity
from deixis.app.bodies.offloading import offloaded
from deixis.app.compat.reconcile_query import ReconcileQuery, described
from deixis.app.service import Service
from deixis.index.names import name_words
from deixis.index.references import read_identifier

# Enough that a type filter still finds the rarer entities of a name.
CANDIDATES = 50
# A client takes a match without asking its user. Chosen on `benchmarks/reconciling.py`.
LEAST_FOR_MATCH = 0.95
MOST_WITHOUT_MATCH = 0.94
# Checking one value takes about as long as reading this much of a body.
BYTES_PER_CHECK = 500
WORD = regex.compile(r"\p{L}{2}")

# Entities with their probabilities, best first.
Ranking = list[tuple[Entity, float]]


async def reconciled(
    batch: Mapping[str, ReconcileQuery], service: Service
) -> dict[str, list[dict[str, Any]]]:
    rank, linker = partial(_ranked, batch, service), service.linker
    identified = await offloaded(service.request_bytes, _identified, batch, linker)
    bare = await rank({key: [] for key in batch if key not in identified})

    contexts = {key: values for key in bare if (values := _informative_values(batch[key], bare[key]))}
    rankings = identified | bare | await rank(contexts)

    confident = {key: best for key in contexts if (best := _match(rankings[key]))}
    size = BYTES_PER_CHECK * sum(len(contexts[key]) for key in confident)
    checked = await offloaded(size, _checked_values, batch, contexts, confident, linker)
    reduced = {key: values for key, values in checked.items() if values != contexts[key]}
    rechecked = bare | await rank({key: values for key, values in reduced.items() if values})
    for key in reduced:
        if _match(rechecked[key]) != confident[key]:
            rankings[key][0] = (confident[key], MOST_WITHOUT_MATCH)
    return {key: [_candidate(*item) for item in rankings[key][: query.limit]] for key, query in batch.items()}


def _identified(batch: Mapping[str, ReconcileQuery], linker: Linker) -> dict[str, Ranking]:
    """The queries that are a QID or an address. An unknown address has no candidates."""
    found: dict[str, Ranking] = {}
    for key, query in batch.items():
        identifier = read_identifier(query.query)
        # A custom entity may have any URL.
        if (identifier or "://" in query.query) and (entity := linker.entity(query.query)):
            found[key] = query.within_types([(entity, 1.0)])
        elif identifier and query.query not in identifier.titles:
            found[key] = []
    return found


async def _ranked(
    batch: Mapping[str, ReconcileQuery], service: Service, contexts: Mapping[str, Sequence[str]]
) -> dict[str, Ranking]:
    """Link the queries that `contexts` names, each with these of its values."""
    keys, rankings = list(contexts), {}

    def take(position: int, result: Result) -> None:
        ranked = [(best.entity, best.score) for best in result.mentions if best.entity]
        ranked += [(other.entity, other.score) for best in result.mentions for other in best.alternatives]
        rankings[keys[position]] = batch[keys[position]].within_types(ranked)

    if keys:
        # A table's cells are names, and a foreign name tells nothing of a language.
        options = Options(top_k=min(CANDIDATES, service.settings.limits.top_k), threshold=0, language=ENGLISH)
        await service.link_all((batch[key].document(contexts[key]) for key in keys), options, take)
    return rankings


def _informative_values(query: ReconcileQuery, ranking: Ranking) -> list[str]:
    """The values to use as context. A number counts only if a candidate has it: "Dune (1984 film)"."""
    if not (values := query.values()):
        return []
    known = {word for entity, _ in ranking for word in _known_words(entity)}
    return [value for value in values if WORD.search(value) or _is_among(value, known)]


def _checked_values(
    batch: Mapping[str, ReconcileQuery],
    contexts: Mapping[str, list[str]],
    confident: Mapping[str, Entity],
    linker: Linker,
) -> dict[str, list[str]]:
    """The values that are in the entity's title or description, or in a redirect such as "Paris, France"."""
    checked = {}
    for key, entity in confident.items():
        name = batch[key].query
        known = _known_words(entity).difference(name_words(name))
        checked[key] = [
            value
            for value in contexts[key]
            if _is_among(value, known)
            or entity in map(linker.entity, (f"{name}, {value}", f"{name} ({value})"))
        ]
    return checked


def _known_words(entity: Entity) -> set[str]:
    return set(name_words(f"{entity.title} {entity.description or ''}"))


def _is_among(value: str, known: set[str]) -> bool:
    words = name_words(value)
    return bool(words) and known.issuperset(words)


def _match(ranking: Ranking) -> Entity | None:
    return ranking[0][0] if ranking and ranking[0][1] >= LEAST_FOR_MATCH else None


def _candidate(entity: Entity, share: float) -> dict[str, Any]:
    return described(entity, "type") | {"score": round(100 * share, 2), "match": share >= LEAST_FOR_MATCH}
