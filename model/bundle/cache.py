"""What a first start derives from a bundle, kept in the user's cache folder."""

import logging
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
from pydantic import TypeAdapter, ValidationError

from deixis._shared.errors import BundleError
from deixis._shared.files import build_aside, folder_lock
from deixis.model.bundle.cache_parts import Lease, delete_unless_leased, lease_if_whole, write_checksums
from deixis.model.bundle.manifest import Bundle, LoadedLayer, fingerprint

# Raise this whenever the code that derives a part changes what it writes.
CACHE_VERSION = 10
KEPT_SECONDS = 30 * 24 * 3600
FINGERPRINT = "[0-9a-f]" * 16
LAYER_RECORD = TypeAdapter(LoadedLayer)


class Cache:
    """No process evicts a part while a `Cache` that gave it is alive."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder or platformdirs.user_cache_path("deixis")
        self._leases: dict[Path, Lease] = {}

    def part(
        self, kind: str, sources: object, derive: Callable[[Path], None], layer: Bundle | None = None
    ) -> Path:
        """The folder that `derive` fills, once for each value of `sources`, and again if it is damaged.

        A part that is derived from a `layer` can be evicted as soon as that layer changes.
        """
        part = self.folder / f"{kind}-{fingerprint([CACHE_VERSION, sources])}"
        if part in self._leases:
            return part
        try:
            found = lease_if_whole(part)
            self._leases[part] = found or _derive(part, derive)
        except OSError as error:
            raise BundleError(
                f"Cannot derive the missing or damaged {part.name} into the cache {self.folder}: {error}. "
                "Name a writable folder with 1 GB free, or 4 GB after a sync, "
                "through --cache-dir or DEIXIS_CACHE_DIR."
            ) from error
        # A filled cache may be read-only.
        with suppress(OSError):
            _record_use(part, layer)
        if not found:
            self._evict(kind)
        return part

    def _evict(self, kind: str) -> None:
        """Only parts of the kind just derived are evicted by age, as this start may need the others."""
        unused = {path.with_suffix("") for path in self.folder.glob(f"{kind}-{FINGERPRINT}.partial")}
        unused = {part for part in unused if not part.exists()}
        unused |= set(filter(_is_old, self.folder.glob(f"{kind}-{FINGERPRINT}")))
        unused |= {
            record.with_suffix("")
            for record in self.folder.glob(f"*-{FINGERPRINT}.layer")
            if _has_changed(record)
        }
        for part in unused:
            # It is in use, or another user's.
            with suppress(OSError), folder_lock(part).acquire(timeout=0):
                delete_unless_leased(part)
                for suffix in (".layer", ".lock"):
                    part.with_suffix(suffix).unlink(missing_ok=True)


def _derive(part: Path, derive: Callable[[Path], None]) -> Lease:
    def fill(folder: Path) -> None:
        derive(folder)
        write_checksums(folder)

    with folder_lock(part):
        # Another process may have derived it meanwhile.
        if lease := lease_if_whole(part):
            return lease
        if part.exists():
            logging.getLogger("deixis").warning("The cache's %s is damaged, so it is derived again.", part)
            shutil.rmtree(part)
        build_aside(part, fill)
        return Lease(part)


def _record_use(part: Path, bundle: Bundle | None) -> None:
    os.utime(part)
    if bundle and bundle.layer:
        layer = LoadedLayer(bundle.folder.resolve(), bundle.layer)
        part.with_suffix(".layer").write_bytes(LAYER_RECORD.dump_json(layer))


def _is_old(part: Path) -> bool:
    try:
        return time.time() - part.stat().st_mtime > KEPT_SECONDS
    except OSError:
        return False


def _has_changed(record: Path) -> bool:
    try:
        return not LAYER_RECORD.validate_json(record.read_bytes()).is_current()
    except (OSError, ValidationError):
        return False
