"""`deixis link`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import pydantic_core
from typer import Argument, Option

from deixis._cli import options
from deixis._errors import InputError
from deixis._reading import read_lines
from deixis._results import OffsetUnit

STANDARD_INPUT = "-"
# Read as prose, these would give nonsense.
TABLE_SUFFIXES = frozenset([".csv", ".tsv", ".jsonl", ".ndjson", ".parquet"])
DOCUMENTS_AT_ONCE = 32


def link(
    files: Annotated[
        list[str] | None, Argument(help="UTF-8 text files. - or none means standard input.")
    ] = None,
    text: Annotated[str | None, Option(help="Link this text.")] = None,
    top_k: Annotated[int, Option(min=0, help="Also give up to this many alternatives.")] = 0,
    threshold: options.Threshold = None,
    retrieval: options.RetrievalMode = "hybrid",
    offsets: Annotated[OffsetUnit, Option(help="The unit of start and end.")] = "codepoint",
    model: options.Model = None,
    device: options.Device = "auto",
    search: options.Search = "faiss",
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
    encoder: options.Encoder = None,
) -> None:
    """Link texts, and print a line of JSON for each."""
    names = files or ([STANDARD_INPUT] if text is None else [])
    documents = [*([] if text is None else [("text", text)]), *((name, _read(name)) for name in names)]
    linker = options.load_linker(model, device, search, threads, cache_dir, encoder)
    for low in range(0, len(documents), DOCUMENTS_AT_ONCE):
        ids, texts = zip(*documents[low : low + DOCUMENTS_AT_ONCE], strict=True)
        results = linker.link_many(
            texts, top_k=top_k, threshold=threshold, retrieval=retrieval, offsets=offsets
        )
        for name, result in zip(ids, results, strict=True):
            printable = os.fsencode(name).decode(errors="backslashreplace")
            sys.stdout.buffer.write(
                pydantic_core.to_json({"id": printable, "mentions": result.mentions}) + b"\n"
            )
        sys.stdout.buffer.flush()


def _read(name: str) -> str:
    if name == STANDARD_INPUT:
        try:
            return sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeError as error:
            raise InputError("Standard input is not UTF-8 text.") from error
    # Unlike Path.exists, this takes a paragraph that is too long to be a file's name.
    if not os.path.exists(name):  # noqa: PTH110
        raise InputError(
            f"There is no file {name!r}. To link these words themselves, put --text before them."
        )
    if Path(name).suffix.lower() in TABLE_SUFFIXES:
        raise InputError(
            f"{name} is a table, and this command reads plain text. Send its rows to /link/batch."
        )
    return "".join(read_lines(Path(name)))
