"""Candidates for a name that ends in a number and that the alias table lacks: "Rocky 4", "Fedora 41"."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from deixis._shared.arrays import Ints
from deixis.index.aliases import Aliases, Entries, with_trimmed
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import LINEAGES
from deixis.index.names import roman_numeral
from deixis.index.store import Store
from deixis.model.linking.blocks import Block

NUMBER = re.compile(r"(?P<name>.+) (?P<number>[1-9]\d?)")
VERSION = re.compile(r"(?P<name>.+?) (?:[Vv]|[Mm]k ?)?\d[\d.]*[a-z]?")
# A version of one of these is still that thing. A film's or a game's number makes another.
HAS_VERSIONS = np.array([bool({"SoftwareApplication", "Product"} & set(types)) for types in LINEAGES])


def with_numbered_names(block: Block, store: Store) -> Block:
    """Such a name is looked up with a Roman numeral, and failing that as a product's without its version."""
    name_ids, entries = block.alias_mentions, block.alias_entries
    bare = {i: found["name"] for i, name in enumerate(block.names) if (found := VERSION.fullmatch(name))}
    if not (bare and (bare := _unknown(bare, name_ids, entries))):
        return block

    numbered = ((i, NUMBER.fullmatch(block.names[i])) for i in bare)
    roman = {i: f"{found['name']} {roman_numeral(int(found['number']))}" for i, found in numbered if found}
    more_ids, more = _entities(roman, store.aliases)
    name_ids, entries = np.concatenate([name_ids, more_ids]), np.concatenate([entries, more])

    more_ids, more = _entities(_unknown(bare, name_ids, entries), store.aliases)
    is_product = HAS_VERSIONS[store.types[more["entity"]]]
    name_ids, entries = with_trimmed(name_ids, entries, more_ids[is_product], more[is_product])
    return replace(block, alias_mentions=name_ids, alias_entries=entries)


def _unknown(names: Mapping[int, str], name_ids: Ints, entries: Entries) -> dict[int, str]:
    known = set(name_ids[entries["entity"] != NO_ENTITY].tolist())
    return {i: name for i, name in names.items() if i not in known}


def _entities(names: Mapping[int, str], aliases: Aliases) -> tuple[Ints, Entries]:
    indices, entries = aliases.lookup(list(names.values()))
    is_entity = entries["entity"] != NO_ENTITY
    return np.array(list(names), np.int64)[indices[is_entity]], entries[is_entity]
