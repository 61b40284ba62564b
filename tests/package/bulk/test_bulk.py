import csv
import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet
import pytest
from serving import wait_until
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


@pytest.mark.parametrize(
    ("name", "message"), [("a.CSV", "not UTF-8"), ("a.xlsx", "is not plain text"), ("a.jsonl", "not UTF-8")]
)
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


def test_a_folder_of_every_format_gives_each_document_once(deixis, tiny_flags, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.jsonl").write_text(json.dumps({"ID": 7, "Text": SENTENCE}))
    (tmp_path / "b.tsv").write_text(f"id\ttext\n007\t{SENTENCE}\n\t{SENTENCE}")
    pyarrow.parquet.write_table(pa.table({"TEXT": [SENTENCE], "id": ["p"]}), tmp_path / "c.parquet")
    (tmp_path / "photo.png").write_bytes(b"\xff")
    (tmp_path / "sub" / "d.txt").write_text(SENTENCE)
    for _ in range(2):
        deixis("link", tmp_path, "--out", tmp_path / "out.jsonl", *tiny_flags)
    results = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [result["id"] for result in results] == [7, "007", 2, "p", str(tmp_path / "sub" / "d.txt")]
    assert {result["mentions"][0]["entity"]["id"] for result in results} == {"Balan_(band)"}


def test_a_bad_row_is_reported_and_the_job_goes_on(deixis, tiny_flags, tmp_path, capfd):
    lines = [
        '{"key": "a", "body": 1}',
        "{",
        '{"key": "c", "body": "\\ud800"}',
        json.dumps({"key": "d", "body": SENTENCE}),
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    with pytest.raises(SystemExit, match="3 of the documents"):
        deixis("link", tmp_path / "in.jsonl", "--text-column", "Body", "--id-column", "key", *tiny_flags)
    printed, complaints = capfd.readouterr()
    assert ["error" in json.loads(line) for line in printed.splitlines()] == [True, True, True, False]
    assert all(f"in.jsonl, line {number}:" in complaints for number in (1, 2, 3))


def test_csv_and_parquet_hold_the_same_rows_and_csv_starts_no_formula(deixis, tiny_flags, tmp_path):
    (tmp_path / "in.csv").write_text(f"id,text\n=1+1,{SENTENCE}It fell -5%.\n@b,.\n")
    for name in ("out.csv", "out.parquet"):
        deixis("link", tmp_path / "in.csv", "--expressions", "--out", tmp_path / name, *tiny_flags)
    rows = [
        row for row in pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist() if row["text"] != "It"
    ]
    assert [(row["id"], row["title"], row["amount"]) for row in rows] == [
        ("=1+1", "Balan (band)", None),
        ("=1+1", None, -5),
        ("@b", None, None),
    ]
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [(row["id"], row["text"]) for row in csv.DictReader(file) if row["text"] != "It"]
    assert cells == [("'=1+1", "Balan"), ("'=1+1", "'-5%"), ("'@b", "")]


def test_after_a_kill_the_same_command_gives_every_document_once(deixis, tiny_flags, tmp_path):
    (tmp_path / "in.csv").write_text("text\n" + f"{SENTENCE * 3}\n" * 2000)
    arguments = ["link", str(tmp_path / "in.csv"), "--out", str(tmp_path / "out.jsonl"), *tiny_flags]
    record = tmp_path / ".out.jsonl.job"
    code = (
        "import deixis._bulk.journal as j, deixis._cli as c; j.SECONDS_BETWEEN_CHECKPOINTS = 0.01; c.main()"
    )
    with subprocess.Popen([sys.executable, "-c", code, *arguments]) as job:
        wait_until(lambda: record.exists() and json.loads(record.read_text())["documents"])
        job.kill()
    assert not (tmp_path / "out.jsonl").exists()
    with (tmp_path / "out.jsonl.partial").open("a") as journal:
        journal.write('{"id": "half a li')
    with pytest.raises(SystemExit, match="other inputs, options or another model"):
        deixis(*arguments, "--top-k", 1)
    deixis(*arguments)
    assert [json.loads(line)["id"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == list(
        range(2000)
    )


def test_a_file_that_is_not_the_jobs_own_is_never_overwritten(deixis, tiny_flags, tmp_path):
    (tmp_path / "in.csv").write_text("text\nx")
    with pytest.raises(SystemExit, match="exists already"):
        deixis("link", tmp_path / "in.csv", "--out", tmp_path / "in.csv", *tiny_flags)
    assert (tmp_path / "in.csv").read_text() == "text\nx"


def test_highlights_keep_the_texts_own_controls_from_the_terminal(deixis, tiny_flags):
    printed = deixis("link", "--text", f"{4 * SENTENCE}\x1b[2J", "--format", "highlight", *tiny_flags)
    assert "[Balan (band)]" in printed
    assert "\x1b[2J" not in printed
