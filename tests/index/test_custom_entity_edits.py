"""`deixis index add`: updates, ids that are taken, `same_as`, and files with many bad rows."""

import json

import pytest
from serving import refusal
from tiny_world import SENTENCE

from deixis import CustomEntity, InputError
from deixis.index.custom.phrase_matcher import PhraseMatcher
from deixis.model.bundle.manifest import Bundle
from deixis.model.customising.editing import change_entities
from deixis.model.customising.layers import custom_entities

FULL = {
    "id": "b1",
    "name": "Quux",
    "aliases": ["QX"],
    "description": "a band",
    "type": "Product",
    "url": "https://example.org/b1",
    "same_as": "Balan (band)",
}


@pytest.fixture
def layer(tmp_path):
    return tmp_path / "layer"


@pytest.fixture
def index(deixis, tiny, tmp_path, layer):
    """Runs `deixis index COMMAND` on tables, and gives the layer's entities."""

    def index(*tables, flags=(), command="add"):
        paths = [tmp_path / f"{i}.{'jsonl' if table[0] == '{' else 'csv'}" for i, table in enumerate(tables)]
        for path, table in zip(paths, tables, strict=True):
            path.write_text(table, "utf-8")
        base = ["--model", tiny / "bundle", "--cache-dir", tiny / "cache"]
        deixis("index", command, *paths, "--out", layer, *base, *flags)
        return list(custom_entities(Bundle.open(layer)))

    return index


@pytest.mark.parametrize(
    ("update", "changes"),
    [
        ("id,name,description\nb1,Corge,a trio\n", {"name": "Corge", "description": "a trio"}),
        ("id,description\nb1,a trio\n", {"description": "a trio"}),
        ("ID;Aliases;URL\nb1;;\n", {"aliases": [], "url": None}),
        ("id,same_as\nb1,\n", {"same_as": None}),
        ("id,wikidata_id\nb1,\n", {}),
        ("id,wikidata_id\nb1,Q1\n", {"same_as": "Q1"}),
        ('{"id": "b1", "type": null, "aliases": ["Z"]}', {"type": None, "aliases": ["Z"]}),
    ],
)
@pytest.mark.parametrize("in_one_run", [False, True])
def test_an_update_changes_only_the_columns_that_it_has(index, update, changes, in_one_run):
    if not in_one_run:
        index(json.dumps(FULL))
    entities = index(json.dumps(FULL), update) if in_one_run else index(update)
    assert entities == [CustomEntity(**FULL | changes)]


def test_an_empty_wikidata_id_clears_a_qid_and_a_new_id_needs_a_name(index):
    index("id,name,wikidata_id\nb1,Quux,Q2\n")
    assert index("id,wikidata_id\nb1,\n") == [CustomEntity("b1", "Quux")]
    with pytest.raises(SystemExit, match="line 3: the id 'b2' is new, so it needs a column 'name'"):
        index("id,type\nb1,band\nb2,band\n")


@pytest.mark.parametrize("identifier", ["Balan_(band)", "Q2"])
def test_an_articles_id_is_refused_unless_it_is_the_same_thing(index, tiny_linker, tiny_client, identifier):
    for same_as in ("", "Balan (town)"):
        with pytest.raises(SystemExit, match=r"line 2: the id .* already stands for 'Balan \(band\)'"):
            index(f"id,name,same_as\n{identifier},Quux,{same_as}\n")
        body = {"text": SENTENCE, "candidates": [{"id": identifier, "name": "Quux", "same_as": same_as}]}
        status, _, message = refusal(tiny_client.post("/link/candidates", json=body))
        assert status == 422 and "already stands for" in message
    (entity,) = index(f"id,name,same_as\n{identifier},Quux,Balan (band)\n")
    assert tiny_linker.link(SENTENCE, candidates=[entity]).mentions[0].entity.id == identifier
    with pytest.raises(SystemExit, match="already stands for"):
        index(f"id,same_as\n{identifier},\n")


def test_ids_that_no_reply_could_confuse_are_accepted(index):
    assert len(index("id,name\nrain,A\nBalan City,B\nQ999,C\n")) == 3


def test_an_articles_id_is_free_while_wikipedia_is_left_out(index):
    index("id,name\nRain,Quux\n", flags=["--only"])
    with pytest.raises(SystemExit, match="layer: the id 'Rain' already stands for"):
        index("id,name\nb1,Zed\n", flags=["--beside"])


def test_a_stored_layer_with_an_articles_id_opens_and_can_be_edited(index, deixis, layer, tiny, load_tiny):
    change_entities(layer, tiny / "bundle", [CustomEntity("Balan_(band)", "Quux")], [], None)
    index("id,name\nBalan_(band),Corge\nb2,Zed\n")
    linker = load_tiny(layer)
    article = linker.link(SENTENCE).mentions[0].entity
    assert (article.id, article.title) == ("https://en.wikipedia.org/wiki/Balan_(band)", "Balan (band)")
    assert (linker.entity(article.id), linker.entity("Balan_(band)").title) == (article, "Corge")
    assert "has 1 " in deixis("index", "remove", "Balan_(band)", "--out", layer)


def test_a_number_is_a_fine_id_and_the_article_of_that_title_goes_by_its_url(deixis, linker, tmp_path):
    (tmp_path / "keys.csv").write_text("id,name\n" + "".join(f"{i},Part {i}\n" for i in range(2000)))
    assert "has 2000 " in deixis("index", "add", tmp_path / "keys.csv", "--out", tmp_path / "layer")
    candidates = {"Quux": [CustomEntity("1984", "Quux")], "1984": [linker.entity("1984").url]}
    result = linker.link("Quux in 1984", spans=[(0, 4), (8, 12)], candidates=candidates, threshold=0)
    assert [item.entity.id for item in result.mentions] == ["1984", "https://en.wikipedia.org/wiki/1984"]


def test_a_request_may_repeat_a_layers_entity_but_not_give_its_id_to_another(index, layer, load_tiny):
    index("id,name\n7,Quux\n")
    linker, text = load_tiny(layer), "Then the band Quux played a song."
    candidates = [CustomEntity("7", "Quux"), "7"]
    (mention,) = linker.link(text, candidates=candidates, threshold=1, top_k=9).mentions
    assert [item.entity.id for item in mention.alternatives] == ["7"]
    with pytest.raises(InputError, match="the id '7' already stands for 'Quux'"):
        linker.link(text, candidates=[CustomEntity("7", "Zed")])


def test_a_layer_whose_two_articles_were_merged_opens_with_a_warning(layer, tiny, load_tiny, caplog):
    twins = [CustomEntity("a", "A", same_as="Balan City"), CustomEntity("b", "B", same_as="Balan (town)")]
    change_entities(layer, tiny / "bundle", twins, [], None)
    assert load_tiny(layer).entity("Balan (town)").id == "b"
    assert "'a' and 'b' are both the same as Balan (town)" in caplog.text


def test_a_request_may_not_give_one_article_two_ids(tiny_linker):
    duplicates = [CustomEntity("a", "A", same_as="Q2"), CustomEntity("b", "B", same_as="Balan (band)")]
    with pytest.raises(InputError, match="'a' and 'b' are both the same as"):
        tiny_linker.link(SENTENCE, candidates=duplicates)


@pytest.mark.parametrize("flag", ["--beside", "--only"])
def test_same_as_keeps_the_articles_ids_and_a_stated_type_wins(index, layer, load_tiny, tiny_linker, flag):
    index("id,name,type,same_as\nb1,Balan,sports team,Q2\nb2,Zed,,Q1\nb3,Zod,,\n", flags=[flag])
    linker = load_tiny(layer)
    (mention,) = linker.link(SENTENCE, threshold=0, types=["SportsTeam"]).mentions
    assert (mention.entity.id, mention.entity.wikidata_id, mention.entity.page_id) == ("b1", "Q2", 2)
    assert linker.entity("Q2") == linker.entity("Balan (band)") == mention.entity
    town, article = linker.entity("b2"), tiny_linker.entity("Q1")
    assert (town.types, town.url, town.description) == (article.types, article.url, article.description)
    assert linker.entity("b3").wikidata_id is None
    assert (linker.entity("Q3") is None) == (flag == "--only")


@pytest.mark.parametrize("typed", ["Vehicle", "VEHICLE.", "\uff36ehicle"])
def test_a_requests_stated_type_wins_too(tiny_linker, typed):
    custom = CustomEntity("b1", "Balan", type=typed, same_as="Q2")
    assert tiny_linker.link(SENTENCE, candidates=[custom]).mentions[0].entity.types == ("Vehicle", "Product")


@pytest.mark.parametrize("name", ["Caf\xe9", "Cafe\u0301", "Caf\xe9\0", "\u200bCaf\xe9", "\uff23af\xe9"])
@pytest.mark.parametrize("written", ["Caf\xe9", "Cafe\u0301", "CAF\xc9"])
def test_a_name_is_found_however_it_was_encoded(name, written):
    matcher = PhraseMatcher([CustomEntity("1", name)])
    assert PhraseMatcher.find_all(f"at {written}, a caf\xe9", [matcher]).tolist() == [[3, 3 + len(written)]]


def bad_lines(stop):
    return [int(line.split(", line ")[1].split(":")[0]) for line in str(stop.value).splitlines()[1:]]


def test_every_bad_row_is_listed_at_once_and_in_order(index, layer):
    rows = ["ok,A,Q1", "a,,", "b,B,,extra", "ok,Other,", "Rain,C,", "twin,D,Balan (town)"]
    rows += [f"u{number},E,Nowhere {number}" for number in range(30)]
    with pytest.raises(SystemExit, match="36 problems") as stop:
        index("\n".join(["id,name,same_as", *rows]), "id,name\n,F\n")
    assert bad_lines(stop) == [*range(3, 38), 2]
    assert not layer.exists()


def test_every_bad_correction_is_listed_at_once(index):
    rows = ["a,Nowhere", "Balan,Q1", "b,Nothing", "balan,Q2", "Novik,Q1", "novik,", "?!,Q1", "c,Q1,extra"]
    with pytest.raises(SystemExit) as stop:
        index("\n".join(["name,entity", *rows]), command="correct")
    assert bad_lines(stop) == [2, 4, 5, 7, 8, 9]
