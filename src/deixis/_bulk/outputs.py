"""Renders a bulk job's results in each output format."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter
from pydantic_core import to_json

from deixis._bulk.linking import LinkedItem
from deixis._formats.muc import Tag, as_document, write_markup
from deixis._shared.highlights import for_terminal
from deixis._shared.result import COLUMNS, SALIENCE, mention_rows
from deixis._shared.spreadsheets import BYTE_ORDER_MARK, csv_lines
from deixis._shared.types import Mention, SalientEntity, UnlinkedName

Format = Literal["jsonl", "csv", "parquet", "muc", "highlight"]
FORMATS_BY_SUFFIX: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
}
# The extracted text of a web page, PDF or Word file. A job with no such input has no such column.
TEXT_COLUMN = "document_text"
# Programs may read columns by position, so a new one goes after "error", which follows "currency".
_COLUMNS = list(COLUMNS.items())
_ERROR_AT = list(COLUMNS).index("currency") + 1
COLUMN_TYPES = dict(
    [
        ("id", str),
        *_COLUMNS[:_ERROR_AT],
        ("error", str),
        *_COLUMNS[_ERROR_AT:],
        ("language", str),
        ("model", str),
        (SALIENCE, float),
        (TEXT_COLUMN, str),
    ]
)
MENTIONS = TypeAdapter(list[Mention])
SUMMARY = TypeAdapter(list[SalientEntity | UnlinkedName])
ROWS_PER_GROUP = 20_000


def table_columns(has_extracted_text: bool, has_summary: bool) -> tuple[str, ...]:
    is_wanted = {TEXT_COLUMN: has_extracted_text, SALIENCE: has_summary}
    return tuple(name for name in COLUMN_TYPES if is_wanted.get(name, True))


def header(kind: Format, columns: Sequence[str]) -> bytes:
    return BYTE_ORDER_MARK + csv_lines([columns]) if kind == "csv" else b""


def render(linked: LinkedItem, kind: Format, columns: Sequence[str], is_alone: bool, model: str) -> bytes:
    """One document's part of the output. Parquet is JSON Lines until the job's end."""
    identifier, mentions = linked.item.id, linked.mentions
    text = linked.item.text if linked.item.is_extracted else None
    if kind == "csv":
        summary = [*(linked.entities or ()), *(linked.unlinked or ())]
        shared = {"error": linked.error and linked.error[1], "language": linked.language, "model": model}
        rows = _table_rows(identifier, mentions, summary, text, shared)
        return csv_lines([row[name] for name in columns] for row in rows)
    if kind in ("muc", "highlight") and linked.error:
        return b""
    if kind == "highlight":
        return for_terminal(linked.item.text, mentions, None if is_alone else str(identifier)).encode()
    if kind == "muc":
        tags = (Tag(m.start, m.end, m.type, entity=m.entity.id if m.entity else None) for m in mentions)
        markup = write_markup(linked.item.text, tags)
        return (markup if is_alone else as_document(markup, str(identifier))).encode()
    fields: dict[str, object] = {"id": identifier}
    if linked.error:
        fields["error"] = dict(zip(("code", "message"), linked.error, strict=True))
    else:
        fields |= {"language": linked.language, "warnings": linked.warnings or None}
        fields |= {"mentions": mentions, "entities": linked.entities, "unlinked": linked.unlinked}
        fields["text"] = text or None
    # With each document, since a job may resume with a later release's model.
    fields["model"] = model if kind == "parquet" else None
    return to_json({name: value for name, value in fields.items() if value is not None}) + b"\n"


def write_parquet(lines: Iterable[bytes], path: Path, columns: Sequence[str]) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    schema = pa.schema([(name, types[COLUMN_TYPES[name]]) for name in columns])
    rows = (
        row
        for result in map(json.loads, lines)
        for row in _table_rows(
            result["id"],
            MENTIONS.validate_python(result.get("mentions", [])),
            SUMMARY.validate_python(result.get("entities", []) + result.get("unlinked", [])),
            result.get("text"),
            {"error": result.get("error", {}).get("message")}
            | {name: result.get(name) for name in ("language", "model")},
        )
    )
    with pyarrow.parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        while group := list(islice(rows, ROWS_PER_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def _table_rows(
    identifier: str | int,
    mentions: list[Mention],
    summary: Sequence[SalientEntity | UnlinkedName],
    text: str | None,
    shared: dict[str, Any],
) -> Iterator[dict[str, Any]]:
    """A row for each mention, or one for a document with none. Only the first row has the text."""
    for row in mention_rows(mentions, summary) or [dict.fromkeys([*COLUMNS, SALIENCE])]:
        yield {"id": str(identifier), **row, **shared, TEXT_COLUMN: text}
        text = None
