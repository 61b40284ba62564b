"""`deixis index sync`: finds a dump, downloads it, and makes a bundle of it."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from deixis._shared.errors import InputError
from deixis._shared.files import build_new, build_once, refuse_existing
from deixis._shared.languages import ENGLISH
from deixis.index import tables
from deixis.index.entities import NO_ENTITY
from deixis.model.bundle.manifest import DESCRIPTION_ENCODER, Bundle, complete_from, fingerprint
from deixis.model.linking.description_encoder import DescriptionEncoder
from deixis.training.kb.by_sync.from_tables import describing, write_tables
from deixis.training.kb.by_sync.languages import foreign_languages
from deixis.training.kb.entity_vectors import EntityOrigins, write_vectors
from deixis.training.kb.wikipedia.downloading import CARRY_ON, Downloader, RemoteFile, missing_bytes
from deixis.training.kb.wikipedia.dump_files import DamagedDumpError
from deixis.training.kb.wikipedia.pages import TABLES
from deixis.training.kb.wikipedia.sources import LANGLINKS, Dump, find_dump

# What the bundle and the files between the steps take, at most, for each byte of the dump.
SPACE_PER_DUMP_BYTE = 0.5
ORIGINS, LOCK = "lineage.npz", "sync.lock"
# All that a sync puts in its work folder. Nothing else there is touched.
DOWNLOADS, STEPS = "sync-downloads", "sync-steps"


@dataclass(frozen=True)
class Synced:
    day: date
    entities: int
    new: int
    qids: int


def sync(
    base: Bundle,
    source: str,
    out: Path,
    work: Path,
    top: int | None,
    contact: str | None,
    languages: Sequence[str] | None = None,
) -> Synced:
    """`languages` are by default the model's."""
    refuse_existing(out)
    base.require_whole()
    foreign = foreign_languages(base, languages)
    description_encoder, downloader = (
        DescriptionEncoder(base.path(DESCRIPTION_ENCODER), base.manifest.sizes),
        Downloader(contact),
    )
    if not contact and "//dumps.wikimedia.org" in source:
        print("Wikimedia asks downloaders for an address. Give yours with --contact.", file=sys.stderr)
    dump = _find(source, downloader, foreign, are_asked_for=languages is not None)
    try:
        (work / DOWNLOADS).mkdir(parents=True, exist_ok=True)
        with FileLock(work / LOCK, timeout=0):
            files = _download(dump, downloader, base, work, out)
            synced = _build(dump.day, files, base, description_encoder, top, foreign, work, out)
            for name in (DOWNLOADS, STEPS):
                shutil.rmtree(work / name)
    except Timeout as error:
        raise InputError(f"Another sync is at work in {work}.") from error
    except DamagedDumpError as error:
        if error.path.parent != work / DOWNLOADS:
            raise
        error.path.unlink()
        raise InputError(f"{error} It was deleted, and the same command downloads it again.") from error
    except OSError as error:
        raise InputError(f"Cannot write in {work}: {error.strerror or error}. {CARRY_ON}") from error
    (work / LOCK).unlink(missing_ok=True)
    # The folder stays if it holds other files, or is a mount point.
    with suppress(OSError):
        work.rmdir()
    return synced


def _find(source: str, downloader: Downloader, foreign: Sequence[str], are_asked_for: bool) -> Dump:
    names = (LANGLINKS,) if foreign else ()
    needed, optional = ((*TABLES, *names), ()) if are_asked_for else (TABLES, names)
    dump = find_dump(source, downloader, needed, optional)
    print(f"Using the dump of {dump.day}.", file=sys.stderr)
    if foreign and LANGLINKS not in dump.files:
        print(
            f"It has no finished {LANGLINKS} table, so only the model's entities have names in "
            f"{', '.join(foreign)}. To insist on that table, give --languages.",
            file=sys.stderr,
        )
    return dump


def _download(dump: Dump, downloader: Downloader, base: Bundle, work: Path, out: Path) -> dict[str, Path]:
    folder = work / DOWNLOADS
    remote = [file for file in dump.files.values() if isinstance(file, RemoteFile)]
    # Delete what an interrupted run fetched of an earlier dump.
    for path in folder.iterdir():
        if remote and not path.name.startswith(tuple(file.name for file in remote)):
            path.unlink()
    size = sum(
        file.size if isinstance(file, RemoteFile) else file.stat().st_size for file in dump.files.values()
    )
    built = SPACE_PER_DUMP_BYTE * size + sum(path.stat().st_size for path in base.files.values())
    out.parent.mkdir(parents=True, exist_ok=True)
    _require_space(work, built + sum(missing_bytes(file, folder) for file in remote))
    _require_space(out if out.is_dir() else out.parent, built)
    return {
        part: downloader.fetch(file, folder) if isinstance(file, RemoteFile) else file
        for part, file in dump.files.items()
    }


def _require_space(folder: Path, needed: float) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise InputError(
            f"The sync needs {needed / 1e9:.2f} GB in {folder}, which has {free / 1e9:.2f} GB free. "
            "Make room, or name another disk with --out and --work."
        )


def _build(
    day: date,
    files: Mapping[str, Path],
    base: Bundle,
    description_encoder: DescriptionEncoder,
    top: int | None,
    foreign: Sequence[str],
    work: Path,
    out: Path,
) -> Synced:
    def make_tables(folder: Path) -> None:
        origins = write_tables(base, description_encoder, files, top, foreign, folder)
        np.savez(folder / ORIGINS, origins.new_to_old, *origins.links)

    inputs = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files.values()]
    step = build_once(work / STEPS / fingerprint([inputs, base.version, top, foreign]), make_tables)
    pa.default_memory_pool().release_unused()
    with np.load(step / ORIGINS) as saved:
        new_to_old, sources, targets = saved.values()

    def fill(folder: Path) -> None:
        for table in step.glob("*.parquet"):
            shutil.copyfile(table, folder / table.name)
        describe = describing(description_encoder, step / tables.ENTITIES)
        write_vectors(base, EntityOrigins(new_to_old, (sources, targets)), describe, folder)
        complete_from(base, folder, day, (ENGLISH, *foreign))

    build_new(out, fill)
    qids = tables.read_table(out / tables.ENTITIES, ["qid"])["qid"].to_numpy()
    return Synced(day, len(new_to_old), int((new_to_old == NO_ENTITY).sum()), int(np.count_nonzero(qids)))
