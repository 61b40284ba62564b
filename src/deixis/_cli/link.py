"""`deixis link`."""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option
from typer.core import TyperCommand

from deixis._bulk.inputs import Inputs
from deixis._bulk.job import BulkJob, Runner, to_file, to_standard_output
from deixis._bulk.journal import job_files
from deixis._bulk.model_identity import ModelIdentity
from deixis._bulk.outputs import FORMATS_BY_SUFFIX, Format, table_columns
from deixis._bulk.sources import STANDARD_INPUT, InputFormat
from deixis._cli import options
from deixis._shared.errors import InputError
from deixis._shared.languages import AUTO, language_code
from deixis._shared.options import Options
from deixis.index.entity_types import check_types

THREADS_PER_ACTOR = 2


class LinkCommand(TyperCommand):
    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:  # type: ignore[override,unused-ignore]
        """typer has no option whose value may be left out, so a bare --ray is given one here."""
        following = [*args[1:], "-"]
        is_bare = [
            word == "--ray" and not _is_address(after) for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(
            ctx, ["--ray=local" if bare else word for word, bare in zip(args, is_bare, strict=True)]
        )


def _is_address(word: str) -> bool:
    return word in ("auto", "local") or "://" in word or (word.rpartition(":")[2].isdigit() and ":" in word)


@options.loads_model
@options.with_flags("chosen", Options, without=["detector"])
def link(
    loading: options.Loading,
    chosen: Options,
    inputs: Annotated[
        list[str] | None,
        Argument(
            help="Texts, HTML, PDF, Word, tables or folders, compressed or not. - or none is standard input."
        ),
    ] = None,
    text: Annotated[str | None, Option(help="Link this text.")] = None,
    out: Annotated[
        Path | None, Option(help="The output file. If the job is killed, the same command resumes it.")
    ] = None,
    format: Annotated[
        Format | None, Option(help="The output's format.", show_default="by --out's suffix, else jsonl")
    ] = None,
    input_format: Annotated[
        InputFormat | None,
        Option(
            help="The format of standard input and of named files.", show_default="by the suffix, else text"
        ),
    ] = None,
    text_column: Annotated[str, Option(help="A table's column of texts.")] = "text",
    id_column: Annotated[
        str | None, Option(help="A table's column of ids.", show_default="id, if any")
    ] = None,
    context_column: Annotated[
        str | None,
        Option(help="A table's column of text that only helps to link.", show_default="context, if any"),
    ] = None,
    language_column: Annotated[
        str | None,
        Option(
            help="A table's column of language codes.", show_default="language, if any, unless --language"
        ),
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="[ADDRESS]", help="Run on this Ray cluster, or on a new local one.")
    ] = None,
) -> None:
    """Link texts, and write a result for each."""
    kind = _format(format, out)
    names = tuple(inputs or ([STANDARD_INPUT] if text is None else []))
    outputs = tuple(path.resolve() for path in (job_files(out) if out else ()))
    source = Inputs(
        names,
        text,
        text_column,
        id_column,
        input_format,
        outputs,
        context_column,
        language_column,
        has_language=language_code(chosen.language) != AUTO,
    )
    skipped = source.check(lambda message: print(f"deixis: Skipped: {message}", file=sys.stderr))
    if kind in ("muc", "highlight"):
        chosen = replace(chosen, offsets="codepoint", expressions=chosen.expressions or kind == "muc")
    check_types(chosen.types or ())
    columns = table_columns(any(item.is_extracted for item in source.sources()), chosen.summary)
    if ray:
        _check_ray(names, ray)
        loading = replace(loading.with_whole_paths(), threads=loading.threads or THREADS_PER_ACTOR)
    job = BulkJob(source, chosen, kind, columns, source.is_one_text, loading)
    run = _on_ray(loading, ray) if ray else BulkJob.run_here
    # One load in this process, with no record kept, has nothing to disagree with.
    if out or ray:
        model = ModelIdentity.of(loading.model, loading.preset, loading.detector, loading.gazetteer)
        job = replace(job, load=partial(model.checked_load, loading, loading.gazetteer))
    failed = to_file(job, run, out, model) if out else to_standard_output(job, run)
    if skipped:
        print(f"deixis: Skipped {skipped} in all, each named above.", file=sys.stderr)
    if failed:
        raise InputError(f"{failed} of the documents could not be read or linked. All others were linked.")


def _format(asked: Format | None, out: Path | None) -> Format:
    kind = asked or (FORMATS_BY_SUFFIX.get(out.suffix.lower()) if out else "jsonl")
    if kind is None:
        raise InputError(
            f"--out must end in one of {', '.join(FORMATS_BY_SUFFIX)}, unless --format is given."
        )
    if kind == "parquet" and not out:
        raise InputError("Parquet needs a file. Name one with --out.")
    return kind


def _check_ray(names: tuple[str, ...], address: str) -> None:
    # For auto, Ray takes the address from this variable.
    meant = os.environ.get("RAY_ADDRESS", address) if address == "auto" else address
    if "://" in meant:
        raise InputError(
            f"--ray cannot use {meant}, since Ray Data does not work through Ray Client or the dashboard. "
            "Run the command on a node of the cluster, or with `ray job submit`, and give --ray auto."
        )
    if STANDARD_INPUT in names:
        raise InputError("--ray reads files, and not standard input.")


def _on_ray(loading: options.Loading, address: str) -> Runner:
    from deixis._bulk.on_ray import run_on_ray
    from deixis.model.bundle.gpu_processes import processes_that_fit

    wants_gpu = loading.device != "cpu" and loading.detector == "bert"
    fitting = partial(processes_that_fit, loading.model, loading.device) if wants_gpu else None
    return partial(run_on_ray, address=address, threads=loading.threads or 1, fitting=fitting)
