import json

import pytest
from tiny_world import SENTENCE

from deixis import InputError
from deixis.index.word_forms import by_lower_case
from deixis.model.detection.classical.gazetteer import Gazetteer
from deixis.model.detection.classical.rules import MaximumEntropy, Rules
from deixis.model.runtime.steps import finish
from deixis.model.text.casing import Recaser

COMMON = "the a of to said left rose fell sold bought export import news shares suspended wins deal may"
LISTS = {"China": "LOCATION", "Washington": "LOCATION", "Mira Holt": "PERSON", "Mira Voss": "PERSON"}
WEIGHTS = dict.fromkeys(["partial match 1", "partial match 2", "headlines"], 1) | {
    "in lower case in this document": -2
}


def found(text, lists=LISTS):
    rules = Rules(Gazetteer(lists), MaximumEntropy(WEIGHTS), Recaser(by_lower_case(COMMON.split())))
    return [(text[name.start : name.end], name.type[:3], name.found_by) for name in finish(rules.find(text))]


def test_sure_fire_rules_come_first_and_their_parts_follow():
    assert found("Shares of Edda Tornvik Ltd rose. Tornvik sold to Mr. Washington, and Washington left.") == [
        ("Edda Tornvik Ltd", "ORG", "sure-fire rules"),
        ("Tornvik", "ORG", "partial match 1"),
        ("Washington", "PER", "sure-fire rules"),
        ("Washington", "PER", "partial match 1"),
    ]


def test_the_model_rejects_a_part_that_is_a_plain_word_here():
    names = found("It sold Amber Tornvik Ltd. It is made of amber, said Amber and Tornvik.")
    assert ("Tornvik", "ORG", "partial match 1") in names
    assert ("Amber", "ORG", "partial match 1") not in names


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("It bought China Import and Export Co today.", ["China Import and Export Co"]),
        ("It left China and Tornvik Co today.", ["China", "Tornvik Co"]),
        ("Mr. Orlo sold Orlo's News Corp today.", ["Orlo", "Orlo", "News Corp"]),
        ("It bought Orlo's Bakery Ltd today.", ["Orlo's Bakery Ltd"]),
    ],
)
def test_what_is_known_settles_conjunctions_and_possessives(text, names):
    assert [name for name, *_ in found(text)] == names


def test_the_second_partial_match_takes_single_words_and_conjoined_names():
    assert found("It was Mira Washington. Washington left China and Zorbia.") == [
        ("Mira Washington", "PER", "relaxed rules"),
        ("Washington", "PER", "partial match 2"),
        ("China", "LOC", "relaxed rules"),
        ("Zorbia", "LOC", "partial match 2"),
    ]


def test_a_headline_is_matched_against_the_body():
    names = found("TORNVIK WINS CHINA DEAL\n\nShares of Edda Tornvik Ltd rose.")
    assert names[:2] == [("TORNVIK", "ORG", "headlines"), ("CHINA", "LOC", "headlines")]


def test_a_document_leaves_nothing_behind_for_the_next(tiny_linker):
    alone = tiny_linker.link("It was Qux then.", detector="rules")
    assert tiny_linker.link_many(["It was Mr. Qux.", "It was Qux then."], detector="rules")[1] == alone


def test_explain_names_the_pass(tiny_client):
    body = {"text": "It was Mr. Qux.", "detector": "rules"}
    assert "found_by" not in tiny_client.post("/link", json=body).json()["mentions"][0]
    assert (
        tiny_client.post("/link", json=body | {"explain": True}).json()["mentions"][0]["found_by"]
        == "sure-fire rules"
    )


def test_a_users_gazetteer_wins_and_a_bad_row_is_named(load_tiny, tmp_path):
    (tmp_path / "names.csv").write_text("My list\nName;Type\nBalan;loc\n")
    linker = load_tiny(detector="rules", gazetteer=tmp_path / "names.csv")
    assert linker.link(SENTENCE).mentions[0].type == "LOCATION"
    (tmp_path / "names.csv").write_text("name,type\nBalan,BAND\n")
    with pytest.raises(InputError, match="line 2: needs a name, and one of the types"):
        load_tiny(gazetteer=tmp_path / "names.csv")


def test_a_gazetteer_is_counted_from_earlier_output(deixis, tiny_flags, load_tiny, tmp_path):
    (tmp_path / "in.csv").write_text("text\nIt was Mr. Qux.\nAsk Dr. Qux now.\nOr Dr. Once.\n")
    deixis("link", tmp_path / "in.csv", "--detector", "rules", "--out", tmp_path / "out.jsonl", *tiny_flags)
    (tmp_path / "names.jsonl").write_text(counted := deixis("gazetteer", tmp_path / "out.jsonl"))
    assert json.loads(counted) == {"name": "Qux", "type": "PERSON", "documents": 2}
    linker = load_tiny(detector="rules", gazetteer=tmp_path / "names.jsonl")
    assert linker.link("They met in Qux.").mentions[0].type == "PERSON"
