"""Types, concepts and the summary, by every way in."""

import csv
import io
import json
from dataclasses import replace

import pyarrow.parquet
import pytest
from serving import refusal
from tiny_world import SENTENCE

from deixis import Client, CustomEntity, Entity, InputError
from deixis.index.entity_types import KNOWN_TYPES

TOWNS = "Then the town Kedor flooded after rain. Then the town Novik flooded after rain. "
MIXED = f"🎉 {SENTENCE}{SENTENCE}{TOWNS}"
# The tiny model never saw two kinds in one document, and its guesses there change with the thread count.
SENSES = {
    "candidates": {"Balan": ["Balan (band)"], "Kedor": ["Kedor (town)"], "Novik": ["Novik (town)"]},
    "threshold": 0,
}


def titles(mentions):
    return [mention.entity and mention.entity.title for mention in mentions]


def test_an_entity_has_its_types_narrowest_first_and_its_mention_agrees(tiny_linker):
    # The made-up corpus labels every name ORG.
    mention = tiny_linker.link(TOWNS).mentions[0]
    assert (mention.entity.types, mention.type) == (("City", "AdministrativeArea", "Place"), "LOCATION")
    assert tiny_linker.link(TOWNS, threshold=1).mentions[0].entity is None


def test_an_entity_made_as_in_the_first_release_is_still_the_same_one(tiny_linker):
    entity = tiny_linker.entity("Q3")
    assert {entity} == {Entity(entity.id, entity.title, entity.url, entity.page_id, entity.wikidata_id)}


@pytest.mark.parametrize(
    ("given", "types"),
    [
        ("music group", ("MusicGroup", "Organization")),
        ("town", ("City", "AdministrativeArea", "Place")),
        (None, ()),
    ],
)
def test_an_own_entitys_type_is_its_own_or_predicted_from_its_words(tiny_linker, given, types):
    own = CustomEntity("x", "Balan", type=given)
    (mention,) = tiny_linker.link(SENTENCE, candidates=[own], threshold=0).mentions
    assert mention.entity.types == types


def test_types_filter_and_never_relink(tiny_linker):
    whole = tiny_linker.link(MIXED, summary=True, **SENSES)
    places = tiny_linker.link(MIXED, summary=True, types=["Place", "Movie"], **SENSES)
    assert places.mentions == whole.mentions[-2:]
    assert titles(places.mentions) == ["Kedor (town)", "Novik (town)"]
    saliences = {item.entity: item.salience for item in whole.entities}
    for item in places.entities:
        assert [places.mentions[i].entity for i in item.mentions] == [item.entity]
        assert item.salience == saliences[item.entity]
    assert tiny_linker.link(MIXED, types=["Movie"]).mentions == []


def test_the_summary_groups_the_mentions_most_salient_first(tiny_linker):
    entities = tiny_linker.link(MIXED, summary=True, **SENSES).entities
    assert (entities[0].entity.title, entities[0].mentions) == ("Balan (band)", [0, 1])
    assert sum(item.salience for item in entities) == pytest.approx(1)
    assert tiny_linker.link("", summary=True).entities == []
    assert tiny_linker.link(MIXED).entities is None


def test_concepts_are_added_and_change_no_name(tiny_linker):
    mentions = tiny_linker.link(TOWNS, concepts=True, top_k=2).mentions
    assert [(m.text, m.entity.title) for m in mentions if m.type == "CONCEPT"] == [("rain", "Rain")] * 2
    assert [m for m in mentions if m.type != "CONCEPT"] == tiny_linker.link(TOWNS, top_k=2).mentions
    assert [m.start for m in mentions] == sorted(m.start for m in mentions)
    assert "Rain" not in titles(tiny_linker.link(TOWNS, concepts=True, candidates=["Kedor (town)"]).mentions)
    assert tiny_linker.link("", concepts=True).mentions == []


def test_concepts_are_found_throughout_a_text_of_several_windows(tiny_linker):
    # The tiny model learned from four sentences at a time, and misses a few concepts in more.
    text = "🎉 " + TOWNS * 40
    mentions = tiny_linker.link(text, concepts=True, top_k=2).mentions
    concepts = [m for m in mentions if m.type == "CONCEPT"]
    assert {(m.text, m.entity.title) for m in concepts} == {("rain", "Rain")}
    assert {10 * m.start // len(text) for m in concepts} == set(range(10))
    assert [m for m in mentions if m.type != "CONCEPT"] == tiny_linker.link(text, top_k=2).mentions
    assert [m.start for m in mentions] == sorted({m.start for m in mentions})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"types": ["Company"]}, "no 'Company'"),
        ({"types": "Person"}, "must list"),
        ({"types": []}, "must list"),
        ({"concepts": True, "spans": [(0, 4)]}, "given spans"),
        ({"concepts": True, "detector": "hmm"}, "bert detector"),
    ],
)
def test_what_cannot_be_done_is_refused(tiny_linker, options, words):
    with pytest.raises(InputError, match=words):
        tiny_linker.link(SENTENCE, **options)


@pytest.mark.parametrize(("route", "body"), [("/link", {"text": "x"}), ("/link/batch", {"documents": []})])
def test_an_unknown_type_is_a_422_that_lists_all_that_info_does(tiny_client, route, body):
    status, _, message = refusal(tiny_client.post(route, json=body | {"types": ["Company"]}))
    assert status == 422 and message.endswith(", ".join(tiny_client.get("/info").json()["types"]))
    assert 25 <= len(KNOWN_TYPES) <= 40


def test_the_client_gives_what_the_linker_does(tiny_linker, tiny_client):
    options = {
        "types": {"Place", "DefinedTerm"},
        "concepts": True,
        "summary": True,
        "offsets": "utf16",
    } | SENSES
    with Client(str(tiny_client.base_url)) as client:
        remote, local = client.link(MIXED, **options), tiny_linker.link(MIXED, **options)
    assert replace(remote, model=local.model) == local
    assert remote.rows() == local.rows() and remote.rows()[0]["types"] == "City|AdministrativeArea|Place"
    assert "entities" not in tiny_client.post("/link", json={"text": MIXED}).json()


def test_a_bulk_job_has_them_in_each_format(deixis, tiny_flags, tiny_linker, tmp_path):
    flags = ["link", "--text", TOWNS, "--types", "City, DefinedTerm", "--concepts", "--summary", *tiny_flags]
    expected = tiny_linker.link(TOWNS, types=["City", "DefinedTerm"], concepts=True, summary=True)
    assert [item["mentions"] for item in json.loads(deixis(*flags))["entities"]] == [
        item.mentions for item in expected.entities
    ]
    deixis(*flags, "--out", tmp_path / "out.parquet")
    tables = (
        csv.DictReader(io.StringIO(deixis(*flags, "--format", "csv"))),
        pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist(),
    )
    for rows in tables:
        assert [(row["types"], float(row["salience"])) for row in rows] == [
            (row["types"], row["salience"]) for row in expected.rows()
        ]


def test_the_mentions_of_an_entity_share_one_object(tiny_linker):
    mentions = tiny_linker.link(MIXED, **SENSES).mentions
    entities = [mention.entity for mention in mentions]
    assert len(entities) > len(set(entities)) == len(set(map(id, entities)))
