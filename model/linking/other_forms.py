"""Candidates for a name that the alias table has only in another form: "Rocky 4", "Fedora 41", "Kone Oyj"."""

import re
from collections.abc import Callable
from dataclasses import replace

import cleanco
import numpy as np

from deixis._shared.arrays import Bools
from deixis.index.aliases import AliasSource
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import LINEAGES, MENTION_TYPES
from deixis.index.names import roman_numeral
from deixis.index.store import Store
from deixis.model.linking.blocks import Block

NUMBER = re.compile(r"(?P<name>.+) (?P<number>[1-9]\d?)")
VERSION = re.compile(r"(?P<name>.+?) (?:[Vv]|[Mm]k ?)?\d[\d.]*[a-z]?")


def _types_among(*names: str) -> Bools:
    return np.array([not set(names).isdisjoint(types) for types in LINEAGES])


# A version of one of these is still that thing. A film's or a game's number makes another.
HAS_VERSIONS = _types_among("SoftwareApplication", "Product")
HAS_LEGAL_FORM = _types_among("Organization")


def with_other_forms(block: Block, store: Store) -> Block:
    """Adds the alias entries of the first other form that has any."""
    is_unknown = np.ones(len(block), bool)
    is_unknown[block.alias_mentions[block.alias_entries["entity"] != NO_ENTITY]] = False
    name_ids, entries = [block.alias_mentions], [block.alias_entries]

    def look_up(form_of: Callable[[str], str], among: Bools, only_types: Bools | None = None) -> None:
        tried = ((i, block.names[i]) for i in np.flatnonzero(among).tolist())
        if not (forms := {i: form for i, name in tried if (form := form_of(name)) != name}):
            return
        indices, found = store.aliases.lookup(list(forms.values()))
        is_kept = found["entity"] != NO_ENTITY
        if only_types is not None:
            is_kept[is_kept] = only_types[store.types[found["entity"][is_kept]]]
            found["sources"] |= np.uint8(AliasSource.TRIMMED)
        name_ids.append(np.array(list(forms))[indices[is_kept]])
        entries.append(found[is_kept])
        is_unknown[name_ids[-1]] = False

    look_up(_with_roman_numeral, is_unknown)
    look_up(_without_version, is_unknown, HAS_VERSIONS)
    # Many legal forms are also words, or the codes of states.
    is_organization = block.types.argmax(axis=1) == MENTION_TYPES.index("ORGANIZATION")
    look_up(cleanco.basename, is_unknown & is_organization, HAS_LEGAL_FORM)
    if len(name_ids) == 1:
        return block
    return replace(block, alias_mentions=np.concatenate(name_ids), alias_entries=np.concatenate(entries))


def _with_roman_numeral(name: str) -> str:
    found = NUMBER.fullmatch(name)
    return f"{found['name']} {roman_numeral(int(found['number']))}" if found else name


def _without_version(name: str) -> str:
    return found["name"] if (found := VERSION.fullmatch(name)) else name
