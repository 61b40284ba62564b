from types import SimpleNamespace

import numpy as np
import pytest

from deixis.index.aliases import ENTRY, AliasSource
from deixis.index.entity_types import ENTITY_TYPES, MENTION_TYPES
from deixis.model.linking.nil_override import with_nil_override

ARTICLE, CUSTOM, NEAR_MISS = range(3)
STORE = SimpleNamespace(
    entities=None,
    is_custom=lambda row: row != ARTICLE,
    types=np.full(3, ENTITY_TYPES.index("Person")),
)
# An article is one to nine against.
PRIVATE, PUBLIC = -np.log(9), 3


def raised(has_article, entities, is_listed, kind="MISC", probability=0.1):
    rows = np.array(entities)
    entries = np.zeros(len(rows), ENTRY)
    entries["sources"] = np.where(rows == NEAR_MISS, 0, AliasSource.TITLE)
    block = SimpleNamespace(
        attributes={"has_article": np.array([has_article])},
        is_restricted=np.array([is_listed]),
        types=np.array([MENTION_TYPES]) == kind,
    )
    pairs = SimpleNamespace(mentions=0 * rows, entities=rows, entries=entries)
    return with_nil_override(block, pairs, STORE, np.full(len(rows), probability)).tolist()


@pytest.mark.parametrize(
    ("has_article", "entities", "is_listed", "expected"),
    [
        (PRIVATE, [ARTICLE], False, [0.1]),
        (PRIVATE, [ARTICLE], True, [0.1 + 0.9 * 0.9]),
        (PRIVATE, [ARTICLE, CUSTOM], False, [0.1, 0.1 + 0.9 * 0.8]),
        (PRIVATE, [ARTICLE, CUSTOM], True, [0.1 + 0.9 * 0.4] * 2),
        (PRIVATE, [NEAR_MISS], True, [0.1]),
        (PUBLIC, [ARTICLE, CUSTOM], True, [0.1, 0.1]),
    ],
)
def test_a_private_name_goes_to_its_listed_or_custom_entities(has_article, entities, is_listed, expected):
    assert raised(has_article, entities, is_listed) == pytest.approx(expected)


@pytest.mark.parametrize("has_article", [PRIVATE, PUBLIC])
def test_a_name_that_nothing_fits_goes_to_a_custom_entity_of_its_type(has_article):
    assert raised(has_article, [ARTICLE, CUSTOM], False, "PERSON") == pytest.approx([0.1, 0.9])
    assert raised(has_article, [ARTICLE, NEAR_MISS], False, "PERSON") == pytest.approx([0.1, 0.1])


def test_it_takes_nothing_where_an_entity_is_likelier_than_nil():
    assert raised(PUBLIC, [ARTICLE, CUSTOM], False, "PERSON", 0.4) == pytest.approx([0.4, 0.4])
