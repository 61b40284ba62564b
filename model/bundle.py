"""A trained model on disk: a folder of files, and a manifest that vouches for them."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

import deixis
from deixis._errors import BundleError
from deixis.index.store import STORE_FILES
from deixis.model.base_encoder import BaseEncoder, file_digest

FORMAT = 1
DEFAULT_BUNDLE = Path(deixis.__file__).with_name("default_bundle")
MANIFEST = "manifest.json"
CASING = "casing.parquet"
HEADS = "heads.safetensors"
RANKER = "ranker.safetensors"
FILES = (*STORE_FILES, CASING, HEADS, RANKER)
RESTORE = "Reinstall Deixis, or copy the whole bundle folder again."


class Manifest(BaseModel):
    format: int = FORMAT
    name: str
    encoder: BaseEncoder
    threshold: float
    certainty_power: float
    sha256: dict[str, str]
    training: dict[str, Any]
    scores: dict[str, float]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        manifest = _read_manifest(folder / MANIFEST)
        for name in FILES:
            try:
                digest = file_digest(folder / name)
            except OSError as error:
                raise BundleError(
                    f"Cannot read the bundle's {folder / name}: {error.strerror}. {RESTORE}"
                ) from error
            if digest != manifest.sha256.get(name):
                raise BundleError(
                    f"{folder / name} does not match its checksum in {MANIFEST}: "
                    f"it is corrupt, or belongs to another model. {RESTORE}"
                )
        return cls(folder, manifest)

    @cached_property
    def model(self) -> str:
        """The name and a version that changes whenever the answers can."""
        settings = (self.manifest.threshold, self.manifest.certainty_power)
        return f"{self.manifest.name}-{fingerprint([*self.digests(FILES), *settings])[:8]}"

    def digests(self, names: Iterable[str]) -> list[str]:
        return [self.manifest.sha256[name] for name in names]


def fingerprint(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise BundleError(
            f"Cannot read {path}: {error.strerror}. A model is a folder that `deixis train` wrote. "
            "Correct its path, or leave it out to use the default model."
        ) from error
    except ValueError as error:
        raise BundleError(f"{path} is not JSON ({error}). {RESTORE}") from error
    if isinstance(fields, dict) and fields.get("format", FORMAT) != FORMAT:
        raise BundleError(
            f"{path} has format {fields['format']}, and this release reads {FORMAT}. Upgrade Deixis."
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise BundleError(f"{path} is damaged at {list(first['loc'])}: {first['msg']}. {RESTORE}") from error
