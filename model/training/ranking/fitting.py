"""The ranker stages: pose each fold's readings, and train on them."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from tqdm import tqdm

from deixis.index import tables
from deixis.index.store import Store
from deixis.index.vectors import VectorTable
from deixis.model.bundle.feature_names import FeatureNames
from deixis.model.bundle.manifest import DESCRIBER, Preset, preset_file
from deixis.model.bundle.weights import save_weights
from deixis.model.encoder.pretrained import read_config
from deixis.model.linking.description_head import Describer, entity_words
from deixis.model.linking.features.inputs import CURRENT_FEATURES
from deixis.model.linking.ranker import Choice, RankerInput, rank, ranker_blueprint
from deixis.model.networks.in_torch import TorchNetwork
from deixis.model.networks.operations import Value
from deixis.model.training.catalogue.counting import FACTS
from deixis.model.training.genres import FOLDS
from deixis.model.training.lessons.labelling import LESSONS
from deixis.model.training.lessons.lesson import read_lessons
from deixis.model.training.loop import Run, in_parallel
from deixis.model.training.network.objective import preset_taps
from deixis.model.training.network.start import PRESETS
from deixis.model.training.network.storing import unpacked
from deixis.model.training.ranking.exercises import Exercise, Poser, joined, with_newcomers
from deixis.model.training.ranking.readings import Reading, Readings
from deixis.model.training.stages import Job

PRESET = "preset.json"
# A step is quadratic in its mentions, which only a GPU does not mind.
MENTIONS_PER_STEP = {"cpu": 192, "cuda": 384}
FIRST_PASS_WEIGHT = 0.5
NEWCOMER_ONE_IN, NEWCOMER_POPULARITY = 20, 200
READINGS_AT_ONCE = 64
Folds = Mapping[int, Sequence[Reading]]


def train_neural_ranker(job: Job, preset: str) -> None:
    folds = {fold: Readings(job.inputs[f"reading-{fold}"], preset) for fold in range(FOLDS)}
    taps = preset_taps(job.settings, read_config(job.inputs["start"]))[PRESETS.index(preset)]
    train_ranker(job, preset, folds, CURRENT_FEATURES, (taps,))


def train_ranker(job: Job, preset: str, folds: Folds, features: FeatureNames, taps: tuple[int, ...]) -> None:
    run = Run(job.settings.seed, job.device, job.scratch)
    exercises, vectors = _exercises(job, unpacked(job).store, folds, features, run)
    ranker = _fitted(features, exercises, vectors, job.settings.ranker_epochs, run)
    save_weights(ranker, job.out / preset_file(preset, "ranker"))
    untuned = Preset(taps=taps, threshold=0.5, certainty_power=1, features=features)
    (job.out / PRESET).write_text(untuned.model_dump_json())


def _exercises(
    job: Job, store: Store, folds: Folds, features: FeatureNames, run: Run
) -> tuple[list[Exercise], VectorTable]:
    """Some entities are posed as newcomers, so that synced and own ones get a fair chance."""
    facts = tables.read_table(job.inputs["catalogue"] / FACTS)
    titles = tables.read_table(job.inputs["catalogue"] / tables.ENTITIES)["title"].to_pylist()
    is_new = np.array([zlib.adler32(title.encode()) % NEWCOMER_ONE_IN == 0 for title in titles])
    is_new &= store.popularity[np.arange(len(titles))] < NEWCOMER_POPULARITY
    if len(rows := np.flatnonzero(is_new)):
        words = list(
            map(entity_words, (titles[row] for row in rows), facts["definition"].take(rows).to_pylist())
        )
        store = with_newcomers(store, rows, Describer(job.inputs["describer"] / DESCRIBER).describe(words)[0])
    tuning = [lesson for lesson in read_lessons(job.inputs["lessons"] / LESSONS) if lesson.part == "tune"]
    is_held_out = facts["is_held_out"].to_numpy()
    posers = {
        fold: Poser(
            store, [lesson for lesson in tuning if lesson.fold == fold], is_new, is_held_out, features
        )
        for fold in folds
    }
    shares = [(fold, low) for fold in folds for low in range(0, len(folds[fold]), READINGS_AT_ONCE)]

    def posed(number: int) -> list[Exercise]:
        fold, low = shares[number]
        readings = (folds[fold][i] for i in range(low, min(low + READINGS_AT_ONCE, len(folds[fold]))))
        return [exercise for reading in readings for exercise in posers[fold].pose(reading, run.seed)]

    parts = tqdm(in_parallel(posed, range(len(shares)), run.workers), "Posing", len(shares), mininterval=5)
    assert isinstance(store.vectors, VectorTable)
    return [exercise for part in parts for exercise in part], store.vectors


def _fitted(
    features: FeatureNames, exercises: list[Exercise], vectors: VectorTable, epochs: int, run: Run
) -> TorchNetwork:
    torch.manual_seed(run.seed)
    ranker = TorchNetwork(ranker_blueprint(features))
    size = MENTIONS_PER_STEP["cpu" if run.device == "cpu" else "cuda"]
    mentions = sum(len(exercise.truths) for exercise in exercises)
    steps, items = run.shuffled(len(exercises), 1 + size * len(exercises) // mentions, epochs)

    def loss(batch: tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]) -> torch.Tensor:
        fields, is_right, truths = batch
        tensors = {name: run.tensor(array) for name, array in fields.items()}
        inputs = RankerInput(
            **{name: t.float() if t.is_floating_point() else t for name, t in tensors.items()}
        )
        is_labelled, is_name, is_judged = run.tensor(truths).T
        verdict, right = rank(ranker, features, inputs), run.tensor(np.flatnonzero(is_right))
        first, second = (_surprise(choice, inputs, right) for choice in (verdict.first, verdict.second))
        total: torch.Tensor = ((FIRST_PASS_WEIGHT * first + second) * is_labelled).sum()
        if verdict.spans is not None:
            against = (-verdict.spans.clamp(max=-1e-5).expm1()).log()
            total = total - (torch.where(is_name, verdict.spans, against) * is_judged).sum()
        return total / size

    def batch(step: int) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        return joined([exercises[i] for i in items(step)], vectors)

    run.fit("ranker", {ranker: 3e-3}, steps, batch, loss, decay=0.1)
    return ranker


def _surprise(choice: Choice, inputs: RankerInput, right: torch.Tensor) -> Value:
    """The right answer is NIL wherever the true entity is not among the candidates."""
    return -choice.nil.index_put([inputs.pair_mentions[right]], choice.pairs[right])
