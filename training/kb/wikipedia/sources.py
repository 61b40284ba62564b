"""Finds the latest complete table dumps and the latest clickstream, on a server or in a folder.

Wikimedia has `enwiki/` beside `other/`. Many mirrors have `enwiki/` in `dumps/`, and `other/` beside that.
"""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from urllib.parse import urljoin

from pydantic import BaseModel, ValidationError

from deixis._shared.errors import InputError, ServiceError
from deixis.training.kb.wikipedia.downloading import Downloader, RemoteFile, has_checksum

# Each table's job in a dump's status file.
JOBS = {
    "page": "pagetable",
    "page_props": "pagepropstable",
    "redirect": "redirecttable",
    "langlinks": "langlinkstable",
}
LANGLINKS = "langlinks"
CLICKSTREAM = "clickstream"
CLICKSTREAMS = "other/clickstream"
STATUS = "dumpstatus.json"
DAY = r"20\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
MONTH = r"20\d\d-\d\d"


@dataclass(frozen=True)
class Dump:
    day: date
    # The file of each table, and of the CLICKSTREAM.
    files: Mapping[str, RemoteFile | Path]


class _File(BaseModel):
    size: int | None = None
    sha1: str | None = None


class _DumpJob(BaseModel):
    status: str
    files: dict[str, _File] = {}


class _Status(BaseModel):
    jobs: dict[str, _DumpJob]


def find_dump(source: str, downloader: Downloader, needed: Sequence[str], optional: Sequence[str]) -> Dump:
    """The latest dump that has the needed tables, with those of the optional ones that it has."""
    if re.match(r"https?://", source, re.I):
        return _on_server(re.sub(r"/+(?:enwiki/*)?$", "", source), downloader, needed, optional)
    if not Path(source).is_dir():
        raise InputError(f"--from takes a folder or an address that starts with https://, and not {source}.")
    return _in_folder(Path(source), needed, optional)


def _table_file(day: str, table: str) -> str:
    return f"enwiki-{day}-{table}.sql.gz"


def _finished(status: bytes | None, day: str, tables: Sequence[str]) -> dict[str, _File]:
    """The files of those tables that are written. They are done days before the rest of a dump."""
    try:
        jobs = _Status.model_validate_json(status or b"").jobs
    except ValidationError:
        return {}
    done = {table: job for table in tables if (job := jobs.get(JOBS[table])) and job.status == "done"}
    files = {table: job.files.get(_table_file(day, table), _File()) for table, job in done.items()}
    return {table: file for table, file in files.items() if file.size and file.sha1}


def _is_complete(day: str, files: Mapping[str, object], needed: Sequence[str]) -> bool:
    if missing := ", ".join(table for table in needed if table not in files):
        print(
            f"The dump of {day} is not complete: it lacks {missing}. Looking for an earlier one.",
            file=sys.stderr,
        )
    return not missing


def _listed(folder: str, pattern: str, downloader: Downloader) -> list[str]:
    """The names in a server's folder that match, with the latest first."""
    listing = (downloader.page(f"{folder}/") or b"").decode(errors="replace")
    names = re.findall(rf"""href=["'](?:[^"']*/)?({pattern})/?["']""", listing, re.I)
    return sorted(set(names), reverse=True)


def _clickstream_on_server(root: str, downloader: Downloader) -> RemoteFile:
    # At the top of a host, the two are the same.
    folders = dict.fromkeys(urljoin(f"{root}/", prefix) for prefix in (CLICKSTREAMS, f"../{CLICKSTREAMS}"))
    for folder in folders:
        for month in _listed(folder, MONTH, downloader):
            url = f"{folder}/{month}/clickstream-enwiki-{month}.tsv.gz"
            if size := downloader.size(url):
                return RemoteFile(url, size, None)
    raise ServiceError(
        f"There is no English clickstream in {' or '.join(folders)}. Name another mirror with --from."
    )


def _on_server(address: str, downloader: Downloader, needed: Sequence[str], optional: Sequence[str]) -> Dump:
    for root in (address, f"{address}/dumps"):
        if days := _listed(f"{root}/enwiki", DAY, downloader):
            break
    else:
        raise ServiceError(
            f"{address}/enwiki/ lists no dumps. --from takes the address above a mirror's enwiki/ or dumps/."
        )
    for day in days:
        finished = _finished(downloader.page(f"{root}/enwiki/{day}/{STATUS}"), day, [*needed, *optional])
        files = {
            table: RemoteFile(f"{root}/enwiki/{day}/{_table_file(day, table)}", file.size or 0, file.sha1)
            for table, file in finished.items()
        }
        # A mirror can have the status file before it has the tables.
        files = {table: file for table, file in files.items() if downloader.size(file.url) == file.size}
        if _is_complete(day, files, needed):
            return Dump(
                date.fromisoformat(day), files | {CLICKSTREAM: _clickstream_on_server(root, downloader)}
            )
    raise ServiceError(
        f"No dump in {root}/enwiki/ is complete: they are still being written. Try again later."
    )


def _clickstreams_in_folder(root: Path) -> list[Path]:
    name = "clickstream-enwiki-*.tsv.gz"
    mirrored = f"{CLICKSTREAMS}/*/{name}"
    inside = [path for pattern in (name, mirrored, f"dumps/{mirrored}") for path in root.glob(pattern)]
    return inside or list(root.absolute().parent.glob(mirrored))


def _in_folder(root: Path, needed: Sequence[str], optional: Sequence[str]) -> Dump:
    """Find a dump in a folder that is either flat or laid out like a mirror."""
    days = {
        found[1]: path.parent
        for prefix in ("dumps/enwiki/*/", "enwiki/*/", "")
        for path in root.glob(f"{prefix}enwiki-*-page.sql.gz")
        if (found := re.fullmatch(f"enwiki-({DAY})-page.sql.gz", path.name))
    }
    clickstreams = _clickstreams_in_folder(root)
    for day, folder in sorted(days.items(), reverse=True):
        paths = {table: folder / _table_file(day, table) for table in (*needed, *optional)}
        files, finished = {table: path for table, path in paths.items() if path.is_file()}, {}
        if (folder / STATUS).is_file():
            finished = _finished((folder / STATUS).read_bytes(), day, list(files))
            files = {table: files[table] for table in finished}
        if not _is_complete(day, files, needed):
            continue
        if not clickstreams:
            raise InputError(
                f"{root} has no clickstream-enwiki-YYYY-MM.tsv.gz, which tells what is well known."
            )
        for table, published in finished.items():
            if not has_checksum(files[table], published.sha1):
                raise InputError(
                    f"{files[table]} does not match its checksum in {STATUS}. Download it again."
                )
        return Dump(
            date.fromisoformat(day), files | {CLICKSTREAM: max(clickstreams, key=lambda path: path.name)}
        )
    wanted = ", ".join(_table_file("YYYYMMDD", table) for table in needed)
    raise InputError(f"{root} has no complete dump. It needs {wanted}, all of one date.")
