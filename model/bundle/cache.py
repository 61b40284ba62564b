"""What a first start derives from a bundle, kept in the user's cache folder."""

import json
from collections.abc import Callable
from pathlib import Path

import platformdirs

from deixis._shared.errors import BundleError
from deixis._shared.files import build_once
from deixis.model.bundle.manifest import fingerprint

# Raise this whenever the code that derives a part changes what it writes.
CACHE_VERSION = 6
SIZES = "sizes.json"


class Cache:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder or platformdirs.user_cache_path("deixis")

    def part(self, kind: str, sources: object, derive: Callable[[Path], None]) -> Path:
        """The folder that `derive` fills, once for each value of `sources`."""

        def derive_and_list(folder: Path) -> None:
            derive(folder)
            (folder / SIZES).write_text(json.dumps(_sizes(folder)))

        try:
            part = build_once(
                self.folder / f"{kind}-{fingerprint([CACHE_VERSION, sources])}", derive_and_list
            )
            is_whole = (part / SIZES).is_file() and (part / SIZES).read_text() == json.dumps(_sizes(part))
        except OSError as error:
            raise BundleError(
                f"Cannot use the cache folder {self.folder}: {error}. "
                "Name a writable one with 1 GB free, or 4 GB after a sync, "
                "through --cache-dir or DEIXIS_CACHE_DIR."
            ) from error
        if not is_whole:
            raise BundleError(
                f"Files in the cache {part} are missing or cut short. Delete that folder and start again."
            )
        return part


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in sorted(folder.iterdir()) if path.name != SIZES}
