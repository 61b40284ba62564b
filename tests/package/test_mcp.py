"""`deixis mcp` in its own process, driven by the SDK's client."""

import asyncio
import os
import sys

import mcp
import pytest
from pydantic_core import to_jsonable_python
from tiny_world import SENTENCE

CALLS = [
    ("link_text", {"text": f"{SENTENCE}It cost $5.", "top_k": 1, "expressions": True}),
    ("look_up_entity", {"query": "Q9"}),
    ("look_up_entity", {"query": "Balan", "limit": 2}),
    ("look_up_entity", {"query": "Zzz/.."}),
    ("link_text", {"text": "a" * 200_001}),
    ("list_entities", {"text": SENTENCE * 3, "context": "A band."}),
    ("list_entities", {"text": "a", "context": "a" * 200_000}),
    ("link_text", {"text": SENTENCE, "language": "it"}),
    ("list_entities", {"text": SENTENCE, "language": "it"}),
]


def session(flags, calls):
    """A call is a tool with its arguments, or a function to run between two such calls."""

    async def talk():
        arguments = ["-m", "deixis", "mcp", *flags]
        command = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with mcp.Client(command) as client:
            replies = [call() if callable(call) else await client.call_tool(*call) for call in calls]
            return (await client.list_tools()).tools, replies

    return asyncio.run(talk())


@pytest.mark.parametrize("place", ["in process", "on a server"])
def test_the_tools_give_the_linkers_answers(tiny_flags, tiny_client, tiny_linker, place):
    flags = [*tiny_flags, "--threads", "1"] if place == "in process" else ["--url", str(tiny_client.base_url)]
    tools, (linked, by_id, by_name, unknown, too_long, listed, long_context, *unread) = session(flags, CALLS)
    assert [(tool.name, tool.annotations.read_only_hint) for tool in tools] == [
        ("link_text", True),
        ("list_entities", True),
        ("look_up_entity", True),
    ]
    assert linked.structured_content["mentions"] == to_jsonable_python(
        tiny_linker.link(**CALLS[0][1]).mentions
    )
    assert by_id.structured_content["entities"] == [to_jsonable_python(tiny_linker.entity("Q9"))]
    assert by_name.structured_content["entities"] == to_jsonable_python(
        tiny_linker.find_entities("Balan", limit=2)
    )
    assert unknown.structured_content == {"entities": []}
    assert too_long.is_error
    assert "at most 200000 characters" in too_long.content[0].text
    assert listed.structured_content["entities"] == [
        {"id": "Balan_(band)", "name": "Balan (band)", "type": "ORGANIZATION", "salience": 1, "mentions": 3}
    ]
    assert "200001 characters of text and context" in long_context.content[0].text
    for reply in (linked, listed):
        assert (reply.structured_content["language"], "warnings" in reply.structured_content) == ("en", False)
    for reply in unread:
        assert reply.structured_content["language"] == "it"
        assert "Italian" in reply.structured_content["warnings"][0]


def test_the_agent_is_told_why_there_is_no_model(tmp_path):
    _, (reply,) = session(["--model", str(tmp_path)], CALLS[:1])
    assert reply.is_error
    assert "manifest.json" in reply.content[0].text


def test_a_model_is_not_silently_ignored_for_a_server(deixis, tiny_client, tmp_path):
    with pytest.raises(SystemExit, match="do not reach a server"):
        deixis("mcp", "--url", tiny_client.base_url, "--model", tmp_path)


def test_the_next_call_sees_a_changed_layer_and_a_broken_one_is_passed_over(deixis, tiny, tmp_path):
    layer, cache = tmp_path / "layer", ["--cache-dir", str(tiny / "cache")]

    def rename(name):
        (tmp_path / "list.csv").write_text(f"id,name\nb1,{name}\n")
        deixis("index", "add", tmp_path / "list.csv", "--out", layer, "--model", tiny / "bundle", *cache)

    rename("Quux")
    ask = ("look_up_entity", {"query": "b1"})
    calls = [ask, lambda: rename("Corge"), ask, lambda: (layer / "manifest.json").write_text("{"), ask]
    _, replies = session(["--model", str(layer), "--device", "cpu", *cache], calls)
    titles = [reply.structured_content["entities"][0]["title"] for reply in replies[::2]]
    assert titles == ["Quux", "Corge", "Corge"]
