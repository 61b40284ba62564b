"""The stages of `deixis train`, in order: for a whole model, and for each way to update one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from deixis.index.store import STORE_FILES
from deixis.model.bundle.base_encoder import BaseEncoder
from deixis.model.bundle.cache import Cache
from deixis.model.bundle.manifest import (
    CLASSICAL,
    DESCRIPTION_ENCODER,
    GIVEN_NAMES,
    MANIFEST,
    Bundle,
    preset_file,
)
from deixis.model.encoder.packed import ENCODER_FILES, WEIGHTS
from deixis.training import classical, entities_only, foreign_aliases, kept_stages
from deixis.training.bundling import DETECTOR_FILES, PRESET
from deixis.training.data.augmentation import STATES, TEMPLATE_FILE
from deixis.training.data.contrasts import CONTRAST_FILES
from deixis.training.data.corpora import CORPORA, FOLDS, UNWEIGHTED_CORPORA
from deixis.training.data.examples import EXAMPLES
from deixis.training.data.files import data_source
from deixis.training.data.kb_files import TYPES
from deixis.training.data.labelling import write_labelled_examples
from deixis.training.encoder import entity_features, initial, tuning
from deixis.training.encoder.description_embeddings import DESCRIPTION_EMBEDDINGS, embed_descriptions
from deixis.training.encoder.description_encoder import train_description_encoder
from deixis.training.encoder.entity_types import predict_types
from deixis.training.encoder.initial import HEADS, PRESETS
from deixis.training.encoder.pretraining import pretrain, pretrain_on_kept_vectors
from deixis.training.encoder.store import CONTEXTS, write_store
from deixis.training.given_names import count_given_names
from deixis.training.kb.description_types import TYPE_WORDS
from deixis.training.kb.from_data import counting, links
from deixis.training.kb.from_data.articles import keep_articles
from deixis.training.ranker import out_of_fold
from deixis.training.ranker.ranking import train_neural_ranker
from deixis.training.ranker.thresholds import tune_thresholds
from deixis.training.settings import Settings
from deixis.training.stages import InputFiles, Stage, StageRunner

_INITIAL, _FEATURES, _EMBEDDINGS = "initial-encoder", "entity-features", "description-embeddings"
_TUNINGS = tuple(f"tuning-{fold}" for fold in range(FOLDS + 1))
_TRAINING_INPUTS = ("kb", "examples", _INITIAL, "types")
_RANKER_INPUTS = (_INITIAL, *(f"out-of-fold-{fold}" for fold in range(FOLDS)))
_STORE = ("store", "foreign-aliases")
_NETWORK_FILES = (WEIGHTS, *HEADS)
_LAYERS = ("layers", "fast_layers")
_OPTIMISER = (*_LAYERS, "step_pieces", "encoder_rate", "dropout")
# A stage that reads text depends on the list of corpora.
# One that samples and augments it also uses their weights, and the states' names.
_text_stage = partial(Stage, declarations=(UNWEIGHTED_CORPORA,))
_augmenting_stage = partial(Stage, declarations=(CORPORA, STATES))


def _tuning(fold: int) -> Stage:
    run, inputs = partial(tuning.tune, without_fold=fold), (*_TRAINING_INPUTS, "store", "pretraining")
    return _augmenting_stage(_TUNINGS[fold], run, inputs, _NETWORK_FILES, (*_OPTIMISER, "tuning_passes"))


def _out_of_fold(fold: int, is_by_earlier_network: bool = False) -> Stage:
    network = _INITIAL if is_by_earlier_network else _TUNINGS[fold]
    run = partial(
        out_of_fold.predict_out_of_fold, fold=fold, network_stage=network, is_sampled=is_by_earlier_network
    )
    inputs, settings = ("examples", _INITIAL, *_STORE, network), (*_LAYERS, "ranker_characters")
    return _augmenting_stage(f"out-of-fold-{fold}", run, inputs, out_of_fold.FILES, settings)


def _ranking(preset: str, run: Callable[..., None], inputs: tuple[str, ...]) -> Stage:
    inputs = ("kb", "examples", *_STORE, "description-encoder", *inputs)
    outputs = (preset_file(preset, "ranker"), PRESET)
    return _text_stage(f"ranking-{preset}", run, inputs, outputs, (*_LAYERS, "ranker_epochs"))


def _thresholds(preset: str, inputs: tuple[str, ...] = ()) -> Stage:
    inputs = ("examples", *_STORE, "given-names", "detectors", f"ranking-{preset}", *inputs)
    return _text_stage(f"thresholds-{preset}", partial(tune_thresholds, name=preset), inputs, (PRESET,))


# A stage is a name, a function, inputs, outputs and settings. No stage makes "data", "encoder" or "earlier".
_KB = Stage(
    "kb", counting.build_kb, ("data", "links"), counting.FILES, declarations=(UNWEIGHTED_CORPORA, TYPE_WORDS)
)
_ENTITIES = (
    _text_stage("links", links.number_links, ("data",), links.FILES),
    _KB,
    Stage(_INITIAL, initial.import_encoder, ("encoder",), ENCODER_FILES),
    Stage(_FEATURES, entity_features.extract_features, ("kb", _INITIAL), entity_features.FILES),
)
_TYPES = Stage("types", predict_types, ("kb", _INITIAL, _FEATURES), (TYPES,), ("type_epochs",))
_PRETRAINING = _augmenting_stage(
    "pretraining",
    pretrain,
    (*_TRAINING_INPUTS, _FEATURES, _EMBEDDINGS),
    (*_NETWORK_FILES, CONTEXTS),
    (*_OPTIMISER, "pretraining_pieces"),
    budget="pretraining_pieces",
)
_DESCRIPTION_ENCODER = Stage(
    "description-encoder",
    train_description_encoder,
    ("kb", "store"),
    (DESCRIPTION_ENCODER,),
    ("description_epochs",),
)
_EXAMPLES = Stage(
    "examples",
    write_labelled_examples,
    ("data", "kb", "types"),
    (EXAMPLES,),
    ("synthetic_examples",),
    declarations=(UNWEIGHTED_CORPORA, TEMPLATE_FILE, CONTRAST_FILES),
)
_FOREIGN_ALIASES = _text_stage(
    "foreign-aliases", foreign_aliases.count_foreign_aliases, ("data", "store"), foreign_aliases.FILES
)
_GIVEN_NAMES = _text_stage("given-names", count_given_names, ("examples",), (GIVEN_NAMES,))
STAGES = (
    *_ENTITIES,
    _TYPES,
    _EXAMPLES,
    Stage(_EMBEDDINGS, embed_descriptions, (_INITIAL, _FEATURES), (DESCRIPTION_EMBEDDINGS,)),
    _PRETRAINING,
    Stage("store", write_store, ("kb", "types", "pretraining"), STORE_FILES),
    _FOREIGN_ALIASES,
    _GIVEN_NAMES,
    # The rankers learn from out-of-fold predictions, so their text is as new to the network as a user's.
    *map(_tuning, range(len(_TUNINGS))),
    *map(_out_of_fold, range(FOLDS)),
    Stage("tuning", partial(tuning.average, stages=_TUNINGS), (_INITIAL, *_TUNINGS), _NETWORK_FILES, _LAYERS),
    _DESCRIPTION_ENCODER,
    *(_ranking(preset, partial(train_neural_ranker, preset=preset), _RANKER_INPUTS) for preset in PRESETS),
    _text_stage(
        "tagging", classical.tag_text, ("examples", _INITIAL, "store", "tuning"), (EXAMPLES,), _LAYERS
    ),
    _text_stage("detectors", classical.train_detectors, ("examples", "tagging"), DETECTOR_FILES),
    *(_thresholds(preset, (_INITIAL, "tuning")) for preset in PRESETS),
    _ranking(CLASSICAL, classical.train_classical_ranker, ("detectors",)),
    _thresholds(CLASSICAL),
)
# It keeps the ids of the earlier model's entities.
_UPDATED_KB = replace(_KB, inputs=(*_KB.inputs, "earlier"))
ENTITIES_ONLY = (
    *(_UPDATED_KB if stage is _KB else stage for stage in _ENTITIES),
    replace(_TYPES, run=entities_only.update_types, inputs=(*_TYPES.inputs, "earlier")),
    Stage("store", entities_only.update_store, ("kb", "types", "earlier"), STORE_FILES),
    _FOREIGN_ALIASES,
    _DESCRIPTION_ENCODER,
)


def _copied(name: str, files: tuple[str, ...]) -> Stage:
    return Stage(name, partial(kept_stages.keep_files, names=files), ("earlier",), files)


_REPLACEMENTS = {
    stage.name: stage
    for stage in (
        replace(_UPDATED_KB, run=partial(counting.build_kb, choose=keep_articles)),
        Stage("types", kept_stages.keep_types, ("earlier",), _TYPES.outputs),
        _copied("store", STORE_FILES),
        replace(
            _PRETRAINING,
            run=pretrain_on_kept_vectors,
            inputs=(*_TRAINING_INPUTS, "store"),
            outputs=_NETWORK_FILES,
        ),
        _copied("description-encoder", _DESCRIPTION_ENCODER.outputs),
        _copied("detectors", DETECTOR_FILES),
    )
}
NETWORKS_ONLY = tuple(
    _REPLACEMENTS.get(stage.name, stage)
    for stage in STAGES
    if stage.name not in (_FEATURES, _EMBEDDINGS, "tagging")
)


def _kept_ranker(preset: str) -> Stage:
    stage = next(stage for stage in STAGES if stage.name == f"ranking-{preset}")
    run = partial(kept_stages.keep_ranker, preset=preset)
    return replace(stage, run=run, inputs=("earlier",), settings=())


def _fine_tuning(entities: Sequence[Stage]) -> tuple[Stage, ...]:
    """One round of tuning for an earlier model's network and rankers, after the stages of its entities.

    The rankers learn from the earlier network's predictions, since it has not seen the data's new text.
    """
    by_name = {stage.name: stage for stage in STAGES}
    tune = partial(tuning.tune, without_fold=FOLDS, start=_INITIAL)
    rankers = (by_name[f"ranking-{preset}"] for preset in PRESETS)
    return (
        *entities,
        _EXAMPLES,
        _GIVEN_NAMES,
        replace(_tuning(FOLDS), run=tune, inputs=(*_TRAINING_INPUTS, "store")),
        Stage(
            "tuning", partial(tuning.average, stages=_TUNINGS[-1:]), (_INITIAL, _TUNINGS[-1]), _NETWORK_FILES
        ),
        *(_REPLACEMENTS[name] for name in ("description-encoder", "detectors")),
        *(_out_of_fold(fold, is_by_earlier_network=True) for fold in range(FOLDS)),
        *(replace(stage, inputs=(*stage.inputs, "earlier")) for stage in rankers),
        _kept_ranker(CLASSICAL),
        *(stage for stage in STAGES if stage.name.startswith("thresholds")),
    )


_ENTITY_STAGES = ("links", "kb", _INITIAL, _FEATURES, "types", "store", "foreign-aliases")
FINE_TUNING, FINE_TUNING_ON_KEPT_ENTITIES = (
    _fine_tuning([stage for stage in stages if stage.name in _ENTITY_STAGES])
    for stages in (ENTITIES_ONLY, NETWORKS_ONLY)
)


def with_kept_rankers(stages: Sequence[Stage]) -> tuple[Stage, ...]:
    """Stages of fine-tuning that copy the earlier model's rankers, and so need no predictions."""
    kept = {stage.name: stage for stage in map(_kept_ranker, PRESETS)}
    return tuple(kept.get(stage.name, stage) for stage in stages if not stage.name.startswith("out-of-fold"))


def make_runner(
    folder: Path,
    data: Path | None,
    settings: Settings,
    device: str,
    cache: Cache,
    encoder: Path | None = None,
    earlier: Bundle | None = None,
) -> StageRunner:
    """`encoder` holds the files of `settings.encoder`. An `earlier` bundle replaces it as the start.

    With no `data`, the work folder must already hold the stages that read it, and `initial-encoder`.
    """
    source: Callable[[], InputFiles] | None = None
    if earlier:
        source = partial(initial.bundle_source, earlier)
        settings = replace(settings, encoder=f"{earlier.manifest.name}-{earlier.version}")
    elif data or encoder:
        base = BaseEncoder(settings.encoder, settings.revision, {}).in_folder(encoder)
        source = partial(initial.pretrained_source, base)
    sources = {"data": partial(data_source, data) if data else None, "encoder": source}
    runner = StageRunner(folder, STAGES, sources, settings, device, cache)
    if not earlier:
        return runner
    return runner_on_bundle(runner, [_UPDATED_KB if stage is _KB else stage for stage in STAGES], earlier)


def runner_on_bundle(runner: StageRunner, stages: Sequence[Stage], earlier: Bundle) -> StageRunner:
    """Returns a runner of stages that keep a part of an earlier model."""
    earlier.require_whole()
    earlier.path(DESCRIPTION_ENCODER)
    source = InputFiles(earlier.folder, [earlier.folder / MANIFEST])
    return replace(runner, stages=stages, sources={**runner.sources, "earlier": lambda: source})
