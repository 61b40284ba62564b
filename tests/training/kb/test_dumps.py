import bz2
import gzip
import random
from xml.sax.saxutils import escape

import numpy as np
import pytest
import tiny_world
from tiny_world import SENTENCE

from deixis import CustomEntity, InputError, Linker
from deixis._evaluation.corpus import read_corpus
from deixis._linker import dispatcher_of
from deixis._shared.arrays import unit
from deixis.index.entities import read_entities
from deixis.training.kb.alignment import align
from deixis.training.kb.from_dumps import build
from deixis.training.kb.wikipedia import xml_dump
from deixis.training.kb.wikipedia.dump_files import open_dump
from deixis.training.kb.wikipedia.wikitext import Site, read_article

HEAD = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/"><siteinfo>
<base>https://en.wikipedia.org/wiki/Main_Page</base>
<namespaces><namespace key="0" /><namespace key="14">Category</namespace></namespaces></siteinfo>"""
PAGES = {
    **{
        title: f"'''{title}''' is beside [[{random.Random(title).choice(tiny_world.TITLES)}]]."
        for title in tiny_world.TITLES
    },
    "Quux (band)": "Quux is a band that played with [[Balan (band)|Balan]] and [[novik (band)]]. "
    "[[Category:Bands]]",
    "Fan": "A fan of [[The Quuxes|Qx]].",
    "Quux": "Quux may be [[Quux (band)]]. {{Disambiguation}}",
}
REDIRECTS = {"The Quuxes": "Quuxes", "Quuxes": "Quux (band)", "Loop": "Loop"}


def page(number, title, text="", redirect=None):
    target = f'<redirect title="{redirect}" />' if redirect else ""
    revision = f"<revision><id>1</id><text>{escape(text)}</text></revision>"
    return f"<page><title>{title}</title><ns>0</ns><id>{number}</id>{target}{revision}</page>"


@pytest.fixture
def build_index(deixis, tiny, tmp_path):
    articles = [page(number, *item) for number, item in enumerate(PAGES.items(), start=100)]
    streams = [HEAD, *articles, "</mediawiki>"]
    (tmp_path / "1.xml.bz2").write_bytes(b"".join(bz2.compress(part.encode()) for part in streams))
    (tmp_path / "2.xml").write_text(
        "".join([HEAD, *(page(9, t, redirect=r) for t, r in REDIRECTS.items()), "</mediawiki>"])
    )
    flags = [
        "--out",
        tmp_path / "kb",
        "--model",
        tiny / "bundle",
        "--cache-dir",
        tiny / "cache",
        "--workers",
        1,
    ]
    return lambda: deixis("index", "build", tmp_path / "1.xml.bz2", tmp_path / "2.xml", *flags)


def test_wikitext_becomes_prose_with_its_links_in_place():
    wikitext = "{{Box|a=[[Hidden]]}}'''A''' [[dog]]s &amp; [[b_c#x|''see'']].<ref>no</ref> "
    wikitext += "[[Category:X]][[fr:Y]][[Up: Down]]"
    article = read_article(wikitext, Site("", frozenset(["category"])))
    assert article.text == "A dogs & see. Up: Down"
    assert [(article.text[a:b], title) for a, b, title in article.mentions] == [
        ("dogs", "Dog"),
        ("see", "B c"),
        ("Up: Down",) * 2,
    ]
    assert article.links[0] == ("Hidden", "Hidden")


def popularity_and_types(bundle):
    rows = read_entities(bundle / "entities.parquet").to_pylist()
    return {row["title"]: (row["popularity"], row["type"]) for row in rows}


def test_a_build_that_was_killed_carries_on_and_then_links(
    build_index, tiny, load_tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr(xml_dump, "SHARD_CHARACTERS", 3000)
    with monkeypatch.context() as dying:
        dying.setattr(build, "write_vectors", lambda *_: pytest.fail("killed"))
        with pytest.raises(pytest.fail.Exception):
            build_index()
    monkeypatch.setattr(xml_dump, "_write_shard", None)
    assert "62 entities" in build_index()
    assert not (tmp_path / "kb.work").exists()
    assert [
        title
        for title, _ in popularity_and_types(tiny / "bundle").items()
        - popularity_and_types(tmp_path / "kb").items()
    ] == ["Rain"]

    linker = load_tiny(tmp_path / "kb")
    assert linker.entity("Quux") is linker.entity("Loop") is None
    assert linker.entity("The Quuxes").page_id == 160
    assert linker.find_entities("Qx")[0].title == "Quux (band)"
    known = linker.link(SENTENCE, retrieval="dense", threshold=0).mentions[0].entity
    assert (known.title, known.page_id, known.wikidata_id) == ("Balan (band)", 101, "Q2")
    new = linker.link("Then the band Quux played a song.", spans=[(14, 18)], threshold=0).mentions[0].entity
    assert new.title == "Quux (band)"
    documents = {
        document.title: document for document in read_corpus(tmp_path / "kb/wikipedia/articles-0.jsonl.xz")
    }
    assert [label.title for label in documents["Quux (band)"].mentions] == ["Balan (band)", "Novik (band)"]


def test_a_damaged_later_stream_of_a_dump_is_not_taken_for_its_end(tmp_path):
    (path := tmp_path / "page.sql.bz2").write_bytes(bz2.compress(b"first") + b"BZh9" + bytes(range(40)))
    with pytest.raises(InputError, match="stream 2 is damaged"), open_dump(path, "a dump") as file:
        file.read()


def test_a_dump_that_is_cut_short_is_refused(build_index, tmp_path):
    (tmp_path / "2.xml").write_text(HEAD + "<page><title>A")
    with pytest.raises(SystemExit, match=r"2\.xml as a MediaWiki XML dump"):
        build_index()
    assert not (tmp_path / "kb").exists()


def test_an_entity_that_the_model_never_saw_lands_among_those_that_link_to_it():
    random = np.random.default_rng(0)
    topics = np.arange(600) % 6
    truth = unit(random.normal(size=(6, 128))[topics] + 0.3 * random.normal(size=(600, 128)))
    sources = np.repeat(np.arange(600), 8)
    links = sources, 6 * random.integers(100, size=len(sources)) + topics[sources]
    aligned, described = truth * (np.arange(600) < 500)[:, None], unit(random.normal(size=(600, 128)))
    align(aligned, np.arange(500, 600), np.arange(500), described.__getitem__, links)
    assert np.array_equal(aligned[:500], truth[:500])
    assert (aligned[500:] * truth[500:]).sum(axis=1).mean() > 0.8


def test_ids_and_redirects_are_filled_in_from_sql_dumps(deixis, tiny, load_tiny, tmp_path):
    tables = {
        "page": (
            "page_id page_namespace page_title page_is_redirect",
            r"(501,0,'Balan_(band)',0),(502,0,'Balan\'s_crew',1),(503,1,'Novik_(band)',0)",
        ),
        "page_props": (
            "pp_page pp_propname pp_value",
            "(501,'wikibase_item','Q777'),(501,'defaultsort','x')",
        ),
        "redirect": ("rd_from rd_namespace rd_title rd_interwiki", "(502,0,'Balan_(band)','')"),
    }
    for name, (columns, values) in tables.items():
        definitions = "".join(f"  `{column}` varbinary(255) NOT NULL,\n" for column in columns.split())
        sql = (
            f"CREATE TABLE `{name}` (\n{definitions}) ENGINE=InnoDB;\nINSERT INTO `{name}` VALUES {values};\n"
        )
        (tmp_path / f"{name}.sql.gz").write_bytes(gzip.compress(sql.encode()))
    deixis("index", "add-ids", *tmp_path.glob("*.gz"), "--model", tiny / "bundle", "--out", tmp_path / "kb")
    linker = load_tiny(tmp_path / "kb")
    assert popularity_and_types(tmp_path / "kb") == popularity_and_types(tiny / "bundle")
    band = linker.entity("Balan's crew")
    assert (band.title, band.page_id, band.wikidata_id) == ("Balan (band)", 501, "Q777")
    assert linker.entity("Novik (band)") == load_tiny().entity("Novik (band)")
    assert linker.entity("Balan City").title == "Balan (town)"


def test_a_dump_without_site_information_is_of_the_wikipedia_in_its_language(tmp_path):
    opening = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/" xml:lang="fr">'
    (tmp_path / "in.xml").write_text(
        f"{opening}{page(1, 'Lyon', '[[Rhône]] [[Category:Ville]]')}</mediawiki>"
    )
    site, shards = xml_dump.parse_dumps([tmp_path / "in.xml"], tmp_path / "shards", 1)
    assert site.url == "https://fr.wikipedia.org/wiki/"
    (lyon,) = xml_dump.read_shards(shards, xml_dump.LINKS, "Reading")
    assert lyon == {"title": "Lyon", "links": [["Rhône", "Rhône"]]}


def test_a_content_export_is_read_like_the_older_dumps(tmp_path):
    def revised(title, namespace, text):
        facts = '<timestamp>2026-01-01T00:00:00Z</timestamp><contributor deleted="deleted" />'
        facts += "<origin>7</origin><model>wikitext</model><format>text/x-wiki</format>"
        revision = f"<revision><id>7</id>{facts}{text}<sha1 /></revision>"
        return f"<page><title>{title}</title><ns>{namespace}</ns><id>1</id>{revision}</page>"

    generator = "<generator>MediaWiki Content File Export 0.3</generator><case>first-letter</case>"
    content = [
        HEAD.replace("0.10", "0.11").replace("<namespaces>", f"{generator}<namespaces>"),
        revised("Lyon", 0, '<text bytes="10" sha1="a1" xml:space="preserve">[[Rhône]]</text>'),
        revised("Talk:Lyon", 1, '<text bytes="4">Talk</text>'),
        revised("Empty", 0, '<text bytes="0" />'),
        revised("Hidden", 0, '<text bytes="-1" deleted="deleted" />'),
        "</mediawiki>",
    ]
    (path := tmp_path / "enwiki-2026-02-01-p1p9.xml.bz2").write_bytes(bz2.compress("".join(content).encode()))
    _, shards = xml_dump.parse_dumps([path], tmp_path / "shards", 1)
    links = {page["title"]: page["links"] for page in xml_dump.read_shards(shards, xml_dump.LINKS, "Reading")}
    assert links == {"Lyon": [["Rhône", "Rhône"]], "Empty": [], "Hidden": []}


def test_the_default_model_links_with_a_real_dump(deixis, shared_data, tmp_path):
    dump = shared_data / "formats" / "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
    deixis("index", "build", dump, "--out", tmp_path / "kb")
    mentions = (
        Linker.load(tmp_path / "kb", device="cpu")
        .link("Lincoln never visited Alaska.", retrieval="dense")
        .mentions
    )
    assert [(m.entity.title, m.entity.page_id) for m in mentions] == [
        ("Abraham Lincoln", 307),
        ("Alaska", 624),
    ]


def test_a_new_entitys_type_is_shown_only_if_its_text_states_it(deixis, tiny, load_tiny, tmp_path):
    pages = [page(1, "Quux", "Quux is a village in a valley."), page(2, "Quuy", "Then [[Quux]] flooded.")]
    (tmp_path / "en.xml").write_text("".join([HEAD, *pages, "</mediawiki>"]))
    flags = ["--model", tiny / "bundle", "--cache-dir", tiny / "cache", "--workers", 1]
    deixis("index", "build", tmp_path / "en.xml", "--out", tmp_path / "kb", *flags)
    linker = load_tiny(tmp_path / "kb")
    assert (linker.entity("Quux").types[:1], linker.entity("Quuy").types) == (("City",), ())
    assert all(kind for _, kind in popularity_and_types(tmp_path / "kb").values())


def test_the_articles_of_another_wiki_are_not_custom_entities(deixis, tiny, load_tiny, tmp_path):
    head = HEAD.replace("en.wikipedia.org", "de.wikipedia.org")
    (tmp_path / "de.xml").write_text("".join([head, page(1, "Quux", "Quux ist da."), "</mediawiki>"]))
    flags = ["--model", tiny / "bundle", "--cache-dir", tiny / "cache", "--workers", 1]
    deixis("index", "build", tmp_path / "de.xml", "--out", tmp_path / "kb", *flags)
    linker = load_tiny(tmp_path / "kb")
    store = linker._engine.store_with([CustomEntity("q-1", "Quuy")])
    assert [store.is_custom(row) for row in range(2)] == [False, True]
    dispatcher = dispatcher_of(linker)
    assert [dispatcher.is_custom(store.entities.entity(row)) for row in range(2)] == [False, True]
