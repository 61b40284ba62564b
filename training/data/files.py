"""Reads the training data's folder."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from deixis._evaluation.corpus import LabelledDocument, read_corpus
from deixis._shared.errors import InputError
from deixis._shared.text_files import read_lines
from deixis.training.data.corpora import CORPORA, FOLDS, Corpus, Split, assign_split
from deixis.training.stages import InputFiles

REQUIRED = ("wikipedia/entities.tsv.xz", "wikipedia/page-links.jsonl.xz", "corpora/aida-train.jsonl")
TABLES = ("entities", "redirects", "descriptions", "facts", "facts-2", "names", "well-known")
FOREIGN_NAMES = "languages/names.tsv.xz"
# Whole pages' links, those of running text alone, and recent pages' links without their anchors.
LINK_LISTS = PAGE_LINKS, PROSE_LINKS, PAGE_TARGETS = "page-links", "page-links-2", "page-targets"
# These give no alias counts. The first has lost its targets' qualifiers, which would favour bare titles.
UNCOUNTED_LISTS = (PROSE_LINKS, PAGE_TARGETS)
# News is split in runs of ten days, so that one story seldom lands in two splits.
TEN_DAYS = len("2025-09-0")


@dataclass(frozen=True)
class Sample:
    corpus: Corpus
    split: Split
    fold: int
    document: LabelledDocument


def data_source(folder: Path) -> InputFiles:
    """Lists the files that training reads. Test corpora are not among them."""
    for name in (*REQUIRED, "corpora/aida-dev.jsonl"):
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing. docs/training.md lists what --data must hold.")
    patterns = [*REQUIRED, *(f"wikipedia/{table}.tsv.xz" for table in TABLES)]
    patterns += (f"wikipedia/{name}.jsonl.xz" for name in LINK_LISTS)
    patterns.append(FOREIGN_NAMES)
    patterns += (pattern for corpus in CORPORA for pattern in (corpus.files, corpus.dev_file) if pattern)
    return InputFiles(folder, sorted({path for pattern in patterns for path in folder.glob(pattern)}))


def table_rows(folder: Path, name: str) -> Iterator[list[str]]:
    return file_rows(folder / "wikipedia" / f"{name}.tsv.xz")


def file_rows(path: Path) -> Iterator[list[str]]:
    """Yields a table's rows, without its header. A missing table is empty."""
    if path.exists():
        lines = read_lines(path)
        next(lines)
        yield from (line.rstrip("\r\n").split("\t") for line in lines if line.strip())


def link_lists(folder: Path, name: str) -> Iterator[tuple[str | None, list[tuple[str, str]]]]:
    """Each page's title, and its links as (target, anchor). An anchor is empty where the file has none."""
    path = folder / "wikipedia" / f"{name}.jsonl.xz"
    for page in map(json.loads, read_lines(path) if path.exists() else ()):
        links = [(target, "") for target in page["targets"]] if name == PAGE_TARGETS else page["links"]
        yield page["title"], [(link[0], link[-1]) for link in links]


def read_samples(folder: Path, corpus: Corpus) -> Iterator[Sample]:
    paths = sorted(folder.glob(corpus.files)) if corpus.files else []
    documents = [document for path in paths for document in read_corpus(path)]
    for number, document in enumerate(documents):
        key = document.id[:TEN_DAYS] if corpus.name == "news" else document.title or document.id
        split, fold = assign_split(corpus, key)
        if corpus.name == "aida":
            # AIDA is in date order, so consecutive folds keep a story in one fold.
            fold = number * FOLDS // len(documents)
        for item in _lines(document) if corpus.by_line else [document]:
            yield Sample(corpus, split, fold, item)
    if corpus.dev_file and (folder / corpus.dev_file).exists():
        yield from (Sample(corpus, "dev", 0, document) for document in read_corpus(folder / corpus.dev_file))


def _lines(document: LabelledDocument) -> Iterator[LabelledDocument]:
    start = 0
    for line in document.text.split("\n"):
        if line.strip():
            labels = [
                replace(label, start=label.start - start, end=label.end - start)
                for label in document.mentions
                if start <= label.start and label.end <= start + len(line)
            ]
            yield replace(document, text=line, mentions=labels)
        start += len(line) + 1
