"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def found(pattern):
    return [
        pytest.param(page, match, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, match in enumerate(re.findall(pattern, page.read_text(encoding="utf-8"), re.S))
    ]


@pytest.mark.parametrize(("page", "code"), found(r"```python\n(.*?)```"))
def test_python_examples_run(page, code, client, linker, monkeypatch):
    monkeypatch.setattr("deixis.Linker.load", lambda: linker)
    exec(code.replace("http://127.0.0.1:8000", str(client.base_url)), {})


@pytest.mark.parametrize(("page", "command"), found(r"\ncurl (localhost:8000\S+ \S+ '.*?')"))
def test_requests_are_answered_with_an_entity(page, command, client):
    url, flag, body = shlex.split(command)
    sent = {"content": body} if flag == "-d" else {"data": dict([body.split("=", 1)])}
    reply = client.post(url.removeprefix("localhost:8000"), **sent)
    assert reply.status_code == 200
    assert re.search(r'"entity": \{|"@URI"|^\[\[', json.dumps(reply.json()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
