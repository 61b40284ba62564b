"""A trained model on disk: a folder of files, and a manifest with their checksums."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from deixis._shared.errors import RESTORE, BundleError
from deixis._shared.files import MANIFEST as MANIFEST
from deixis._shared.files import file_digest
from deixis._shared.languages import ENGLISH
from deixis.index.foreign_aliases import FOREIGN_ALIASES
from deixis.index.vectors import VectorHalf
from deixis.model.bundle.base_encoder import BaseEncoder
from deixis.model.linking.ranker import FeatureNames
from deixis.model.runtime.networks.operations import NetworkSizes

# Format 1 builds on a downloaded encoder, and has the heads and rules of `model/bundle/format1`.
FORMAT = 2
RULES = 2
# Format 1 has no corrections or labels, and its custom entities have no `same_as`.
LAYER_FORMAT = 2
DEFAULT_BUNDLE = Path(str(resources.files("deixis"))) / "default_bundle"
CASING = "casing.parquet"
DESCRIPTION_ENCODER = "describer.safetensors"
GIVEN_NAMES = "given_names.json"
CORRECTIONS = "corrections.jsonl"
LABELS = "labels.jsonl"
CUSTOM_ENTITIES = "own_entities.jsonl"
# The preset that links what the classical detectors find.
CLASSICAL = "classical"

_MENTION = """characters is_upper is_lower is_capitalised has_digit is_restricted is_dense_only
is_aliases_only words ends_antecedent starts_antecedent abbreviates_antecedent type_person type_organization
type_location type_misc antecedent_person antecedent_organization antecedent_location antecedent_misc
has_antecedent has_second_antecedent context_norm name_norm name_links name_news outside_links_share
outside_news_share lower_case_share"""
_PAIR = """context_cosine name_cosine context_logit logit logit_behind_best logit_share inlinks links
links_prior same_case_links same_case_links_prior news news_prior alias_title alias_bare_title alias_redirect
alias_first_word alias_last_word alias_initials alias_trimmed same_text same_words same_last_word
same_first_word same_initials name_covered title_covered extra_words extra_in_text_share extra_in_text
extra_nearby title_is_mentioned year_in_text title_qualified title_has_comma title_has_year title_is_phrase
title_words"""
# What a preset that names none was trained on. It never changes.
FORMAT_1_FEATURES = FeatureNames(tuple(_MENTION.split()), tuple(_PAIR.split()))


class Preset(BaseModel):
    """A choice of networks and thresholds, such as `fast`. Its files are named by `preset_file`."""

    # The encoder layers that its heads read.
    taps: tuple[int, ...]
    threshold: float
    # The exponent of the span probability in a score.
    certainty_power: float
    # The inverse temperature: it multiplies the log odds of a score above one half.
    trust: float = 1
    # For the paper's architecture, the half of the entity vectors that it projects into.
    paper_half: VectorHalf | None = None
    # The least probability of a concept's span. None for a preset that finds no concepts.
    concept_threshold: float | None = None
    features: FeatureNames = FORMAT_1_FEATURES
    # The version of the rules around the networks. docs/formats.md lists what version 2 adds.
    rules: int = 1
    scores: dict[str, float] = {}


class Manifest(BaseModel):
    format: int = 1
    name: str
    # What the encoder was trained from.
    encoder: BaseEncoder
    presets: dict[str, Preset]
    # Not part of the version, since the weights' shapes and so their checksums follow from them.
    sizes: NetworkSizes = NetworkSizes()
    sha256: dict[str, str] = {}
    training: dict[str, Any]
    # Of the Wikipedia dump that `deixis index sync` took the entities from.
    dump_date: date | None = None
    # The languages that its networks were trained on and that its entities have names in.
    languages: tuple[str, ...] = (ENGLISH,)


class LayerManifest(BaseModel):
    """The manifest of a folder that adds a few files to a base bundle, or replaces some."""

    format: int = LAYER_FORMAT
    # A folder, or None for the default model of whichever release opens the layer.
    base: str | None
    sha256: dict[str, str] = {}
    # Whether its custom entities are the only ones.
    only: bool = False

    @staticmethod
    def file_name(name: str, digest: str) -> str:
        return f"{digest[:12]}.{name}"

    def paths(self, folder: Path) -> dict[str, Path]:
        return {name: folder / self.file_name(name, digest) for name, digest in self.sha256.items()}


@dataclass(frozen=True)
class LoadedLayer:
    """A layer's manifest as it was loaded, to detect later changes to its folder."""

    folder: Path
    manifest: LayerManifest

    def is_current(self) -> bool:
        try:
            return LayerManifest.model_validate_json((self.folder / MANIFEST).read_bytes()) == self.manifest
        except (OSError, ValidationError):
            return False

    def file_stamps(self) -> list[tuple[str, int]]:
        """Changes whenever a file does. A folder that is gone, or being changed, has none."""
        try:
            return sorted((path.name, path.stat().st_ctime_ns) for path in self.folder.iterdir())
        except OSError:
            return []


@dataclass(frozen=True)
class Bundle:
    folder: Path
    # The same folder, unless that is a layer.
    base_folder: Path
    manifest: Manifest
    layer: LayerManifest | None
    files: dict[str, Path]
    # A layer's files are read when it is opened, since its next update deletes them.
    layer_contents: dict[str, bytes] = field(default_factory=dict, repr=False)

    @classmethod
    def open(cls, folder: Path | None) -> "Bundle":
        """If an update replaces a layer's manifest meanwhile, this starts again with the new one."""
        folder = folder or DEFAULT_BUNDLE
        while True:
            stamp = _stamp(folder / MANIFEST)
            try:
                return cls._open(folder)
            except BundleError:
                if _stamp(folder / MANIFEST) == stamp:
                    raise

    @classmethod
    def _open(cls, folder: Path) -> "Bundle":
        manifest = read_manifest(folder / MANIFEST)
        if isinstance(manifest, Manifest):
            files = {name: folder / name for name in manifest.sha256}
            for name, path in files.items():
                with _reading(path):
                    _check_digest(path, file_digest(path), manifest.sha256[name])
            return cls(folder, folder, manifest, None, files)
        files, contents = manifest.paths(folder), {}
        for name, path in files.items():
            with _reading(path):
                contents[name] = path.read_bytes()
            _check_digest(path, hashlib.sha256(contents[name]).hexdigest(), manifest.sha256[name])
        base_folder = folder / manifest.base if manifest.base else DEFAULT_BUNDLE
        if not (base_folder / MANIFEST).exists() or isinstance(
            read_manifest(base_folder / MANIFEST), LayerManifest
        ):
            raise BundleError(
                f"{folder} is a layer over {base_folder}, where there is no whole bundle. "
                f'Put the bundle\'s path under "base" in {folder / MANIFEST}.'
            )
        base = cls.open(base_folder)
        joined = base.manifest.model_copy(update={"sha256": base.manifest.sha256 | manifest.sha256})
        return cls(folder, base_folder, joined, manifest, base.files | files, contents)

    @property
    def loaded_layer(self) -> LoadedLayer | None:
        return LoadedLayer(self.folder, self.layer) if self.layer else None

    @property
    def is_custom_only(self) -> bool:
        return bool(self.layer and self.layer.only)

    def read(self, name: str) -> bytes:
        """Use this, not `path`, for any file that a layer may hold."""
        return self.layer_contents[name] if name in self.layer_contents else self.path(name).read_bytes()

    def path(self, name: str) -> Path:
        if name not in self.files:
            raise BundleError(f"The model in {self.folder} has no {name}, so it cannot do this.")
        return self.files[name]

    def require_whole(self) -> None:
        if self.layer:
            raise BundleError(
                f"{self.folder} is a layer. Use its base, {self.base_folder}, and add the layer after."
            )

    def preset(self, name: str) -> Preset:
        if name not in self.manifest.presets:
            others = ", ".join(sorted(self.manifest.presets.keys() - {CLASSICAL}))
            raise BundleError(f"The model in {self.folder} has no preset {name!r}. It has: {others}.")
        return self.manifest.presets[name]

    @cached_property
    def version(self) -> str:
        """Changes whenever the answers can."""
        fields = self.manifest.model_dump(include={"sha256", "presets"})
        for name, preset in self.manifest.presets.items():
            # Such a bundle has one version, whether it names these features or not.
            if preset.features == FORMAT_1_FEATURES:
                del fields["presets"][name]["features"]
            for later in ("concept_threshold", "rules"):
                if getattr(preset, later) == Preset.model_fields[later].default:
                    del fields["presets"][name][later]
        if self.manifest.languages != (ENGLISH,):
            fields["languages"] = self.manifest.languages
        return fingerprint([fields, self.layer and self.layer.only])[:8]

    def digests(self, names: Iterable[str]) -> list[str]:
        return [self.manifest.sha256[name] for name in names if self.path(name)]


def preset_file(preset: str, part: str) -> str:
    """`part` is encoder, heads or ranker."""
    return f"{preset}.{part}.safetensors"


def fingerprint(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write it with the checksum of every file that the folder now holds."""
    digests = {path.name: file_digest(path) for path in sorted(folder.iterdir()) if path.is_file()}
    text = manifest.model_copy(update={"sha256": digests}).model_dump_json(indent=2)
    (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")


def complete_from(base: Bundle, folder: Path, dump_date: date | None, languages: tuple[str, ...]) -> None:
    """Make a bundle of a folder's files and those of the base that it lacks.

    The base's names in other languages are never copied, since they refer to the rows of its entities.
    """
    for name, path in base.files.items():
        if name != FOREIGN_ALIASES and not (folder / name).exists():
            shutil.copyfile(path, folder / name)
    write_manifest(folder, base.manifest.model_copy(update={"dump_date": dump_date, "languages": languages}))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BundleError(f"Cannot read the bundle's {path}: {error.strerror}. {RESTORE}") from error


def _check_digest(path: Path, digest: str, expected: str) -> None:
    if digest != expected:
        raise BundleError(
            f"{path} does not match its checksum in {MANIFEST}: "
            f"it is corrupt, or belongs to another model. {RESTORE}"
        )


def read_manifest(path: Path) -> Manifest | LayerManifest:
    try:
        fields = json.loads(path.read_bytes())
    except OSError as error:
        raise BundleError(
            f"Cannot read {path}: {error.strerror}. A model is a folder that `deixis train` or "
            "`deixis index` wrote. Correct its path, or leave it out to use the default model."
        ) from error
    except ValueError as error:
        raise BundleError(f"{path} is not JSON ({error}). {RESTORE}") from error
    is_layer = isinstance(fields, dict) and "base" in fields
    newest = LAYER_FORMAT if is_layer else FORMAT
    if isinstance(fields, dict) and fields.get("format", 1) not in range(1, newest + 1):
        raise BundleError(
            f"{path} has format {fields['format']}, and this release reads up to {newest}. Upgrade Deixis."
        )
    try:
        return (LayerManifest if is_layer else Manifest).model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise BundleError(f"{path} is damaged at {list(first['loc'])}: {first['msg']}. {RESTORE}") from error
