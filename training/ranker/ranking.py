"""The `ranking` stages: build ranker examples from each fold's predictions, and train the ranker on them."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from tqdm import tqdm

from deixis.index import tables
from deixis.index.store import Store
from deixis.index.vectors import VectorTable
from deixis.model.bundle.manifest import DESCRIPTION_ENCODER, RULES, Bundle, Preset, preset_file
from deixis.model.encoder.pretrained import read_config
from deixis.model.linking.description_encoder import DescriptionEncoder, entity_words
from deixis.model.linking.features.inputs import CURRENT_FEATURES
from deixis.model.linking.ranker import Choice, FeatureNames, RankerInput, rank, ranker_spec
from deixis.model.runtime.networks.in_torch import TorchNetwork
from deixis.model.runtime.networks.operations import CURRENT_SIZES, Value
from deixis.model.runtime.networks.weights import save_weights
from deixis.training.bundling import PRESET
from deixis.training.data.corpora import FOLDS
from deixis.training.data.examples import read_examples
from deixis.training.data.kb_files import FACTS
from deixis.training.encoder.initial import PRESETS
from deixis.training.encoder.objective import preset_layers
from deixis.training.encoder.store import unpacked
from deixis.training.loop import Trainer, in_parallel
from deixis.training.ranker.examples import ExampleBuilder, RankerExample, collate, with_unseen_entities
from deixis.training.ranker.out_of_fold import Prediction, StoredPredictions
from deixis.training.ranker.warm_start import continued_ranker
from deixis.training.stages import StageContext

# A step's cost is quadratic in its mentions, so a CPU takes fewer.
MENTIONS_PER_STEP = {"cpu": 192, "cuda": 384}
RATE = 3e-3
# Trained on for longer, a ranker learns to trust the network on text that the network has seen.
CONTINUED_RATE, CONTINUED_EPOCHS = 5e-4, 1
FIRST_PASS_WEIGHT = 0.5
UNSEEN_ONE_IN, UNSEEN_POPULARITY = 20, 200
PREDICTIONS_PER_CHUNK = 64
Folds = Mapping[int, Sequence[Prediction]]


def train_neural_ranker(ctx: StageContext, preset: str) -> None:
    folds = {fold: StoredPredictions(ctx.inputs[f"out-of-fold-{fold}"], preset) for fold in range(FOLDS)}
    layers = preset_layers(ctx.settings, read_config(ctx.inputs["initial-encoder"]))[PRESETS.index(preset)]
    train_ranker(ctx, preset, folds, CURRENT_FEATURES, (layers,))


def train_ranker(
    ctx: StageContext, preset: str, folds: Folds, features: FeatureNames, output_layers: tuple[int, ...]
) -> None:
    trainer = Trainer.of(ctx)
    examples, vectors = _build_examples(ctx, unpacked(ctx).store, folds, features, trainer)
    torch.manual_seed(trainer.seed)
    if "earlier" in ctx.inputs:
        ranker = continued_ranker(Bundle.open(ctx.inputs["earlier"]), preset, features)
        rate, epochs = CONTINUED_RATE, CONTINUED_EPOCHS
    else:
        ranker, rate, epochs = TorchNetwork(ranker_spec(features)), RATE, ctx.settings.ranker_epochs
    _fit(ranker, rate, features, examples, vectors, epochs, trainer)
    save_weights(ranker, ctx.out / preset_file(preset, "ranker"))
    untuned = Preset(taps=output_layers, threshold=0.5, certainty_power=1, features=features, rules=RULES)
    (ctx.out / PRESET).write_text(untuned.model_dump_json())


def _build_examples(
    ctx: StageContext, store: Store, folds: Folds, features: FeatureNames, trainer: Trainer
) -> tuple[list[RankerExample], VectorTable]:
    """Some entities are treated as unseen, so that the ranker learns to link synced and custom ones."""
    facts = tables.read_table(ctx.inputs["kb"] / FACTS)
    titles = tables.read_table(ctx.inputs["kb"] / tables.ENTITIES)["title"].to_pylist()
    is_unseen = np.array([zlib.adler32(title.encode()) % UNSEEN_ONE_IN == 0 for title in titles])
    is_unseen &= store.popularity[np.arange(len(titles))] < UNSEEN_POPULARITY
    if len(rows := np.flatnonzero(is_unseen)):
        definitions = facts["definition"].take(rows).to_pylist()
        words = list(map(entity_words, (titles[row] for row in rows), definitions))
        path = ctx.inputs["description-encoder"] / DESCRIPTION_ENCODER
        contexts, _ = DescriptionEncoder(path, CURRENT_SIZES).describe(words)
        store = with_unseen_entities(store, rows, contexts)
    tuning = [item for item in read_examples(ctx.inputs["examples"]) if item.split == "tune"]
    is_held_out = facts["is_held_out"].to_numpy()
    by_fold = {fold: [item for item in tuning if item.fold == fold] for fold in folds}
    builders = {
        fold: ExampleBuilder(store, by_fold[fold], is_unseen, is_held_out, features) for fold in folds
    }
    chunks = [(fold, low) for fold in folds for low in range(0, len(folds[fold]), PREDICTIONS_PER_CHUNK)]

    def build_chunk(number: int) -> list[RankerExample]:
        fold, low = chunks[number]
        predictions = (folds[fold][i] for i in range(low, min(low + PREDICTIONS_PER_CHUNK, len(folds[fold]))))
        return [item for prediction in predictions for item in builders[fold].build(prediction, trainer.seed)]

    built = in_parallel(build_chunk, range(len(chunks)), trainer.workers)
    parts = tqdm(built, "Building ranker examples", len(chunks), mininterval=5)
    assert isinstance(store.vectors, VectorTable)
    return [item for part in parts for item in part], store.vectors


def _fit(
    ranker: TorchNetwork,
    rate: float,
    features: FeatureNames,
    examples: list[RankerExample],
    vectors: VectorTable,
    epochs: int,
    trainer: Trainer,
) -> None:
    size = MENTIONS_PER_STEP["cpu" if trainer.device == "cpu" else "cuda"]
    mentions = sum(len(item.targets) for item in examples)
    steps, items = trainer.shuffled(len(examples), 1 + size * len(examples) // mentions, epochs)

    def loss(batch: tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]) -> torch.Tensor:
        fields, is_right, targets = batch
        tensors = {name: trainer.tensor(array) for name, array in fields.items()}
        inputs = RankerInput(**{key: t.float() if t.is_floating_point() else t for key, t in tensors.items()})
        is_labelled, is_name, has_span_label = trainer.tensor(targets).T
        output, right = rank(ranker, features, inputs), trainer.tensor(np.flatnonzero(is_right))
        first, second = (_cross_entropy(choice, inputs, right) for choice in (output.first, output.second))
        total: torch.Tensor = ((FIRST_PASS_WEIGHT * first + second) * is_labelled).sum()
        if output.spans is not None:
            log_not_name = (-output.spans.clamp(max=-1e-5).expm1()).log()
            total = total - (torch.where(is_name, output.spans, log_not_name) * has_span_label).sum()
        return total / size

    def batch(step: int) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
        return collate([examples[i] for i in items(step)], vectors)

    trainer.fit("ranker", {ranker: rate}, steps, batch, loss, weight_decay=0.1)


def _cross_entropy(choice: Choice, inputs: RankerInput, right: torch.Tensor) -> Value:
    """The target is NIL wherever the gold entity is not among the candidates."""
    return -choice.nil.index_put([inputs.pair_mentions[right]], choice.pairs[right])
