"""Runs a job from its inputs to standard output or a file."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from deixis._bulk import older_jobs
from deixis._bulk.inputs import Inputs, Item
from deixis._bulk.journal import FORMAT, START_AGAIN, Journal, Progress
from deixis._bulk.linking import failure, link_stream
from deixis._bulk.model_identity import ModelIdentity
from deixis._bulk.outputs import Format, header, render
from deixis._bulk.sources import STANDARD_INPUT, InputFile
from deixis._shared.errors import InputError
from deixis._shared.options import Options
from deixis._shared.terminal import escaped

if TYPE_CHECKING:
    from deixis._linker import Linker

# A document's part of the output, its error's message if it has one, and likewise its warnings, one a line.
Written = tuple[bytes, str | None, str | None]
SECONDS_BEFORE_PROGRESS = 2


@dataclass(frozen=True)
class BulkJob:
    inputs: Inputs
    options: Options
    kind: Format
    columns: tuple[str, ...]
    # Computed beforehand, since Ray's actors may not see the input files.
    is_one_text: bool
    load: Callable[[], "Linker"]

    def write(self, linker: "Linker", items: Iterator[Item]) -> Iterator[Written]:
        layout = self.kind, self.columns, self.is_one_text, linker.model
        for linked in link_stream(linker, items, self.options):
            try:
                part = render(linked, *layout)
            except ValueError as error:
                linked = failure(linked.item, error)
                part = render(linked, *layout)
            warnings = "\n".join(filter(None, [linked.item.warning, *linked.warnings]))
            yield part, linked.error and linked.error[1], warnings or None

    def run_here(self, done: int) -> Iterator[Written]:
        return self.write(self.load(), self.inputs.items(done))

    def fingerprint(self) -> str:
        return self.digest(self.inputs.kind, self.inputs.sources())

    def digest(self, setting: str | None, sources: Iterable[InputFile]) -> str:
        inputs = self.inputs
        digest = hashlib.sha256(
            ascii([inputs.text, inputs.text_column, inputs.id_column, self.kind, setting]).encode()
        )
        # Only what differs from the defaults, so that an option of a later release changes nothing.
        usual = vars(Options())
        digest.update(ascii({k: str(v) for k, v in vars(self.options).items() if v != usual[k]}).encode())
        digest.update(ascii(inputs.context_column).encode() if inputs.context_column else b"")
        digest.update(ascii([inputs.language_column]).encode() if inputs.language_column else b"")
        for path in (source.file for source in sources if isinstance(source.file, Path)):
            digest.update(ascii([str(path), path.stat().st_size, path.stat().st_mtime_ns]).encode())
        return digest.hexdigest()


# Links a job's documents, skipping the given number that are done.
Runner = Callable[[BulkJob, int], Iterator[Written]]


def to_standard_output(job: BulkJob, run: Runner) -> int:
    """Return how many documents failed."""
    failed, output = 0, sys.stdout.buffer
    # Highlighted text has its own colours, and no other control character.
    must_escape = output.isatty() and job.kind != "highlight"
    # Ray prints messages on standard output, such as a worker's death.
    with redirect_stdout(sys.stderr):
        written = run(job, 0)
        output.write(header(job.kind, job.columns))
        for part, error in _reported(written, 0):
            output.write(escaped(part.decode()).encode() if must_escape else part)
            output.flush()
            failed += error is not None
    return failed


def to_file(job: BulkJob, run: Runner, out: Path, model: ModelIdentity) -> int:
    journal = Journal(out, job.kind)
    with journal.claimed():
        progress = journal.saved_progress()
        if progress:
            if STANDARD_INPUT in job.inputs.names and progress.documents:
                raise InputError(f"{out} holds an earlier run on standard input. {START_AGAIN}")
            job = replace(
                job, inputs=older_jobs.as_begun(job.inputs, progress.began_in), columns=progress.columns
            )
            _check_same_job(job, model, progress, journal)
            if journal.is_finished:
                print(f"{out} is complete already.", file=sys.stderr)
                return progress.failed
        else:
            progress = Progress(format=FORMAT, began_in=FORMAT, job="", columns=job.columns)
        progress.format, progress.job = FORMAT, job.fingerprint()
        progress.model, progress.lasting_model = model.exact, model.lasting
        written = run(job, progress.documents)
        with journal.writing(progress) as file:
            for part, error in _reported(written, progress.documents):
                journal.add(file, progress, part, error is not None)
    return progress.failed


def _check_same_job(job: BulkJob, model: ModelIdentity, saved: Progress, journal: Journal) -> None:
    if saved.format == 1:
        is_same, is_upgraded = older_jobs.format_1_matches(saved.job, job.inputs, job.digest, model)
    else:
        has_same_inputs = saved.job == job.fingerprint()
        is_same = has_same_inputs and saved.model == model.exact
        is_upgraded = has_same_inputs and model.lasting is not None and saved.lasting_model == model.lasting
    if is_same:
        return
    if journal.is_finished or not is_upgraded:
        raise InputError(
            f"{journal.current_file} is from other inputs, options or another model. {START_AGAIN}"
        )
    print(
        f"deixis: The packaged model has changed. The first {saved.documents} documents keep the earlier "
        "one's answers, and the job carries on with the new one.",
        file=sys.stderr,
    )


def _reported(written: Iterator[Written], done: int) -> Iterator[tuple[bytes, str | None]]:
    """A warning is printed once, since one about a language may hold for a million documents."""
    printed: set[str] = set()
    with tqdm(
        written, desc="Linking", unit=" documents", initial=done, delay=SECONDS_BEFORE_PROGRESS, mininterval=1
    ) as bar:
        for part, error, warnings in bar:
            new = [warning for warning in (warnings or "").split("\n") if warning not in printed]
            printed.update(new)
            for message in filter(None, [*new, error]):
                bar.clear()
                print(f"deixis: {message}", file=sys.stderr)
            yield part, error
