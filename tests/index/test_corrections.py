import pytest
from tiny_world import SENTENCE

from deixis import CustomEntity
from deixis.index.custom.corrections import Correction, merged
from deixis.model.bundle.manifest import CORRECTIONS, Bundle
from deixis.model.customising.layers import corrections, write_layer

TOWN = "Then the town Balan flooded after rain. "


@pytest.fixture
def change(deixis, tiny, load_tiny, tmp_path):
    """Runs `deixis index COMMAND` on a table, into one layer, and loads that."""

    def change(command, table, *flags):
        (tmp_path / "table.csv").write_bytes(table.encode())
        base = ["--model", tiny / "bundle", "--cache-dir", tiny / "cache"]
        deixis("index", command, tmp_path / "table.csv", "--out", tmp_path / "layer", *base, *flags)
        return load_tiny(tmp_path / "layer")

    return change


def answers(linker, text, **options):
    mentions = linker.link(text, explain=True, **options).mentions
    return [(m.text, m.entity and m.entity.id, m.found_by == "correction") for m in mentions]


def test_a_pin_wins_over_the_context_and_the_callers_candidates(change, tiny_linker):
    linker = change("correct", "name,entity\nBALAN,Q3\n")
    for options in ({}, {"candidates": ["Balan (band)"]}, {"spans": [(14, 19)]}, {"detector": "rules"}):
        assert answers(linker, SENTENCE, **options) == [("Balan", "Balan_(firm)", True)]
    assert linker.model != tiny_linker.model


def test_a_pinned_name_is_found_where_the_detector_sees_none(change):
    assert ("a song", "Novik_(band)", True) in answers(
        change("correct", "name,entity\na song,Novik (band)\n"), SENTENCE
    )


def test_a_blocked_name_stays_a_mention_and_a_blocked_entity_is_not_even_an_alternative(change):
    assert answers(change("correct", "name,entity\nBalan,\n"), SENTENCE) == [("Balan", None, True)]
    linker = change("correct", "name,entity\n,Balan (band)\n", "--replace")
    (mention,) = linker.link(SENTENCE, top_k=50, threshold=0, explain=True).mentions
    assert "Balan_(band)" not in [item.entity.id for item in (mention, *mention.alternatives)]
    assert mention.found_by == "correction"
    assert answers(linker, TOWN) == [("Balan", "Balan_(town)", False)]


def test_near_limits_a_row_and_wins_where_it_holds(change):
    table = (
        "\ufeffFixes\r\nName;Entity;Near\r\nBalan;Balan (band);After Rain|dam\r\n\r\nBalan;Balan (firm);\r\n"
    )
    linker = change("correct", table)
    assert [answers(linker, text)[0][1] for text in (TOWN, SENTENCE + "damp")] == [
        "Balan_(band)",
        "Balan_(firm)",
    ]


def test_a_later_file_replaces_what_it_contradicts_and_keeps_the_rest(change):
    change("correct", "name,entity\nBalan,Balan (firm)\nNovik,\n")
    linker = change("correct", "name,entity\nBalan,Balan (town)\n")
    found = answers(linker, SENTENCE + "Then the band Novik played a song.")
    assert found == [("Balan", "Balan_(town)", True), ("Novik", None, True)]


def test_a_row_is_removed_and_the_others_stay(change):
    change("correct", "name,entity,near\nBalan,Q3,song\nBalan,Q3,\nBalan,Q2,rain\nNovik,,\n,Novik (firm),\n")
    table = "name,entity,action\nBALAN,Balan (firm),Remove\nNovik,,remove\nNever,Gone,remove\n"
    for _ in range(2):
        linker = change("correct", table)
        found = answers(linker, SENTENCE + "Then the band Novik played a song.")
        assert found == [("Balan", "Balan_(band)", False), ("Novik", "Novik_(band)", False)]
        assert answers(linker, TOWN) == [("Balan", "Balan_(band)", True)]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("name,entity,action\nNovik,Balan City,remove\n", []),
        ("name,entity,action\nNovik,Balan (town),remove\n", []),
        ("name,entity\n,Balan (town)\n", [Correction(None, "Balan_(town)")]),
        ("name,entity\nKedor,\n", [Correction("Novik", "Balan_City"), Correction("Kedor")]),
    ],
)
def test_a_row_with_an_id_that_is_now_a_redirect_can_be_changed(change, tiny, tmp_path, table, expected):
    stored = {CORRECTIONS: b'{"name": "Novik", "entity": "Balan_City"}\n'}
    write_layer(tmp_path / "layer", tiny / "bundle", lambda _: stored)
    change("correct", table)
    assert list(corrections(Bundle.open(tmp_path / "layer"))) == expected


def test_a_new_row_replaces_every_spelling_that_it_contradicts():
    earlier = [Correction("Orsted", "A"), Correction("Ørsted", "A"), Correction("C#", "B")]
    new = [Correction("ORSTED", "C"), Correction("C++", "D")]
    assert merged(earlier, new) == [earlier[2], *new]


@pytest.mark.parametrize(
    ("command", "table", "message"),
    [
        ("correct", "name,entity,action\nBalan,Q1,drop\n", "line 2: action: must be add, remove or empty"),
        ("correct", "name,entity\n?!,Q1\nx,Nowhere\n", r"(?s)2 problems.*line 2.*line 3"),
        ("correct", "name,entity,inside\nBalan,Q1,the Novik\n", "line 2: inside: .* does not hold"),
        ("correct", "name,entity\nx,Balan (bnad)\n", r"line 2: entity: .* Did you mean 'Balan \(band\)'"),
        ("correct", "name,entity\nBalan,Q1\nbalan,Q2\n", "line 3: this contradicts .*line 2"),
        ("correct", "name,entity\nBalan,Q1\n,Balan (town)\n", "line 2: this contradicts .*line 3"),
        ("correct", "name,entity,near\n,,rain\n", "line 2: a correction needs"),
        ("correct", "name,entity\n?!,Q1\n", "no letter or digit"),
        ("add", "id,name,same_as\n1,B,Balan (bnad)\n", r"line 2: same_as: .* Did you mean 'Balan \(band\)'"),
        ("add", "id,name,same_as\n1,B,Q2\n2,C,Balan (band)\n", "line 3: the ids '1' and '2' are both"),
    ],
)
def test_a_bad_row_is_named_and_nothing_changes(change, load_tiny, tmp_path, command, table, message):
    before = change("correct", "name,entity\nNovik,\n").model
    with pytest.raises(SystemExit, match=message):
        change(command, table)
    assert load_tiny(tmp_path / "layer").model == before


@pytest.mark.parametrize("column", ["same_as", "wikidata_id", "Same As", "Wikidata ID"])
def test_a_known_entity_comes_back_with_the_users_id_and_takes_no_namesakes_mention(change, column):
    linker = change("add", f"id,name,aliases,{column}\nb-1,The Balans,Zedz,Q2\n")
    entity = linker.link(SENTENCE).mentions[0].entity
    assert (entity.id, entity.title, entity.wikidata_id) == ("b-1", "The Balans", "Q2")
    assert linker.entity("b-1") == linker.entity("Balan (band)") == linker.find_entities("Zedz")[0] == entity
    assert answers(linker, TOWN) == [("Balan", "Balan_(town)", False)]


def test_a_requests_custom_entity_may_be_the_same_as_a_known_one(tiny_linker):
    custom_entities = CustomEntity("b-1", "The Balans", same_as="Balan (band)")
    assert tiny_linker.link(SENTENCE, candidates=[custom_entities]).mentions[0].entity.wikidata_id == "Q2"


def test_likely_duplicates_and_unknown_qids_are_reported(tiny, tmp_path):
    from deixis.index.custom.entity_files import read_entity_file
    from deixis.model.bundle.cache import Cache
    from deixis.model.customising.editing import add_entities

    (tmp_path / "custom.csv").write_text("id,name,wikidata_id\n1,Novik,\n2,Zed,Q999\n3,Zod,\n")
    listed = read_entity_file(tmp_path / "custom.csv")
    count, (unknown, duplicates) = add_entities(
        tmp_path / "layer", tiny / "bundle", listed, None, Cache(tiny / "cache")
    )
    assert (count, "line 3" in unknown, "Q999" in unknown) == (3, True, True)
    assert duplicates.startswith("1 of these") and "1 (Novik" in duplicates


def test_a_column_that_is_not_known_is_named(change, caplog):
    change("add", "id,name,Sector\n1,Zed,boats\n")
    assert "ignored the columns sector" in caplog.text
