"""The `deixis` command. Each subcommand imports the model only when it runs, so that --help is quick."""

import sys
from typing import Annotated

import typer

import deixis
from deixis._cli.evaluate import evaluate
from deixis._cli.link import link
from deixis._cli.serve import serve
from deixis._cli.train import train
from deixis._errors import DeixisError

cli = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (serve, link, evaluate, train):
    cli.command(context_settings={"auto_envvar_prefix": "DEIXIS"})(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"deixis {deixis.__version__}")
        raise typer.Exit


@cli.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Entity linking: text in, spans with Wikipedia ids out.

    Each option of a command is also a variable: --cache-dir is DEIXIS_CACHE_DIR.
    """


def main() -> None:
    try:
        cli(prog_name="deixis")
    except DeixisError as error:
        sys.exit(f"deixis: {error}")
