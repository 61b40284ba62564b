import pytest
from serving import refusal
from tiny_world import ENTITIES, SENTENCE, TITLES

import deixis

BAND = {
    "id": "Balan_(band)",
    "title": "Balan (band)",
    "url": "https://en.wikipedia.org/wiki/Balan_(band)",
    "page_id": 2,
    "wikidata_id": "Q2",
    "types": ["MusicGroup", "Organization"],
    "description": None,
}


def test_a_reply_has_the_contracts_shape(tiny_client, tiny_linker):
    mention = {
        "start": 14,
        "end": 19,
        "text": "Balan",
        "type": "ORGANIZATION",
        "entity": BAND,
        "alternatives": [],
        "cluster": 0,
    }
    assert tiny_client.post("/link", json={"text": SENTENCE}).json() == {
        "language": "en",
        "model": tiny_linker.model,
        "mentions": [mention | {"score": pytest.approx(1, abs=0.1)}],
    }


def test_no_spans_and_an_empty_list_of_spans_differ(tiny_client):
    counts = [
        len(tiny_client.post("/link", json={"text": SENTENCE, "spans": s}).json()["mentions"])
        for s in (None, [])
    ]
    assert counts == [1, 0]


def test_below_the_threshold_the_best_candidate_is_the_first_alternative(tiny_linker):
    options = {"candidates": ["Suret (firm)"], "top_k": 1}
    (kept,) = tiny_linker.link(SENTENCE, threshold=0, **options).mentions
    (dropped,) = tiny_linker.link(SENTENCE, threshold=1, **options).mentions
    assert (dropped.entity, dropped.score) == (None, kept.score)
    assert dropped.alternatives == [deixis.Alternative(kept.entity, kept.score)]


def test_a_batch_keeps_its_order_and_fails_only_its_bad_documents(tiny_client):
    body = b"""{"documents": [
        {"id": "a", "text": "%s"}, {"id": 7, "text": "x", "spans": [{"start": 0, "end": 2}]},
        {"text": "\\ud800"}, {"id": "a", "text": "", "candidates": ["Nowhere"]}]}""" % SENTENCE.encode()
    good, out_of_range, surrogate, filtered = tiny_client.post("/link/batch", content=body).json()["results"]
    assert good == {
        "language": "en",
        "id": "a",
        "mentions": tiny_client.post("/link", json={"text": SENTENCE}).json()["mentions"],
    }
    assert (out_of_range["id"], out_of_range["error"]["code"]) == (7, "invalid_request")
    assert surrogate["id"] == 2
    assert "surrogate" in surrogate["error"]["message"]
    assert filtered == {"id": "a", "language": "en", "mentions": [], "unknown_candidates": ["Nowhere"]}


def test_an_empty_batch_has_no_results(tiny_client):
    assert tiny_client.post("/link/batch", json={"documents": []}).json()["results"] == []


@pytest.mark.parametrize("reference", ["Balan_(band)", "Balan (band)", "Q2"])
def test_an_entity_is_found_by_its_id(tiny_client, reference):
    assert tiny_client.get(f"/entities/{reference}").json() == BAND


def test_an_id_may_hold_a_slash(client):
    assert client.get("/entities/AC/DC").json() == client.get("/entities/AC%2FDC").json()
    assert client.get("/entities/AC/DC").json()["title"] == "AC/DC"


@pytest.mark.parametrize("title", ["Balan", "Old name", "Red link", "Nowhere"])
def test_what_is_no_article_is_no_entity(tiny_client, title):
    assert refusal(tiny_client.get(f"/entities/{title}"))[:2] == (404, "not_found")


@pytest.mark.parametrize("query", ["Balan", "BALAN", "bala"])
def test_entities_are_found_by_name_or_prefix(tiny_client, query):
    found = tiny_client.get("/entities", params={"q": query}).json()["entities"]
    assert {entity["title"] for entity in found} == set(TITLES[:3])
    assert tiny_client.get("/entities", params={"q": query, "limit": 1}).json()["entities"] == found[:1]


def test_info_says_what_runs_where(tiny_client):
    info = tiny_client.get("/info").json()
    assert (info["entities"], info["device"], info["runtime"]) == (ENTITIES, "cpu", "onnxruntime-int8")
    assert info["index"] == {"kind": "faiss-fast-scan", "device": "cpu"}
    assert info["limits"]["queue_requests"] == 512


def test_every_example_in_the_docs_works(client):
    spec = client.get("/openapi.json").json()
    posts = {
        path: item["post"]["requestBody"]["content"] for path, item in spec["paths"].items() if "post" in item
    }
    assert len(posts) == 30
    for path, content in posts.items():
        ((kind, body),) = content.items()
        if kind == "text/turtle":
            reply = client.post(path, content=body["example"])
            assert "taIdentRef" in reply.text
        elif kind == "application/json":
            schema = spec["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]]
            reply = client.post(path, json=schema["examples"][0])
            assert ("Marie_Curie" if path == "/api" else "en.wikipedia.org") in reply.text, path
        elif path == "/reconcile":
            reply = client.post(
                path, data={"queries": body["schema"]["properties"]["queries"]["examples"][0]}
            )
            assert reply.json()["q0"]["result"][0]["name"].startswith("Mercury")
        else:
            reply = client.post(path, data={"text": body["schema"]["properties"]["text"]["examples"][0]})
            assert "Marie Curie" in reply.text, path


def test_the_public_names_are_deliberate():
    assert {name for name in deixis.__all__ if getattr(deixis, name)} == {
        *("Linker", "Document", "Span", "UnlinkedName", "Result", "Mention", "Entity", "Alternative"),
        *("Client", "AsyncClient", "CustomEntity", "Money", "SalientEntity"),
        *("DeixisError", "InputError", "BundleError", "DeviceError", "ServiceError"),
    }
