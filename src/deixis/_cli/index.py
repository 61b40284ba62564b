"""`deixis index ...`."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from deixis._cli import options
from deixis._shared.errors import InputError
from deixis._shared.files import work_folder

NewBundle = Annotated[Path, Option(help="A new folder for the bundle.")]


def add(
    files: Annotated[
        list[Path], Argument(help="CSV, TSV or JSON Lines with the column id, and name for new ids.")
    ],
    out: Annotated[Path, Option(help="The layer's folder: a new one, or one to update.")],
    only: Annotated[
        bool | None, Option("--only/--beside", help="Link to custom entities alone, or to Wikipedia's too.")
    ] = None,
    model: options.Base = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Add custom entities, or update those whose ids the layer has."""
    from deixis.index.custom.entity_files import read_entity_file
    from deixis.model.bundle.cache import Cache
    from deixis.model.customising.editing import add_entities

    listed = [item for path in files for item in read_entity_file(path)]
    count, notes = add_entities(out, model, listed, only, Cache(cache_dir))
    for note in notes:
        print(note, file=sys.stderr)
    print(f"{out} has {count} custom entities. Serve it with: deixis serve --model {out}")


def correct(
    files: Annotated[
        list[Path], Argument(help="Tables with the columns name, entity and, if you like, near.")
    ],
    out: Annotated[Path, Option(help="The layer's folder: a new one, or one to update.")],
    replace: Annotated[bool, Option("--replace", help="Drop the layer's earlier corrections.")] = False,
    model: options.Base = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Pin a name to an entity, block a name, or block an entity."""
    from deixis.index.custom.correction_files import read_corrections
    from deixis.model.bundle.cache import Cache
    from deixis.model.customising.editing import add_corrections

    listed = [item for path in files for item in read_corrections(path)]
    count = add_corrections(out, model, listed, replace, Cache(cache_dir))
    print(f"{out} has {count} corrections. Serve it with: deixis serve --model {out}")


def remove(
    ids: Annotated[list[str], Argument(help="The ids of custom entities.")],
    out: Annotated[Path, Option(help="The layer's folder.", exists=True)],
) -> None:
    """Remove custom entities from a layer."""
    from deixis.model.customising.editing import change_entities

    print(f"{out} has {change_entities(out, None, [], ids, None)} custom entities.")


def sync(
    out: NewBundle,
    source: Annotated[
        str, Option("--from", envvar="DEIXIS_FROM", help="A mirror's address, or a folder with the dumps.")
    ] = "https://dumps.wikimedia.org",
    top: Annotated[
        int | None, Option(min=1, help="Keep only this many entities, the best known.", show_default="all")
    ] = None,
    languages: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Take the entities' names in these languages. With en, in no other.",
            show_default="those that the model reads",
        ),
    ] = None,
    contact: Annotated[
        str | None, Option(help="Your e-mail address or URL, which Wikimedia asks of every downloader.")
    ] = None,
    work: Annotated[
        Path | None,
        Option(
            help="A folder for the downloads, from which a second run resumes.",
            show_default=options.WORK_DEFAULT,
        ),
    ] = None,
    model: options.Base = None,
) -> None:
    """Make a bundle of today's whole English Wikipedia, with every page id and QID."""
    from deixis.model.bundle.manifest import Bundle
    from deixis.training.kb.by_sync import sync

    tags = None if languages is None else languages.replace(",", " ").split()
    synced = sync.sync(Bundle.open(model), source, out, work_folder(out, work), top, contact, tags)
    print(
        f"{out} has {synced.entities} entities of {synced.day}: {synced.new} are new, and {synced.qids} have "
        f"a QID. Serve it with: deixis serve --model {out}"
    )


def build(
    dumps: Annotated[list[Path], Argument(help="MediaWiki XML dumps: plain, bz2 or multistream.")],
    out: NewBundle,
    work: Annotated[
        Path | None,
        Option(
            help="A folder for parsed pages, from which a second run resumes.",
            show_default=options.WORK_DEFAULT,
        ),
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, help="Parsing processes.", show_default="the usable cores")
    ] = None,
    model: options.Base = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Make a bundle whose entities are the articles of Wikipedia dumps."""
    if not all(map(find_spec, ("mwxml", "mwparserfromhell"))):
        raise InputError("Reading XML dumps needs the 'train' extra. Install Deixis with it.")
    from deixis.model.bundle.cache import Cache
    from deixis.model.bundle.loading import Loader
    from deixis.model.bundle.manifest import Bundle
    from deixis.model.runtime.devices import usable_cores
    from deixis.training.kb.from_dumps.build import build_from_dumps

    loader, work = Loader(Bundle.open(model), Cache(cache_dir)), work_folder(out, work)
    count = build_from_dumps(dumps, loader, out, work, workers or usable_cores())
    print(f"{out} has {count} entities. Serve it with: deixis serve --model {out}")


def add_ids(
    dumps: Annotated[list[Path], Argument(help="The SQL dumps of page, page_props and redirect.")],
    out: NewBundle,
    model: options.Base = None,
) -> None:
    """Copy a bundle, with page ids, QIDs and redirects filled in from Wikimedia's SQL dumps."""
    from deixis.model.bundle.manifest import Bundle
    from deixis.training.kb import add_ids

    counts = add_ids.add_ids(Bundle.open(model), dumps, out)
    print(
        f"Of {counts.entities} entities, {counts.page_ids} have a page id and {counts.qids} a QID. "
        f"It has {counts.redirects} redirects."
    )
