"""`deixis train --fine-tune`, on data that has the tables of today's entities."""

import json
import lzma
import random
import shutil

import pytest
import tiny_world

from deixis import Linker
from deixis.model.bundle.manifest import Bundle
from deixis.training.bundling import train_bundle
from deixis.training.kb.from_data.articles import choose_articles
from deixis.training.kb.from_data.links import Links
from deixis.training.recipe import FINE_TUNING, FINE_TUNING_ON_KEPT_ENTITIES, make_runner, runner_on_bundle

WELL_KNOWN = """title\ttype\tfame\tdescription\taliases\ttickers\tformer_titles\tconfirmed
Quorva\tCorporation\t3\ta firm that sold its shares\tQuorva Labs\tNYSE: QRV\t\tname
Kedor Holdings\tCorporation\t2\ta firm\t\t\tKedor (firm)\tseen
"""
FACTS = """title\tpage_id\twikidata_id\tsitelinks\ttypes\taliases\ttickers\tdescription\tmatched_by
Quorva\t\tQ800\t12\torganization\t\t\t\ttitle
"""
TARGETS = [{"title": f"Page {i}", "targets": ["Often linked", f"Seldom linked {i}"]} for i in range(3)]


@pytest.fixture(scope="module")
def tuned(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    data = shutil.copytree(tiny / "data", folder / "data")
    pages = [*TARGETS, {"title": "Novik Trio", "targets": ["Novik (band)"]}]
    files = {"well-known.tsv": WELL_KNOWN, "facts-2.tsv": FACTS}
    for name, text in (files | {"page-targets.jsonl": "\n".join(map(json.dumps, pages))}).items():
        (data / "wikipedia" / f"{name}.xz").write_bytes(lzma.compress(text.encode()))
    usual = tiny_world.runner(tiny, folder / "work", tuning_passes=0.01, encoder_rate=1e-3)
    earlier = Bundle.open(tiny / "bundle")
    runner = make_runner(usual.folder, data, usual.settings, "cpu", usual.cache, earlier=earlier)
    train_bundle(runner_on_bundle(runner, FINE_TUNING, earlier), folder / "bundle")
    return folder / "bundle"


def test_the_network_and_its_rankers_are_tuned_and_the_classical_parts_stay(tuned, tiny, load_tiny):
    before, after = (Bundle.open(folder).manifest.sha256 for folder in (tiny / "bundle", tuned))
    changed = {name for name in before if before[name] != after[name]}
    assert {"encoder.safetensors", "default.heads.safetensors", "entities.parquet"} <= changed
    assert {"default.ranker.safetensors", "fast.ranker.safetensors"} <= changed
    assert not any("classical" in name or "hmm" in name for name in changed)
    (mention,) = load_tiny(tuned).link("Then the band Novik played a song.").mentions
    assert mention.entity.title == "Novik (band)"


def test_it_gains_the_entities_names_and_types_of_the_recent_tables(tuned, load_tiny):
    linker = load_tiny(tuned)
    assert linker.entity("Q800").types == ("Corporation", "Organization")
    assert [linker.find_entities(name)[0].title for name in ("QRV", "Quorva Labs")] == ["Quorva", "Quorva"]
    assert linker.entity("Novik Trio").title == "Novik (band)"
    assert linker.entity("Often linked") and not linker.entity("Seldom linked 0")


def test_every_earlier_id_still_resolves(tuned, load_tiny):
    linker = load_tiny(tuned)
    titles = {title: linker.entity(title).title for title in tiny_world.TITLES}
    assert {old: new for old, new in titles.items() if old != new} == {"Kedor (firm)": "Kedor Holdings"}


def test_an_article_keeps_the_ids_that_the_data_lists_under_its_redirect(tiny, tmp_path):
    data = shutil.copytree(tiny / "data", tmp_path / "data")
    table = data / "wikipedia" / "entities.tsv.xz"
    listed, moved = b"Balan (town)\t1\tQ1\t", b"Balan City\t1\tQ1\t1\tunconfirmed\nBalan (town)\t\t\t"
    rows = lzma.decompress(table.read_bytes())
    assert listed in rows
    table.write_bytes(lzma.compress(rows.replace(listed, moved)))
    links = Links.open(tiny_world.runner(tiny, tiny / "work").result("links"))
    articles = choose_articles(data, links, tiny_world.TITLES, {"Balan City": "Balan (town)"})
    town = articles.metadata["Balan (town)"]
    assert (town.page_id, town.qid, articles.redirects["Balan City"]) == (1, 1, "Balan (town)")


def test_a_layer_follows_an_entity_that_was_merged(tuned, deixis, tiny, tmp_path):
    (tmp_path / "entities.csv").write_text("id,name,same_as\nk-1,Kedor Group,Kedor (firm)\n")
    (tmp_path / "corrections.csv").write_text("name,entity\nNovik,Kedor (firm)\n")
    cache = ["--cache-dir", tiny / "cache"]
    for command, file in (("add", "entities.csv"), ("correct", "corrections.csv")):
        layer = tmp_path / command
        deixis("index", command, tmp_path / file, "--out", layer, "--model", tiny / "bundle", *cache)
        manifest = json.loads((layer / "manifest.json").read_bytes())
        (layer / "manifest.json").write_text(json.dumps(manifest | {"base": str(tuned)}))
    added, corrected = (Linker.load(tmp_path / name, cache_dir=tiny / "cache") for name in ("add", "correct"))
    assert added.entity("Kedor Holdings").id == "k-1"
    assert corrected.link("Then the band Novik played a song.").mentions[0].entity.title == "Kedor Holdings"


def test_the_rankers_can_be_kept_while_the_network_is_tuned(deixis, tiny, tmp_path):
    flags = ["--data", tiny / "data", "--model", tiny / "bundle", "--out", tmp_path / "out", "--keep-rankers"]
    flags += ["--networks-only", "--tuning-passes", 0.003, "--device", "cpu", "--cache-dir", tiny / "cache"]
    with pytest.raises(SystemExit, match="needs --fine-tune"):
        deixis("train", *flags)
    deixis("train", "--fine-tune", *flags)
    before, after = (Bundle.open(folder).manifest.sha256 for folder in (tiny / "bundle", tmp_path / "out"))
    changed = {name for name in before if before[name] != after[name]}
    assert "default.heads.safetensors" in changed
    assert not any("ranker" in name for name in changed)


def test_with_kept_entities_it_learns_another_language(tiny, load_tiny, tmp_path):
    data = shutil.copytree(tiny / "data", tmp_path / "data")
    (data / "languages" / "train").mkdir(parents=True)
    names = "title\tlanguage\tname\nNovik (band)\tde\tNowigg\nNo such title\tde\tNichts\n"
    (data / "languages" / "names.tsv.xz").write_bytes(lzma.compress(names.encode()))
    documents = (tiny_world.document(random.Random(i), f"de-{i}") for i in range(9))
    (data / "languages" / "train" / "everyday-de.jsonl").write_text("\n".join(map(json.dumps, documents)))
    usual = tiny_world.runner(
        tiny, tmp_path / "work", tuning_passes=0.003, ranker_epochs=1, ranker_characters=900
    )
    earlier = Bundle.open(tiny / "bundle")
    runner = make_runner(usual.folder, data, usual.settings, "cpu", usual.cache, earlier=earlier)
    manifest = train_bundle(runner_on_bundle(runner, FINE_TUNING_ON_KEPT_ENTITIES, earlier), tmp_path / "out")
    assert (earlier.manifest.languages, manifest.languages) == (("en",), ("en", "de"))
    assert manifest.sha256["entities.parquet"] == earlier.manifest.sha256["entities.parquet"]
    linker, found = load_tiny(tmp_path / "out"), {}
    for language in ("de", "en"):
        options = {"spans": [(14, 20)], "language": language, "retrieval": "aliases", "threshold": 0}
        (mention,) = linker.link("Then the band Nowigg played a song.", **options).mentions
        found[language] = mention.entity and mention.entity.title
    assert found == {"de": "Novik (band)", "en": None}
