"""What `deixis index add` and `correct` check against the model's entities before a layer changes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from deixis._shared.errors import InputError
from deixis._shared.types import CustomEntity
from deixis.index.custom.bad_rows import refuse_bad_rows
from deixis.index.custom.clashes import is_number, shared_same_as, taken_id_problem, taken_ids
from deixis.index.custom.corrections import Correction, Removal, contradictions, merged
from deixis.index.custom.entity_files import EntityRow
from deixis.index.entities import NO_ENTITY
from deixis.index.store import Store
from deixis.model.bundle.cache import Cache
from deixis.model.bundle.manifest import CORRECTIONS, CUSTOM_ENTITIES, DESCRIPTION_ENCODER, Bundle
from deixis.model.customising.layers import corrections, custom_entities, write_layer
from deixis.model.customising.loading import LayerLoader

NAMESAKES_SHOWN = 5
# Looking for a similar title is slow, so only the first unknown references get one.
SUGGESTIONS = 20

ById = Mapping[str, CustomEntity]


def add_entities(
    out: Path, base: Path | None, rows: Sequence[EntityRow | InputError], only: bool | None, cache: Cache
) -> tuple[int, list[str]]:
    """Return how many custom entities the layer then has, and notes for the user."""
    listed = [row for row in rows if isinstance(row, EntityRow)]
    notes: list[str] = []

    def added(bundle: Bundle, old: ById) -> ById:
        store, entities = LayerLoader(bundle, cache).base_store, dict(old)
        problems = [str(row) for row in rows if isinstance(row, InputError)]
        locations: dict[str, str] = {}
        for item in listed:
            try:
                entities[item.id], locations[item.id] = item.applied_to(entities.get(item.id)), item.place
            except InputError as error:
                problems.append(str(error))
        unknown = _with_unknown_same_as(listed, store)
        references = [(item.place, item.fields["same_as"]) for item in unknown if not item.is_by_qid]
        problems += _unknown_references(references, "same_as", store)
        for one, other, problem in shared_same_as(list(entities.values()), store.entities):
            if place := locations.get(other) or locations.get(one):
                problems.append(f"{place}: {problem}")
        is_beside = not _is_only(bundle, only)
        if is_beside:
            # A clash that the layer has already must not stop its editing.
            earlier = {} if _is_only(bundle, None) else old
            for identifier, problem in _new_clashes(entities, earlier, store):
                problems.append(f"{locations.get(identifier, out)}: {problem}")
        refuse_bad_rows(problems)
        notes[:] = (
            f"{item.place}: the model has no entity with the QID {item.fields['same_as']}, "
            "so this one stands apart."
            for item in unknown
        )
        standalone = [entities[identifier] for identifier in locations if not entities[identifier].same_as]
        if is_beside and (namesakes := list(_namesakes(standalone, store))):
            notes.append(
                f"{len(namesakes)} of these share a name with a Wikipedia article, "
                f"which will compete with them: {', '.join(namesakes[:NAMESAKES_SHOWN])}. "
                "Where it is the same thing, put its title under same_as."
            )
        return entities

    return _write_entities(out, base, added, only), notes


def change_entities(
    out: Path, base: Path | None, added: Sequence[CustomEntity], removed: Sequence[str], only: bool | None
) -> int:
    """Add and remove whole entities, unchecked against the model's. Return how many the layer then has."""

    def changed(_: Bundle, old: ById) -> ById:
        entities = {**old, **{entity.id: entity for entity in added}}
        if unknown := ", ".join(repr(identifier) for identifier in removed if identifier not in entities):
            raise InputError(f"{out} has no custom entity with the id {unknown}. Nothing was removed.")
        for identifier in set(removed):
            del entities[identifier]
        return entities

    return _write_entities(out, base, changed, only)


def _write_entities(
    out: Path, base: Path | None, change: Callable[[Bundle, ById], ById], only: bool | None
) -> int:
    entities: list[CustomEntity] = []

    def changed(bundle: Bundle) -> dict[str, bytes]:
        bundle.path(DESCRIPTION_ENCODER)
        entities[:] = change(bundle, {entity.id: entity for entity in custom_entities(bundle)}).values()
        if not entities and _is_only(bundle, only):
            raise InputError(f"That would leave {out} with no entity at all. Delete the folder instead.")
        return {CUSTOM_ENTITIES: b"".join(to_json(entity) + b"\n" for entity in entities)}

    write_layer(out, base, changed, only)
    return len(entities)


def _is_only(bundle: Bundle, asked: bool | None) -> bool:
    return bundle.is_custom_only if asked is None else asked


def _with_unknown_same_as(listed: Sequence[EntityRow], store: Store) -> list[EntityRow]:
    linked = [item for item in listed if item.fields.get("same_as")]
    rows = store.entities.resolve([item.fields["same_as"] for item in linked]).tolist()
    return [item for item, row in zip(linked, rows, strict=True) if row == NO_ENTITY]


def _new_clashes(entities: ById, earlier: ById, store: Store) -> Iterator[tuple[str, str]]:
    """Each id that newly clashes with a Wikipedia entity's, with its error message."""
    changed = [item for item in entities.values() if item != earlier.get(item.id) and not is_number(item.id)]
    before = [earlier[item.id] for item in changed if item.id in earlier]
    stored = {entity.id for entity, _ in taken_ids(before, store.entities)}
    for entity, holder in taken_ids(changed, store.entities):
        if entity.id not in stored:
            yield entity.id, taken_id_problem(entity, holder)


def _namesakes(entities: list[CustomEntity], store: Store) -> Iterator[str]:
    segment_ids, entries = store.aliases.lookup([entity.name for entity in entities])
    is_entity = entries["entity"] != NO_ENTITY
    named, firsts = np.unique(segment_ids[is_entity], return_index=True)
    for index, row in zip(named.tolist(), entries["entity"][is_entity][firsts].tolist(), strict=True):
        yield f"{entities[index].id} ({store.entities.entity(row).title})"


def add_corrections(
    out: Path,
    base: Path | None,
    rows: Sequence[tuple[str, Correction] | InputError],
    drops_earlier: bool,
    cache: Cache,
) -> int:
    """Return how many the layer then has. A new one replaces an earlier one that it contradicts."""
    listed = [row for row in rows if not isinstance(row, InputError)]
    kept: list[Correction] = []

    def changed(bundle: Bundle) -> dict[str, bytes]:
        store = LayerLoader(bundle, cache).store()
        found = [(place, item, _with_id(item, store)) for place, item in listed]
        locations, new = [place for place, _, item in found if item], [item for _, _, item in found if item]
        unknown = [(place, item.entity or "") for place, item, known in found if not known]
        refuse_bad_rows(
            [
                *(str(row) for row in rows if isinstance(row, InputError)),
                *_unknown_references(unknown, "entity", store),
                *(
                    f"{locations[other]}: this contradicts {locations[one]}"
                    for one, other in contradictions(new)
                ),
            ]
        )
        # A stored id may have become a redirect, so rows are compared by today's ids.
        stored = () if drops_earlier else corrections(bundle)
        earlier = {_with_id(item, store) or item: item for item in stored}
        kept[:] = (earlier.get(item, item) for item in merged(list(earlier), new))
        return {CORRECTIONS: b"".join(to_json(item) + b"\n" for item in kept)}

    write_layer(out, base, changed)
    return len(kept)


def _with_id(correction: Correction, store: Store) -> Correction | None:
    """The correction with its entity's id, or None if the model lacks that entity."""
    if correction.entity is None:
        return correction
    (row,) = store.entities.resolve([correction.entity]).tolist()
    if row == NO_ENTITY:
        # The entity may have left the model since its correction was stored.
        return correction if isinstance(correction, Removal) else None
    return replace(correction, entity=store.entities.entity(row).id)


def _unknown_references(references: Iterable[tuple[str, str]], column: str, store: Store) -> Iterator[str]:
    """An error message for each (location in a file, unknown reference)."""
    for number, (place, reference) in enumerate(references):
        similar = _similar_title(reference, store) if number < SUGGESTIONS else None
        suggestion = f" Did you mean {similar!r}?" if similar else ""
        yield f"{place}: {column}: the model has no entity {reference!r}.{suggestion}"


def _similar_title(reference: str, store: Store) -> str | None:
    name = reference.rpartition("/wiki/")[2].replace("_", " ")
    starts = (name[:length] for length in (len(name), len(name) * 2 // 3, len(name) // 2, 3))
    titles = [entity.title for start in starts for entity in store.find(start, 200)]
    return next(iter(get_close_matches(name, titles, n=1, cutoff=0.5)), None)
