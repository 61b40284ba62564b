"""The names in other languages follow their entities through every command that writes a bundle."""

import gzip

import pytest
from tiny_world import TITLES
from wikimedia import Wiki, serving_dumps, sql

from deixis.index import tables
from deixis.index.entities import read_entities
from deixis.index.foreign_aliases import FOREIGN_ALIASES, foreign_key
from deixis.model.bundle.manifest import Bundle, write_manifest
from deixis.training.kb.foreign_names import write_foreign_aliases

TOWN, BAND, DELETED = "Suvik (town)", "Novik (band)", "Kelan (firm)"


@pytest.fixture
def model(bundle_copy):
    """The tiny model, as if it read German and French."""
    manifest = Bundle.open(bundle_copy).manifest.model_copy(update={"languages": ("en", "de", "fr")})
    row = read_entities(bundle_copy / tables.ENTITIES)["title"].to_pylist().index
    names = [("de", "Sauwick", row(TOWN)), ("fr", "Nauvique", row(BAND)), ("de", "Köhlan", row(DELETED))]
    uses = {(foreign_key("Sauwick", "de"), row(TOWN)): 7}
    write_foreign_aliases(names, uses, bundle_copy / tables.ENTITIES, bundle_copy / FOREIGN_ALIASES)
    (bundle_copy / "manifest.json").unlink()
    write_manifest(bundle_copy, manifest)
    return bundle_copy


@pytest.fixture
def wiki():
    wiki = Wiki()
    for number, title in enumerate(TITLES, start=1):
        if title != DELETED:
            wiki.article(number, title, number, views=100)
    # They sort first, so every row changes.
    wiki.article(700, "Aardvark Bay", 7000, views=50)
    wiki.article(701, "Abbey Hill", 7001, views=50)
    return wiki


@pytest.fixture
def site(wiki, tmp_path):
    wiki.langlink(700, "de", "Erdferkelbucht (Ort)")
    wiki.langlink(700, "fr", "Baie de l'Oryctérope")
    wiki.langlink(700, "it", "Baia")
    wiki.langlink(701, "de", "Bergland#Abteien")
    wiki.langlink(701, "fr", "")
    wiki.langlink(999, "de", "Kategorie:Orte")
    wiki.langlink(TITLES.index(TOWN) + 1, "de", "Sauwick")
    wiki.publish(tmp_path / "site")
    return tmp_path / "site"


@pytest.fixture
def sync(deixis, model, tmp_path):
    def run(source, *flags):
        deixis("index", "sync", "--from", source, "--model", model, "--out", tmp_path / "kb", *flags)
        return tmp_path / "kb"

    return run


def names_of(bundle):
    """The manifest's languages, and each alias with its entity's title and its count."""
    opened, titles = Bundle.open(bundle), read_entities(bundle / tables.ENTITIES)["title"].to_pylist()
    rows = tables.read_table(bundle / FOREIGN_ALIASES).to_pylist() if FOREIGN_ALIASES in opened.files else []
    return opened.manifest.languages, [(row["key"], titles[row["entity"]], row["news"]) for row in rows]


CARRIED = [("de:sauwick", TOWN, 7), ("fr:nauvique", BAND, 0)]


def test_a_sync_adds_todays_titles_to_the_models_names(sync, site, load_tiny):
    with serving_dumps(site) as server:
        synced = sync(server.url)
    new = [("de:erdferkelbucht", "Aardvark Bay", 0), ("fr:baiedelorycterope", "Aardvark Bay", 0)]
    assert names_of(synced) == (("en", "de", "fr"), sorted(CARRIED + new))
    options = {"spans": [(0, 14)], "retrieval": "aliases", "threshold": 0}
    german, english = (
        load_tiny(synced).link("Erdferkelbucht", language=code, **options) for code in ("de", "en")
    )
    assert (german.mentions[0].entity.title, english.mentions[0].entity) == ("Aardvark Bay", None)


def test_a_sync_keeps_only_the_languages_that_are_asked_for(sync, site):
    languages, names = names_of(sync(site, "--languages", "FR, en"))
    assert (languages, [key for key, _, _ in names]) == (
        ("en", "fr"),
        ["fr:baiedelorycterope", "fr:nauvique"],
    )


def test_a_sync_of_english_alone_downloads_no_langlinks(sync, site):
    with serving_dumps(site) as server:
        assert names_of(sync(server.url, "--languages", "en")) == (("en",), [])
    assert not any("langlinks" in path for path, _ in server.requests)


@pytest.mark.parametrize("tag", ["it", "xx", "auto"])
def test_a_language_that_the_model_does_not_read_is_refused(sync, site, tag):
    with pytest.raises(SystemExit, match=f"reads only en, de, fr, and not '{tag}'"):
        sync(site, "--languages", f"de,{tag}")


def test_a_dump_without_langlinks_does_unless_languages_are_asked_for(sync, wiki, tmp_path, monkeypatch):
    wiki.publish(tmp_path / "site")
    with pytest.raises(SystemExit, match=r"needs .*langlinks"):
        sync(tmp_path / "site", "--languages", "de")
    printed = []
    monkeypatch.setattr("builtins.print", lambda message, **_: printed.append(message))
    assert names_of(sync(tmp_path / "site")) == (("en", "de", "fr"), CARRIED)
    assert any("no finished langlinks" in message for message in printed)


def test_adding_ids_keeps_the_names(deixis, model, wiki, tmp_path):
    (tmp_path / "page.sql.gz").write_bytes(gzip.compress(sql("page", wiki.rows["page"])))
    deixis("index", "add-ids", tmp_path / "page.sql.gz", "--model", model, "--out", tmp_path / "kb")
    assert names_of(tmp_path / "kb") == names_of(model)


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("en.wikipedia.org", (("en", "de", "fr"), CARRIED)),
        ("de.wikipedia.org", (("en", "de"), [])),
        ("wiki.example.org", (("en",), [])),
    ],
)
def test_a_build_keeps_the_names_of_the_entities_that_it_knows(deixis, tiny, model, tmp_path, host, expected):
    head = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">'
    namespaces = '<namespaces><namespace key="0"/></namespaces>'
    site = f"<siteinfo><base>https://{host}/wiki/Main</base>{namespaces}</siteinfo>"
    pages = (
        f"<page><title>{title}</title><ns>0</ns><id>{number}</id>"
        f"<revision><id>1</id><text>It is near [[{TOWN}]].</text></revision></page>"
        for number, title in enumerate([TOWN, BAND, "Quux"], start=1)
    )
    (tmp_path / "dump.xml").write_text("".join([head, site, *pages, "</mediawiki>"]))
    flags = ["--model", model, "--cache-dir", tiny / "cache", "--workers", 1]
    deixis("index", "build", tmp_path / "dump.xml", "--out", tmp_path / "kb", *flags)
    assert names_of(tmp_path / "kb") == expected
