from types import SimpleNamespace

import numpy as np
import pytest

from deixis.index import tables
from deixis.index.aliases import AliasTable
from deixis.index.entity_types import ENTITY_TYPES, MENTION_TYPES
from deixis.index.names import roman_numeral
from deixis.model.detection.mentions import ATTRIBUTES, DETECTED, Mentions
from deixis.model.linking.blocks import make_blocks
from deixis.model.linking.other_forms import with_other_forms
from deixis.training.kb.alias_counts import AliasCounts, write_counted

ENTITIES = {
    "Balan": "Corporation",
    "Balan II": "Person",
    "Kedor (car)": "Vehicle",
    "Kedor (editor)": "SoftwareApplication",
    "Kedor (firm)": "Corporation",
    "Kedor (town)": "City",
    "Kedor 7": "SoftwareApplication",
    "Kedor XLII": "SportsEvent",
    "Novik": "VideoGame",
    "Novik IV": "VideoGame",
}
TITLES = list(ENTITIES)
PRODUCTS = {"Kedor (car)", "Kedor (editor)"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("aliases"), np.zeros(len(TITLES), np.int32)
    types = np.array(list(map(ENTITY_TYPES.index, ENTITIES.values())), np.uint8)
    columns = {"title": TITLES, "page_id": numbers, "qid": numbers, "inlinks": numbers, "type": types}
    counts = AliasCounts()
    counts.add_links("Kedor", TITLES.index("Kedor (town)"), 9)
    write_counted(folder, columns, counts, {}, set())
    AliasTable.derive(folder / tables.ENTITIES, folder / tables.REDIRECTS, folder / tables.ALIASES, folder)
    return SimpleNamespace(aliases=AliasTable.open(folder), types=types)


def test_an_unknown_name_gets_the_entities_that_its_number_or_legal_form_allows(store):
    expected = {
        "Novik 4": {"Novik IV"},
        "Kedor 3": PRODUCTS,
        "Novik 5": set(),
        "Kedor 42": {"Kedor XLII"},
        "Kedor 7": {"Kedor 7"},
        "Kedor v24.04": PRODUCTS,
        "Kedor Mk 2": PRODUCTS,
        "Kedor 4o": PRODUCTS,
        "Kedor 3 Road": set(),
        "Balan 2": set(),
        "Balan Oyj": {"Balan"},
        "Kedor Oyj": set(),
        "Balan KY": set(),
    }
    text, lengths = "\n".join(expected), np.array(list(map(len, expected)))
    ends, ones = np.cumsum(lengths + 1) - 1, np.ones(len(lengths))
    attributes = np.zeros(len(ones), ATTRIBUTES)
    kinds = ["LOCATION" if name == "Balan KY" else "ORGANIZATION" for name in expected]
    types = np.equal.outer(kinds, MENTION_TYPES)
    mentions = Mentions(ends - lengths, ends, DETECTED * ones, ones, types, ones, attributes)
    ((_, block),) = make_blocks(text, mentions, store.aliases, "hybrid", [None] * len(ones), ones > 0)
    block = with_other_forms(block, store)
    found = {name: set() for name in expected}
    for mention, row in zip(block.alias_mentions, block.alias_entries["entity"], strict=True):
        found[block.names[mention]].add(TITLES[row])
    assert found == expected


def test_roman_numerals():
    numerals = {1: "I", 4: "IV", 9: "IX", 14: "XIV", 40: "XL", 58: "LVIII", 99: "XCIX"}
    assert {number: roman_numeral(number) for number in numerals} == numerals
