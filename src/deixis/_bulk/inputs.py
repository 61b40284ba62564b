"""Turns the inputs of a job into one stream of documents."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from deixis._bulk.documents import extract_text
from deixis._bulk.sources import (
    STANDARD_INPUT,
    InputFile,
    InputFormat,
    Skipped,
    folder_entries,
    named_source,
)
from deixis._shared.compression import DAMAGE
from deixis._shared.errors import InputError
from deixis._shared.languages import known_code, unknown_code_problem
from deixis._shared.text_files import StandardInput, is_compressed, is_text, read_text
from deixis._shared.types import Document
from deixis._shared.user_tables import NotRecordsError, Row, Table, column_key, read_rows


@dataclass(frozen=True, slots=True)
class Item:
    """One input document."""

    id: str | int
    text: str
    # What is wrong with it, and where.
    fault: str | None = None
    # Whether the text was extracted from a file, so that only the output can show what offsets refer to.
    is_extracted: bool = False
    # What part of it could not be read.
    warning: str | None = None
    context: str = ""
    language: str | None = None

    @property
    def document(self) -> Document:
        return Document(self.text, context=self.context, language=self.language)

    @property
    def characters(self) -> int:
        return len(self.text) + len(self.context)


@dataclass(frozen=True)
class Inputs:
    names: tuple[str, ...]
    text: str | None = None
    text_column: str = "text"
    id_column: str | None = None
    # The format of the named files and standard input. It overrides their suffixes.
    kind: InputFormat | None = None
    # The files that the job writes, which are no input even if they lie in an input folder.
    job_files: tuple[Path, ...] = ()
    context_column: str | None = None
    language_column: str | None = None
    # Whether the job's language is given, so that only a column that is asked for replaces it.
    has_language: bool = False

    def check(self, report: Callable[[str], None]) -> int:
        """Find what would stop the job, before the model is loaded. Report and count what is skipped."""
        if self.names.count(STANDARD_INPUT) > 1:
            raise InputError("Standard input can be read only once.")
        skipped = 0
        for name in self.names:
            is_empty = True
            for entry in self._entries(name):
                if reason := entry if isinstance(entry, Skipped) else self._check_table(entry):
                    report(_printable(reason.message))
                    skipped += 1
                else:
                    is_empty = False
            if is_empty:
                raise InputError(f"The folder {name} has no text files, documents or tables.")
        return skipped

    @property
    def is_one_text(self) -> bool:
        has_many = any(_is_folder(name) or self._named(name).is_table for name in self.names)
        return len(self.names) + (self.text is not None) == 1 and not has_many

    def sources(self) -> Iterator[InputFile]:
        return (entry for name in self.names for entry in self._entries(name) if isinstance(entry, InputFile))

    def items(self, done: int) -> Iterator[Item]:
        """The documents after the first `done`, whose files are skipped without extracting their text."""
        for item in islice(self._unread_items(), done, None):
            yield item if isinstance(item, Item) else _whole_file(item)

    def _unread_items(self) -> Iterator[Item | InputFile]:
        if self.text is not None:
            yield Item("text", self.text)
        # A row without an id has its position among the job's rows, as in /link/batch.
        yield from self._read(self.sources(), count())

    def _read(self, sources: Iterable[InputFile], positions: Iterator[int]) -> Iterator[Item | InputFile]:
        for source in sources:
            yield from self._table_items(source, positions) if source.is_table else [source]

    def _table_items(
        self, source: InputFile, positions: Iterator[int], rows: int = 0, has_failed: bool = False
    ) -> Generator[Item, None, tuple[int, bool]]:
        """The items after the first `rows`. Returns the count of rows, and whether the table has failed."""
        try:
            for row in islice(read_rows(self._table(source)), rows, None):
                rows += 1
                yield self._item(row, next(positions))
        except InputError as error:
            # A disk error may be temporary, so it stops the job, which can resume from here.
            if getattr(error.__cause__, "errno", None):
                raise
            if not (has_failed or _is_other_json(source, error)):
                yield _failed(source, error)
            has_failed = True
        return rows, has_failed

    def _entries(self, name: str) -> Iterator[InputFile | Skipped]:
        return folder_entries(name, self.job_files) if _is_folder(name) else iter([self._named(name)])

    def _named(self, name: str) -> InputFile:
        return named_source(name, self.kind)

    def _check_table(self, source: InputFile) -> Skipped | None:
        # A pipe can be read only once.
        if not (source.is_table and isinstance(source.file, Path) and source.file.is_file()):
            return None
        try:
            next(read_rows(self._table(source)), None)
        except InputError as error:
            if _is_other_json(source, error):
                return Skipped(str(error))
            # A folder's file or a damaged archive gets its error in the output, and the job goes on.
            if not (
                source.is_in_folder or (is_compressed(source.file) and isinstance(error.__cause__, DAMAGE))
            ):
                raise
        return None

    def _table(self, source: InputFile) -> Table:
        required = [
            self.text_column,
            *filter(None, [self.id_column, self.context_column, self.language_column]),
        ]
        return Table(source.file, source.kind, required, ["id", "context", "language"])

    def _item(self, row: Row, position: int) -> Item:
        given = row.cells.get(column_key(self.id_column or "id"))
        text = row.cells.get(column_key(self.text_column))
        identifier = (
            position if given in (None, "") else given if type(given) is int else _printable(str(given))
        )
        context, (language, language_fault) = self._context(row), self._language(row)
        fault = row.fault or _text_fault(self.text_column, text) or language_fault
        if fault := fault or _text_fault(self.context_column or "context", context):
            return Item(identifier, "", _printable(f"{row.place}: {fault}"))
        return Item(identifier, str(text), context=str(context), language=language)

    def _context(self, row: Row) -> object:
        """Unless it was asked for, a column `context` counts only if it holds text and has no other role."""
        cell = row.cells.get(column_key(self.context_column or "context"))
        is_taken = "context" in map(column_key, (self.text_column, self.id_column or ""))
        is_context = self.context_column or (isinstance(cell, str) and not is_taken)
        return cell if is_context and cell is not None else ""

    def _language(self, row: Row) -> tuple[str | None, str | None]:
        """The row's code, and its fault. Unless it was asked for, a column `language` may hold anything."""
        if not self.language_column:
            is_taken = "language" in map(column_key, (self.text_column, self.id_column or ""))
            return None if is_taken or self.has_language else known_code(row.cells.get("language")), None
        cell = row.cells.get(column_key(self.language_column))
        if (code := known_code(cell)) or cell is None or not str(cell).strip():
            return code, None
        return None, f"{self.language_column}: {unknown_code_problem(cell)}"


def _text_fault(column: str, text: object) -> str | None:
    if not isinstance(text, str):
        return f"{column}: {'is missing' if text is None else 'must be a string'}"
    return None if is_text(text) else f"{column}: holds a lone surrogate, which is not a character"


def _is_folder(name: str) -> bool:
    # Unlike Path.is_dir, this takes a paragraph that is too long to be a file's name.
    return name != STANDARD_INPUT and os.path.isdir(name)  # noqa: PTH112


def _is_other_json(source: InputFile, error: InputError) -> bool:
    """Folders often hold settings and metadata, which are no documents."""
    return source.is_in_folder and source.kind == "json" and isinstance(error, NotRecordsError)


def _whole_file(source: InputFile) -> Item:
    warnings: list[str] = []
    try:
        if not source.is_extracted:
            return Item(_identifier(source), read_text(source.file))
        text = extract_text(source.file, source.kind, warnings.append)
    except InputError as error:
        return _failed(source, error)
    return Item(_identifier(source), text, is_extracted=True, warning=_printable("\n".join(warnings)) or None)


def _failed(source: InputFile, error: InputError) -> Item:
    return Item(_identifier(source), "", _printable(str(error)))


def _identifier(source: InputFile) -> str:
    return STANDARD_INPUT if isinstance(source.file, StandardInput) else _printable(str(source.file))


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
