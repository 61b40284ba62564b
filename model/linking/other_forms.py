"""Candidates for a name that the alias table has only in another form: "Rocky 4", "Fedora 41", "Kone Oyj"."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import cleanco
import numpy as np

from deixis._shared.arrays import Bools, Ints, rank_in_group
from deixis.index.aliases import AliasSource, Entries, alias_score
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import LINEAGES, MENTION_TYPES
from deixis.index.names import roman_numeral
from deixis.index.store import Store
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import best_first

NUMBER = re.compile(r"(?P<name>.+) (?P<number>[1-9]\d?)")
VERSION = re.compile(r"(?P<name>.+?) (?:[Vv]|[Mm]k ?)?\d[\d.]*[a-z]?")


@dataclass(frozen=True)
class _Form:
    of: Callable[[str], str]
    # For each entity type, whether its names have this form.
    fits: Bools
    # The only type of mention that is tried, if any.
    mention_type: str | None = None
    # Whether only the form's commonest sense counts.
    is_strict: bool = False


def _with_roman_numeral(name: str) -> str:
    found = NUMBER.fullmatch(name)
    return f"{found['name']} {roman_numeral(int(found['number']))}" if found else name


def _without_version(name: str) -> str:
    return found["name"] if (found := VERSION.fullmatch(name)) else name


def _types(*names: str) -> Bools:
    return np.array([not set(names).isdisjoint(types) for types in LINEAGES])


FORMS = (
    _Form(_with_roman_numeral, _types("CreativeWork", "Event", "Product")),
    # A version of one of these is still that thing. A film's or a game's number makes another.
    _Form(_without_version, _types("SoftwareApplication", "Product")),
    # Many legal forms are also words, and many small firms share a word with a known one.
    _Form(cleanco.basename, _types("Organization"), "ORGANIZATION", is_strict=True),
)


def with_other_forms(block: Block, store: Store) -> Block:
    """Each name that no entity has gets the alias entries of its first other form that has any."""
    is_unknown = np.ones(len(block), bool)
    is_unknown[block.alias_mentions[block.alias_entries["entity"] != NO_ENTITY]] = False
    kinds = [MENTION_TYPES[kind] for kind in block.types.argmax(axis=1).tolist()]
    for form in FORMS:
        tried = (i for i in np.flatnonzero(is_unknown).tolist() if form.mention_type in (None, kinds[i]))
        if names := {i: name for i in tried if (name := form.of(block.names[i])) != block.names[i]}:
            name_ids, entries = _lookup(names, form, store)
            is_unknown[name_ids] = False
            block = replace(
                block,
                alias_mentions=np.concatenate([block.alias_mentions, name_ids]),
                alias_entries=np.concatenate([block.alias_entries, entries]),
            )
    return block


def _lookup(names: dict[int, str], form: _Form, store: Store) -> tuple[Ints, Entries]:
    indices, entries = store.aliases.lookup(list(names.values()))
    scores = alias_score(entries)
    order = best_first(indices, scores)
    # An entry with no score is only a word of some title.
    order = order[(scores[order] > 0) & (entries["entity"][order] != NO_ENTITY)]
    order = order[rank_in_group(indices[order]) == 0] if form.is_strict else order
    order = order[form.fits[store.types[entries["entity"][order]]]]
    entries = entries.take(order)
    entries["sources"] |= np.uint8(AliasSource.TRIMMED)
    return np.array(list(names))[indices[order]], entries
