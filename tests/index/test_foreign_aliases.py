import numpy as np
import pytest

from deixis.index import tables
from deixis.index.aliases import AliasSource, AliasTable
from deixis.index.entity_types import ENTITY_TYPES
from deixis.index.foreign_aliases import AliasesInLanguage, derive_foreign_aliases
from deixis.training.kb.alias_counts import AliasCounts, write_counted
from deixis.training.kb.foreign_names import write_foreign_aliases

ENTITIES = {
    "Anton Chekhov": ("Person", {"de": "Anton Tschechow"}),
    "European Union": ("Organization", {"de": "Europäische Union", "fr": "Union européenne"}),
    "Read-only memory": ("DefinedTerm", {"de": "Festwertspeicher"}),
    "Rome": ("City", {"de": "Rom", "fr": "Rome", "es": "Roma"}),
    "Spain": ("Country", {"de": "Spanien", "fr": "Espagne"}),
    "Zalando": ("Corporation", {"de": "Zalando"}),
}
TITLES = list(ENTITIES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("aliases"), np.full(len(TITLES), 50, np.int32)
    types = np.array([ENTITY_TYPES.index(kind) for kind, _ in ENTITIES.values()], np.uint8)
    columns = {"title": TITLES, "page_id": numbers, "qid": numbers, "inlinks": numbers, "type": types}
    counts = AliasCounts()
    counts.add_links("ROM", TITLES.index("Read-only memory"), 9)
    write_counted(folder, columns, counts, {}, set())
    entities = folder / tables.ENTITIES
    AliasTable.derive(entities, folder / tables.REDIRECTS, folder / tables.ALIASES, folder)
    names = [
        (code, name, row) for row, (_, own) in enumerate(ENTITIES.values()) for code, name in own.items()
    ]
    write_foreign_aliases(names, {("de:brussel", 1): 3}, entities, folder / "foreign.parquet")
    (folder / "foreign").mkdir()
    derive_foreign_aliases(folder / "foreign.parquet", entities, folder / "foreign")
    return folder


@pytest.fixture
def lookup(folder):
    def lookup(name, language):
        aliases = AliasesInLanguage(AliasTable.open(folder), AliasTable.open(folder / "foreign"), language)
        name_ids, entries = aliases.lookup(["nothing", name])
        assert (name_ids == 1).all() and len(set(entries["entity"])) == len(entries)
        return {TITLES[entry["entity"]]: entry for entry in entries}

    return lookup


@pytest.mark.parametrize(
    ("name", "language", "title"),
    [
        ("Spaniens", "de", "Spain"),
        ("Europäischen Union", "de", "European Union"),
        ("Zalandos", "de", "Zalando"),
        ("Zalando SE", "de", "Zalando"),
        ("Tschechow", "de", "Anton Chekhov"),
        ("l'Espagne", "fr", "Spain"),
        ("UE", "fr", "European Union"),
        ("Spain", "fr", "Spain"),
        ("Brüssel", "de", "European Union"),
    ],
)
def test_a_name_is_found_in_its_languages_forms(lookup, name, language, title):
    assert list(lookup(name, language)) == [title]


def test_a_name_counts_only_in_its_own_language(lookup):
    assert list(lookup("Rom", "fr")) == ["Read-only memory"]
    german = lookup("Rom", "de")
    assert (german["Rome"]["links"], german["Read-only memory"]["links"]) == (50, 9)
    assert [bool(entry["sources"] & AliasSource.FOREIGN) for entry in german.values()] == [False, True]


def test_a_name_that_english_has_too_is_not_stored(folder):
    keys = tables.read_table(folder / "foreign.parquet")["key"].to_pylist()
    assert "es:roma" in keys and not {"fr:rome", "de:zalando"} & set(keys)
