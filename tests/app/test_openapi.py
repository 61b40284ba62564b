import pytest
import schemathesis
from hypothesis import given, settings, strategies
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
schemathesis.serializer.alias("text/turtle", "text/plain")


@pytest.fixture(scope="module")
def spec(tiny_client):
    return schemathesis.openapi.from_url(str(tiny_client.base_url.join("/openapi.json")))


def test_no_request_gets_a_5xx_or_a_reply_outside_the_schema(spec, subtests):
    for operation in (result.ok() for result in spec.get_all_operations()):
        with subtests.test(operation.label):
            fuzz(operation)


def test_refusals_are_declared_as_the_json_that_they_are(tiny_client):
    paths = tiny_client.get("/openapi.json").json()["paths"]
    declared = {
        (path, status): list(reply["content"])
        for path, operations in paths.items()
        for operation in operations.values()
        for status, reply in operation["responses"].items()
    }
    assert {place: types for place, types in declared.items() if types != ["application/json"]} == {
        ("/metrics", "200"): ["text/plain"],
        ("/reconcile/preview", "200"): ["text/html"],
        **{(f"/gerbil{task}", "200"): ["text/turtle"] for task in ("", "/a2kb", "/d2kb")},
    }


def fuzz(operation):
    @given(strategies.one_of(*map(operation.as_strategy, schemathesis.GenerationMode)))
    @settings(max_examples=60)
    def call(case):
        case.call_and_validate(checks=CHECKS)
