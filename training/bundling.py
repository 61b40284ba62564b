"""Copies the stages' output files into a bundle, and writes its manifest."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from deixis._shared.files import build_new, refuse_existing
from deixis.index.foreign_aliases import FOREIGN_ALIASES
from deixis.index.former_ids import write_former_ids
from deixis.index.store import STORE_FILES
from deixis.model.bundle.base_encoder import BaseEncoder
from deixis.model.bundle.manifest import (
    CASING,
    CLASSICAL,
    DESCRIPTION_ENCODER,
    FORMAT,
    GIVEN_NAMES,
    Bundle,
    Manifest,
    Preset,
    preset_file,
    write_manifest,
)
from deixis.model.detection.classical.detector import GAZETTEER, HMM, PARTIAL_MATCH
from deixis.model.encoder.packed import CONFIG, VOCABULARY, WEIGHTS
from deixis.model.runtime.networks.operations import CURRENT_SIZES
from deixis.training.data.kb_files import LANGUAGES_READ
from deixis.training.encoder.initial import HEADS, PRESETS
from deixis.training.stages import StageRunner

PRESET = "preset.json"
DETECTOR_FILES = (CASING, HMM, GAZETTEER, PARTIAL_MATCH)
BUNDLED = {
    "store": STORE_FILES,
    "initial-encoder": (CONFIG, VOCABULARY),
    "tuning": (WEIGHTS, *HEADS),
    "description-encoder": (DESCRIPTION_ENCODER,),
    "foreign-aliases": (FOREIGN_ALIASES,),
    "given-names": (GIVEN_NAMES,),
    "detectors": DETECTOR_FILES,
    **{f"ranking-{preset}": (preset_file(preset, "ranker"),) for preset in (*PRESETS, CLASSICAL)},
}


def fill_bundle(folder: Path, stages: Mapping[str, Path], manifest: Manifest) -> None:
    for stage in stages.keys() & BUNDLED.keys():
        for name in BUNDLED[stage]:
            shutil.copyfile(stages[stage] / name, folder / name)
    if "earlier" in stages:
        write_former_ids(Bundle.open(stages["earlier"]).files, folder)
    write_manifest(folder, manifest)


def languages_of(stages: Mapping[str, Path]) -> tuple[str, ...]:
    return tuple(json.loads((stages["foreign-aliases"] / LANGUAGES_READ).read_bytes()))


def update_bundle(runner: StageRunner, out: Path) -> Manifest:
    refuse_existing(out)
    names = ("earlier", "store", "foreign-aliases", "description-encoder")
    folders = {name: runner.result(name) for name in names}
    earlier = Bundle.open(folders["earlier"])
    # The dev scores were measured with the old entities, so they are dropped.
    presets = {
        name: item.model_copy(update={"scores": {}}) for name, item in earlier.manifest.presets.items()
    }
    training = earlier.manifest.training | {"entities_renewed_from": earlier.version}
    languages = tuple(code for code in languages_of(folders) if code in earlier.manifest.languages)
    changes = {"presets": presets, "training": training, "dump_date": None, "languages": languages}
    manifest = earlier.manifest.model_copy(update=changes)

    def fill(folder: Path) -> None:
        for name, path in earlier.files.items():
            shutil.copyfile(path, folder / name)
        fill_bundle(folder, folders, manifest)

    build_new(out, fill)
    return Bundle.open(out).manifest


def train_bundle(runner: StageRunner, out: Path) -> Manifest:
    refuse_existing(out)
    folders = {stage.name: runner.result(stage.name) for stage in runner.stages}
    paths = {name: folders[f"thresholds-{name}"] / PRESET for name in (*PRESETS, CLASSICAL)}
    presets = {name: Preset.model_validate_json(path.read_bytes()) for name, path in paths.items()}
    settings = runner.settings
    origin = BaseEncoder(settings.encoder, settings.revision, runner.source_digests("encoder"))
    training = asdict(settings)
    if "earlier" in runner.sources:
        folders["earlier"] = runner.result("earlier")
        training["entities_from"] = Bundle.open(folders["earlier"]).version
    manifest = Manifest(
        format=FORMAT,
        sizes=CURRENT_SIZES,
        name=settings.name,
        encoder=origin,
        presets=presets,
        languages=languages_of(folders),
        training=training,
    )
    build_new(out, lambda folder: fill_bundle(folder, folders, manifest))
    return Bundle.open(out).manifest
