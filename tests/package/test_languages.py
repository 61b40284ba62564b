"""`language` and `warnings`, by every way in."""

import csv
import json
import subprocess
import sys
from dataclasses import replace

import pyarrow.parquet
import pytest
import spacy
from serving import refusal, serving
from tiny_world import SENTENCE

from deixis import Client, CustomEntity, Document, InputError, Linker
from deixis.model.bundle.manifest import Bundle

GERMAN = "Gestern hat die Gruppe Balan für 1.000,50 € ein neues Lied gespielt, und zwar am 3. April 2024."
ITALIAN = "Ieri sera il gruppo Balan ha suonato una canzone nuova per tutti gli amici."


@pytest.fixture(scope="module")
def bilingual(tiny_linker):
    return Linker(replace(tiny_linker._engine, languages=("en", "de")))


@pytest.fixture(scope="module")
def server(bilingual):
    with serving(bilingual) as client:
        yield client


def subjects(warnings):
    return [warning.partition(":")[0] for warning in warnings]


def test_a_manifest_without_languages_reads_english_and_keeps_its_version(bundle_copy, load_tiny):
    def opened(**fields):
        manifest = json.loads((bundle_copy / "manifest.json").read_text())
        manifest.pop("languages", None)
        (bundle_copy / "manifest.json").write_text(json.dumps(manifest | fields))
        return Bundle.open(bundle_copy).version, load_tiny(bundle_copy)._jobs.info()["languages"]

    version, languages = opened()
    assert languages == ["en"]
    assert opened(languages=["en"]) == (version, ["en"])
    other_version, languages = opened(languages=["en", "de"])
    assert (other_version != version, languages) == (True, ["en", "de"])
    assert load_tiny(bundle_copy, detector="hmm")._jobs.info()["languages"] == ["en"]


@pytest.mark.parametrize(("route", "more"), [("/link", {}), ("/link/candidates", {"candidates": ["Q2"]})])
def test_a_reply_has_its_language_and_only_real_warnings(server, route, more):
    def asked(text, **fields):
        reply = server.post(route, json={"text": text, **fields, **more}).json()
        return reply["language"], subjects(reply["warnings"]) if "warnings" in reply else None

    assert asked(SENTENCE) == ("en", None)
    assert asked(GERMAN) == ("de", None)
    assert asked(ITALIAN) == ("it", ["language"])
    assert asked(ITALIAN, language="en_US") == ("en", None)
    assert asked("Balan", language="DE-at") == ("de", None)
    assert asked("Balan?", context=GERMAN) == ("de", None)
    assert asked(GERMAN, detector="rules") == ("de", ["language"])
    assert server.get("/info").json()["languages"] == ["en", "de"]


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("/link", {"text": "a", "language": "xx"}, "language"),
        ("/link/batch", {"documents": [], "language": "xx"}, "language"),
        ("/link/batch", {"documents": [{"text": "a", "language": "xx"}]}, "documents.0.language"),
    ],
)
def test_an_unknown_code_is_refused_with_the_known_ones(server, route, body, field):
    status, _, message = refusal(server.post(route, json=body))
    assert (status, message.partition(": ")[0]) == (422, field)
    assert {"de", "en", "es", "fr", "zu"} <= set(message.split())


def test_a_documents_language_replaces_the_batchs_in_linker_and_client(server, bilingual):
    documents = [SENTENCE, Document(ITALIAN, language="auto"), Document(SENTENCE, language="en")]
    results = bilingual.link_many(documents, language="de")
    assert [(r.language, subjects(r.warnings)) for r in results] == [
        ("de", []),
        ("it", ["language"]),
        ("en", []),
    ]
    with Client(str(server.base_url)) as client:
        assert client.link_many(documents, language="de") == results
        for linker in (client, bilingual):
            with pytest.raises(InputError, match="'xx' is not a known code"):
                linker.link_many([Document("a", language="xx")])


@pytest.mark.parametrize("detector", ["bert", "hmm", "rules"])
def test_dates_and_amounts_are_left_out_of_other_languages(bilingual, detector):
    def values(**options):
        result = bilingual.link(GERMAN, expressions=True, detector=detector, **options)
        return [m.value for m in result.mentions if m.value], "expressions" in subjects(result.warnings)

    assert values() == ([], True)
    assert values(language="en")[0]


def test_concepts_are_left_out_of_other_languages(linker):
    def concepts(language):
        result = linker.link("Doctors treat diabetes with insulin.", concepts=True, language=language)
        return any(m.type == "CONCEPT" for m in result.mentions), "concepts" in subjects(result.warnings)

    assert (concepts("en"), concepts("de")) == ((True, False), (False, True))


def test_an_unread_language_keeps_only_known_spellings_with_lower_scores(tiny_linker):
    text = f"{SENTENCE}Then the band Balann played a song. Then the band novik played a song."
    spans = [(14, 19), (49, 55), (85, 90)]
    read, unread = (
        tiny_linker.link(text, spans=spans, threshold=0, language=code).mentions for code in ("en", "it")
    )
    assert all(mention.entity for mention in read)
    assert [mention.entity for mention in unread] == [read[0].entity, None, None]
    assert 0.5 < unread[0].score < read[0].score
    assert [mention.text for mention in tiny_linker.link(text, language="it").mentions] == ["Balan"]


def test_an_unread_language_still_has_custom_entities_and_corrections(deixis, tiny, load_tiny, tmp_path):
    (tmp_path / "pins.csv").write_text("name,entity\nBalano Nuovo,Kedor (town)\n")
    flags = ["--model", tiny / "bundle", "--cache-dir", tiny / "cache", "--out", tmp_path / "layer"]
    deixis("index", "correct", tmp_path / "pins.csv", *flags)
    linker = load_tiny(tmp_path / "layer")
    pinned = linker.link("Ieri sera siamo andati tutti a Balano Nuovo con gli amici.")
    assert (pinned.language, [m.entity.id for m in pinned.mentions][:1]) == ("it", ["Kedor_(town)"])
    custom = {"spans": [(14, 18)], "candidates": [CustomEntity("c1", "quux")], "threshold": 0}
    read, unread = (
        linker.link("Then the band quux played.", language=code, **custom) for code in ("en", "it")
    )
    assert unread.mentions == read.mentions
    assert unread.mentions[0].entity.id == "c1"


def test_links_in_unread_languages_are_as_reliable_as_their_scores(linker, monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath / "benchmarks")
    from languages import unmarked

    lines = (request.config.rootpath / "benchmarks" / "unread_languages.jsonl").read_bytes().splitlines()
    cases = [unmarked(case["text"], linker) for case in map(json.loads, lines) if case["half"] == "dev"]
    results = linker.link_many(text for text, _ in cases)
    links = [
        (m.score, gold.get((m.start, m.end)) == m.entity.id)
        for (_, gold), result in zip(cases, results, strict=True)
        for m in result.mentions
        if m.entity
    ]
    assert len(links) > 120
    assert sum(is_right for _, is_right in links) >= sum(score for score, _ in links)


def test_spotlights_paths_give_the_language(server):
    def warnings(prefix, text):
        reply = server.post(f"/{prefix}/annotate", data={"text": text})
        assert reply.json()["@text"] == text
        return reply.headers.get("warning", "")

    assert warnings("de", ITALIAN) == warnings("en", ITALIAN) == warnings("rest", GERMAN) == ""
    assert "French (fr)" in warnings("fr", SENTENCE)
    assert "Spanish (es)" in warnings("es", SENTENCE)
    assert "Italian (it)" in warnings("rest", ITALIAN)


def test_azure_takes_the_languages_that_the_model_reads(server):
    given = {"read": "de-CH", "unread": "fr", "unknown": "xx", "detected": None}
    documents = [{"id": name, "text": ITALIAN, "language": code} for name, code in given.items()]
    reply = server.post("/text/analytics/v3.1/entities/linking", json={"documents": documents}).json()
    assert {item["id"]: len(item["warnings"]) for item in reply["documents"]} == {"read": 0, "detected": 1}
    assert [item["error"]["innererror"]["code"] for item in reply["errors"]] == [
        "UnsupportedLanguageCode"
    ] * 2


def test_spacy_gives_its_pipelines_language_unless_that_is_english(server):
    def annotated(code, text):
        nlp = spacy.blank(code)
        nlp.add_pipe("deixis", config={"url": str(server.base_url)})
        doc = nlp(text)
        return doc._.link_language, subjects(doc._.link_warnings)

    assert annotated("de", "Balan") == ("de", [])
    assert annotated("en", ITALIAN) == annotated("xx", ITALIAN) == ("it", ["language"])


@pytest.fixture
def table(tmp_path):
    rows = [["text", "Language"], [SENTENCE, "fr-CA"], [ITALIAN, ""], [ITALIAN, "Python"], [SENTENCE, ""]]
    with (tmp_path / "in.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
    return tmp_path / "in.csv"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_table_gives_and_gets_a_language_column(deixis, tiny_flags, table, name):
    deixis("link", table, "--out", out := table.with_name(name), *tiny_flags)
    if name == "out.csv":
        rows = list(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    else:
        rows = pyarrow.parquet.read_table(out).to_pylist()
    assert {row["id"]: row["language"] for row in rows} == {"0": "fr", "1": "it", "2": "it", "3": "en"}


def test_the_option_beats_a_column_that_was_not_asked_for(deixis, tiny_flags, table):
    lines = deixis("link", table, "--language", "EN", *tiny_flags).splitlines()
    assert {json.loads(line)["language"] for line in lines} == {"en"}


def test_a_named_column_is_checked_and_each_warning_is_printed_once(tiny_flags, table):
    flags = ["--language-column", "language", "--language", "fr", *tiny_flags]
    run = subprocess.run(
        [sys.executable, "-m", "deixis", "link", table, *flags], capture_output=True, text=True
    )
    first, second, third, _ = map(json.loads, run.stdout.splitlines())
    assert [(line["language"], subjects(line["warnings"])) for line in (first, second)] == [
        ("fr", ["language"])
    ] * 2
    assert "language: 'Python' is not a known code" in third["error"]["message"]
    assert run.stderr.count("French (fr)") == 1
