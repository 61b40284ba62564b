"""Gathers the stages' files into a bundle."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from deixis.index.store import STORE_FILES
from deixis.model.bundle.manifest import CLASSICAL, DESCRIBER, Manifest, preset_file, write_manifest
from deixis.model.encoder.packed import CONFIG, VOCABULARY, WEIGHTS
from deixis.model.training.classical import DETECTOR_FILES
from deixis.model.training.network.start import HEADS, PRESETS

BUNDLED = {
    "store": STORE_FILES,
    "start": (CONFIG, VOCABULARY),
    "tuning": (WEIGHTS, *HEADS),
    "describer": (DESCRIBER,),
    "detectors": DETECTOR_FILES,
    **{f"ranking-{preset}": (preset_file(preset, "ranker"),) for preset in (*PRESETS, CLASSICAL)},
}


def fill_bundle(folder: Path, stages: Mapping[str, Path], manifest: Manifest) -> None:
    for stage in stages.keys() & BUNDLED.keys():
        for name in BUNDLED[stage]:
            shutil.copyfile(stages[stage] / name, folder / name)
    write_manifest(folder, manifest)
