import io
import json
import subprocess
import sys

import pytest
from tiny_world import SENTENCE


def test_text_files_and_standard_input_give_the_batch_routes_lines(
    deixis, tiny_flags, tiny_client, tmp_path, monkeypatch
):
    path = tmp_path / "saved with a BOM.txt"
    path.write_text(SENTENCE, encoding="utf-8-sig")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    printed = deixis("link", "--text", SENTENCE, path, "-", "--top-k", 1, *tiny_flags)
    documents = [{"id": name, "text": SENTENCE} for name in ("text", str(path), "-")]
    expected = tiny_client.post("/link/batch", json={"documents": documents, "top_k": 1}).json()["results"]
    assert list(map(json.loads, printed.splitlines())) == expected


def test_offsets_count_a_files_own_line_endings(deixis, tiny_flags, tmp_path):
    (tmp_path / "a.txt").write_bytes(f"\r\n\r\n{SENTENCE}".encode())
    assert json.loads(deixis("link", tmp_path / "a.txt", *tiny_flags))["mentions"][0]["start"] == 18


@pytest.mark.parametrize(("name", "message"), [("a.txt", "not UTF-8"), ("a.CSV", "is a table")])
def test_a_file_that_would_be_misread_is_refused(deixis, tmp_path, name, message):
    (tmp_path / name).write_bytes("café".encode("cp1252"))
    with pytest.raises(SystemExit, match=message):
        deixis("link", tmp_path / name)


def test_words_in_place_of_a_file_point_to_the_option(deixis):
    with pytest.raises(SystemExit, match="put --text before them"):
        deixis("link", SENTENCE * 20)


def test_the_command_starts_without_torch():
    code = "import sys, deixis._cli; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
