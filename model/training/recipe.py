"""`deixis train`: the stages in order, and the bundle that they make."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from deixis._shared.files import build_new, refuse_existing
from deixis.index.store import STORE_FILES
from deixis.model.bundle.base_encoder import BaseEncoder
from deixis.model.bundle.cache import Cache
from deixis.model.bundle.manifest import (
    CLASSICAL,
    DESCRIBER,
    FORMAT,
    MANIFEST,
    Bundle,
    Manifest,
    Preset,
    preset_file,
)
from deixis.model.encoder.packed import ENCODER_FILES, WEIGHTS
from deixis.model.training import classical, describing, kept_entities
from deixis.model.training.bundling import fill_bundle
from deixis.model.training.catalogue import counting, links
from deixis.model.training.choosing import choose_settings
from deixis.model.training.data import data_source
from deixis.model.training.genres import FOLDS
from deixis.model.training.lessons.labelling import LESSONS, write_all_lessons
from deixis.model.training.network import evidence, fitting, meanings, start, storing, type_prediction
from deixis.model.training.network.start import HEADS, PRESETS
from deixis.model.training.ranking import readings
from deixis.model.training.ranking.fitting import PRESET, train_neural_ranker
from deixis.model.training.renewal import renew_store, renew_types
from deixis.model.training.settings import Settings
from deixis.model.training.stages import Source, Stage, Work

_NETWORK = ("layers", "fast_layers")
_FITTING = (*_NETWORK, "step_pieces", "encoder_rate", "dropout")
_TAUGHT = ("catalogue", "lessons", "start", "types")
_READINGS = ("start", *(f"reading-{fold}" for fold in range(FOLDS)))
_TUNINGS = tuple(f"tuning-{fold}" for fold in range(FOLDS + 1))


def _tuning(fold: int) -> Stage:
    run, inputs = partial(fitting.tune, without_fold=fold), (*_TAUGHT, "store", "pretraining")
    return Stage(_TUNINGS[fold], run, inputs, (WEIGHTS, *HEADS), (*_FITTING, "tuning_passes"))


def _reading(fold: int) -> Stage:
    run, inputs = partial(readings.read_held_out, fold=fold, by=_TUNINGS[fold]), ("lessons", "start", "store")
    return Stage(f"reading-{fold}", run, (*inputs, _TUNINGS[fold]), readings.FILES, _NETWORK)


def _ranking(preset: str, run: Callable[..., None], inputs: tuple[str, ...]) -> Stage:
    inputs, outputs = (
        ("catalogue", "lessons", "store", "describer", *inputs),
        (preset_file(preset, "ranker"), PRESET),
    )
    return Stage(f"ranking-{preset}", run, inputs, outputs, (*_NETWORK, "ranker_epochs"))


def _choosing(preset: str, inputs: tuple[str, ...]) -> Stage:
    inputs = ("lessons", "store", f"ranking-{preset}", *inputs)
    return Stage(f"choosing-{preset}", partial(choose_settings, name=preset), inputs, (PRESET,))


# Name, code, inputs, outputs, and the settings that it reads. "data", "encoder" and "earlier" are sources.
_ENTITIES = (
    Stage("links", links.number_links, ("data",), links.FILES),
    Stage("catalogue", counting.build_catalogue, ("data", "links"), counting.FILES),
    Stage("start", start.import_encoder, ("encoder",), ENCODER_FILES),
    Stage("evidence", evidence.gather_evidence, ("catalogue", "start"), evidence.FILES),
)
_TYPES = Stage(
    "types",
    type_prediction.predict_types,
    ("catalogue", "start", "evidence"),
    (type_prediction.TYPES,),
    ("type_epochs",),
)
_PRETRAINING = Stage(
    "pretraining",
    fitting.pretrain,
    (*_TAUGHT, "evidence", "meanings"),
    (WEIGHTS, *HEADS, storing.CONTEXTS),
    (*_FITTING, "pretraining_pieces"),
    budget="pretraining_pieces",
)
_DESCRIBER = Stage(
    "describer", describing.train_describer, ("catalogue", "store"), (DESCRIBER,), ("describer_epochs",)
)
STAGES = (
    *_ENTITIES,
    _TYPES,
    Stage("lessons", write_all_lessons, ("data", "catalogue"), (LESSONS,), ("scenes",)),
    Stage("meanings", meanings.read_meanings, ("start", "evidence"), (meanings.MEANINGS,)),
    _PRETRAINING,
    Stage("store", storing.write_store, ("catalogue", "types", "pretraining"), STORE_FILES),
    # Each fold is read by a network that never saw it, which gives the rankers text as new as a user's.
    *map(_tuning, range(len(_TUNINGS))),
    *map(_reading, range(FOLDS)),
    Stage(
        "tuning", partial(fitting.average, stages=_TUNINGS), ("start", *_TUNINGS), (WEIGHTS, *HEADS), _NETWORK
    ),
    _DESCRIBER,
    *(_ranking(preset, partial(train_neural_ranker, preset=preset), _READINGS) for preset in PRESETS),
    *(_choosing(preset, ("start", "tuning")) for preset in PRESETS),
    Stage("tagging", classical.tag_text, ("lessons", "start", "store", "tuning"), (LESSONS,), _NETWORK),
    Stage("detectors", classical.train_detectors, ("lessons", "tagging"), classical.DETECTOR_FILES),
    _ranking(CLASSICAL, classical.train_classical_ranker, ("detectors",)),
    _choosing(CLASSICAL, ("detectors",)),
)
# For `--entities-only`.
RENEWAL = (
    *_ENTITIES,
    replace(_TYPES, run=renew_types, inputs=(*_TYPES.inputs, "earlier")),
    Stage("store", renew_store, ("catalogue", "types", "earlier"), STORE_FILES),
    _DESCRIBER,
)


def _kept(name: str, files: tuple[str, ...]) -> Stage:
    return Stage(name, partial(kept_entities.keep_files, names=files), ("earlier",), files)


_IN_PLACE = {
    stage.name: stage
    for stage in (
        Stage("types", kept_entities.keep_types, ("catalogue", "earlier"), _TYPES.outputs),
        Stage("store", kept_entities.keep_vectors, ("catalogue", "types", "earlier"), STORE_FILES),
        replace(
            _PRETRAINING,
            run=fitting.pretrain_on_kept_vectors,
            inputs=(*_TAUGHT, "store"),
            outputs=(WEIGHTS, *HEADS),
        ),
        _kept("describer", _DESCRIBER.outputs),
        _kept("detectors", classical.DETECTOR_FILES),
    )
}
# For `--networks-only`.
NEW_NETWORKS = tuple(
    _IN_PLACE.get(stage.name, stage)
    for stage in STAGES
    if stage.name not in ("evidence", "meanings", "tagging")
)


def plan_work(
    folder: Path,
    data: Path | None,
    settings: Settings,
    device: str,
    cache: Cache,
    encoder: Path | None = None,
    earlier: Path | None = None,
) -> Work:
    """`encoder` holds the files of `settings.encoder`. An `earlier` bundle is started from in its place.

    With no `data`, the work folder must hold the stages that read it, and the stage `start`.
    """
    source: Callable[[], Source] | None = None
    if earlier:
        bundle = Bundle.open(earlier)
        source = partial(start.bundle_source, bundle)
        settings = replace(settings, encoder=f"{bundle.manifest.name}-{bundle.version}")
    elif data or encoder:
        source = partial(
            start.pretrained_source, BaseEncoder(settings.encoder, settings.revision, {}).in_folder(encoder)
        )
    sources = {"data": partial(data_source, data) if data else None, "encoder": source}
    return Work(folder, STAGES, sources, settings, device, cache)


def plan_on_bundle(work: Work, stages: Sequence[Stage], earlier: Bundle) -> Work:
    """The work of `RENEWAL` or `NEW_NETWORKS`, each of which keeps a part of an earlier model."""
    earlier.require_whole()
    earlier.path(DESCRIBER)
    source = Source(earlier.folder, [earlier.folder / MANIFEST])
    return replace(work, stages=stages, sources={**work.sources, "earlier": lambda: source})


def renew_bundle(work: Work, out: Path) -> Manifest:
    refuse_existing(out)
    folders, earlier = (
        {name: work.result(name) for name in ("store", "describer")},
        Bundle.open(work.result("earlier")),
    )
    # They were scored with the old entities.
    presets = {
        name: item.model_copy(update={"scores": {}}) for name, item in earlier.manifest.presets.items()
    }
    training = earlier.manifest.training | {"entities_renewed_from": earlier.version}
    manifest = earlier.manifest.model_copy(
        update={"presets": presets, "training": training, "dump_date": None}
    )

    def fill(folder: Path) -> None:
        for name, path in earlier.files.items():
            shutil.copyfile(path, folder / name)
        fill_bundle(folder, folders, manifest)

    build_new(out, fill)
    return Bundle.open(out).manifest


def train_bundle(work: Work, out: Path) -> Manifest:
    refuse_existing(out)
    folders = {stage.name: work.result(stage.name) for stage in work.stages}
    presets = {
        preset: Preset.model_validate_json((folders[f"choosing-{preset}"] / PRESET).read_bytes())
        for preset in (*PRESETS, CLASSICAL)
    }
    settings = work.settings
    origin = BaseEncoder(settings.encoder, settings.revision, work.source_digests("encoder"))
    training = asdict(settings)
    if "earlier" in work.sources:
        training["entities_from"] = Bundle.open(work.result("earlier")).version
    manifest = Manifest(format=FORMAT, name=settings.name, encoder=origin, presets=presets, training=training)
    build_new(out, lambda folder: fill_bundle(folder, folders, manifest))
    return Bundle.open(out).manifest
