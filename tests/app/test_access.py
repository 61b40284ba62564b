import pytest
from serving import refusal, serving

KEY = "s3cret"
ORIGIN = "https://news.example"


@pytest.fixture(scope="module")
def guarded(tiny_linker):
    with serving(tiny_linker, api_key=KEY, cors_origins=(ORIGIN,)) as client:
        yield client


def test_only_the_probes_and_the_docs_are_open(guarded):
    paths = guarded.get("/openapi.json").json()["paths"]
    statuses = {path: guarded.request(next(iter(item)), path).status_code for path, item in paths.items()}
    assert {path: status for path, status in statuses.items() if status != 401} == {
        "/health": 200,
        "/ready": 200,
    }
    assert {path for path, item in paths.items() if "security" not in next(iter(item.values()))} == {
        "/health",
        "/ready",
    }
    assert guarded.get("/", follow_redirects=True).is_success


@pytest.mark.parametrize("scheme", ["Bearer", "bearer"])
def test_the_key_is_a_bearer_token(guarded, scheme):
    assert guarded.post("/link", json={"text": ""}, headers={"Authorization": f"{scheme} {KEY}"}).is_success


def test_the_key_is_a_url_option(guarded):
    turtle = '<urn:x> <http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#isString> "" .'
    assert guarded.post("/gerbil", params={"key": KEY}, content=turtle).is_success


@pytest.mark.parametrize("wrong", ["", "s3cre", "s3crett", "é"])
def test_a_wrong_key_is_refused(guarded, wrong):
    reply = guarded.get(
        "/info", params={"key": wrong}, headers={"Authorization": f"Bearer {wrong}".strip().encode()}
    )
    assert refusal(reply)[:2] == (401, "unauthorized")
    assert reply.headers["WWW-Authenticate"] == "Bearer"


def test_a_page_of_another_origin_can_read_spotlights_warning(guarded):
    reply = guarded.get("/fr/annotate", params={"text": "Balan", "key": KEY}, headers={"Origin": ORIGIN})
    assert "French" in reply.headers["Warning"]
    assert "Warning" in reply.headers["Access-Control-Expose-Headers"].split(", ")


def test_only_listed_origins_may_call_and_they_can_read_refusals(guarded, tiny_client):
    def allowed(client, origin):
        asking = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization,content-type",
        }
        reply = client.options("/link", headers={"Origin": origin, **asking})
        return reply.is_success and reply.headers["Access-Control-Allow-Origin"] == origin

    assert allowed(guarded, ORIGIN)
    assert not allowed(guarded, "https://other.example")
    assert not allowed(tiny_client, ORIGIN)
    assert guarded.get("/info", headers={"Origin": ORIGIN}).headers["Access-Control-Allow-Origin"] == ORIGIN
