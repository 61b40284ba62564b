"""The `thresholds` stages: link the dev text, and tune a preset's thresholds and temperature on it."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from deixis._dispatcher import Dispatcher
from deixis._evaluation.metrics import score_of
from deixis._shared.arrays import Floats
from deixis._shared.options import Options
from deixis._shared.types import Document, Mention
from deixis.index.store import Store
from deixis.model.bundle.base_encoder import BaseEncoder
from deixis.model.bundle.loading import Loader
from deixis.model.bundle.manifest import CLASSICAL, FORMAT, Bundle, Manifest, Preset
from deixis.model.detection.detectors import BertDetector
from deixis.model.engine import Engine
from deixis.model.linking.calibration import temperature_scaled
from deixis.model.runtime.networks.operations import CURRENT_SIZES
from deixis.training.bundling import PRESET, fill_bundle, languages_of
from deixis.training.data.corpora import EDITED_CORPORA, Unlabelled
from deixis.training.data.examples import ABSENT, ROLE, UNKNOWN, Example, Role, read_examples
from deixis.training.stages import StageContext

THRESHOLDS = [hundredths / 100 for hundredths in range(20, 51, 5)]
CONCEPT_THRESHOLDS = [0.04, 0.08, 0.15, 0.25, 0.4]
INVERSE_TEMPERATURES = [hundredths / 100 for hundredths in range(100, 29, -5)]


@dataclass(frozen=True)
class _Outcome:
    links: int
    # A row for each predicted link: its score, and whether it is right.
    predictions: Floats

    def f1(self, threshold: float) -> float:
        is_right = self.predictions[self.predictions[:, 0] >= threshold, 1]
        found = int(is_right.sum())
        return round(100 * score_of(found, self.links - found, len(is_right) - found).f1, 1)


def tune_thresholds(ctx: StageContext, name: str) -> None:
    preset = Preset.model_validate_json((ctx.inputs[f"ranking-{name}"] / PRESET).read_bytes())
    engine = _draft_engine(ctx, name, preset.model_copy(update={"threshold": min(THRESHOLDS)}))
    dev = [item for item in read_examples(ctx.inputs["examples"]) if item.split == "dev"]
    dev = [item for item in dev if name != CLASSICAL or item.corpus.name in EDITED_CORPORA]

    outcomes = _outcomes(engine, [item for item in dev if not item.corpus.has_concepts], Options())
    threshold = max(THRESHOLDS, key=lambda value: sum(_scores(outcomes, value).values()))
    scores, concept_threshold = _scores(outcomes, threshold), None
    if name != CLASSICAL:
        concept_dev = [item for item in dev if item.corpus.has_concepts]
        tried = {
            value: _concept_scores(engine, concept_dev, value, threshold) for value in CONCEPT_THRESHOLDS
        }
        concept_threshold = max(tried, key=lambda value: (sum(tried[value].values()), value))
        scores |= tried[concept_threshold]
    chosen = {"threshold": threshold, "concept_threshold": concept_threshold, "scores": scores}
    chosen["trust"] = fit_inverse_temperature([outcome.predictions for outcome in outcomes.values()])
    (ctx.out / PRESET).write_text(preset.model_copy(update=chosen).model_dump_json())


def _draft_engine(ctx: StageContext, name: str, preset: Preset) -> Engine:
    """Loads the preset from a draft bundle. It runs on a CPU, whose rounding and search most users get."""
    encoder = BaseEncoder(ctx.settings.encoder, ctx.settings.revision, {})
    manifest = Manifest(
        format=FORMAT, sizes=CURRENT_SIZES, name="draft", encoder=encoder, presets={name: preset}, training={}
    )
    manifest = manifest.model_copy(update={"languages": languages_of(ctx.inputs)})
    # A killed run leaves its draft behind.
    shutil.rmtree(draft := ctx.scratch / "draft", ignore_errors=True)
    draft.mkdir()
    fill_bundle(draft, ctx.inputs, manifest)
    bundle = Bundle.open(draft)
    return Loader(bundle, ctx.cache, name, "hmm" if name == CLASSICAL else "bert", device="cpu").engine()


def _concept_scores(
    engine: Engine, examples: Sequence[Example], concept_threshold: float, threshold: float
) -> dict[str, float]:
    components = engine.components()
    assert isinstance(components.detector, BertDetector)
    concept_detector = replace(components.detector, concept_threshold=concept_threshold)
    components = replace(components, threshold=threshold, concept_detector=concept_detector)
    engine = replace(engine, components_by_detector={"bert": lambda: components})
    return _scores(_outcomes(engine, examples, Options(concepts=True)), threshold)


def _scores(outcomes: Mapping[str, _Outcome], threshold: float) -> dict[str, float]:
    return {f"{corpus} dev F1": outcome.f1(threshold) for corpus, outcome in outcomes.items()}


def fit_inverse_temperature(corpora: Sequence[Floats]) -> float:
    """Minimises the Brier score of (score, is right) rows. Each corpus has the same weight."""

    def error(inverse_temperature: float) -> float:
        errors = (
            (temperature_scaled(rows[:, 0], inverse_temperature) - rows[:, 1]) ** 2
            for rows in corpora
            if len(rows)
        )
        return sum(float(np.mean(squares)) for squares in errors)

    return min(INVERSE_TEMPERATURES, key=error)


def _outcomes(engine: Engine, examples: Sequence[Example], options: Options) -> dict[str, _Outcome]:
    """Links the examples, and returns the outcome for each corpus that has links."""
    queue = Dispatcher(engine)
    jobs = [
        queue.job(Document(example.text, language=example.corpus.language), options) for example in examples
    ]
    queue.submit(jobs)
    by_corpus: dict[str, list[_Outcome]] = defaultdict(list)
    for example, job in zip(tqdm(examples, "Linking dev text", mininterval=5), jobs, strict=True):
        by_corpus[example.corpus.name].append(_outcome(example, job.future.result().mentions, engine.store))
    return {
        corpus: _Outcome(links, np.concatenate([item.predictions for item in outcomes]))
        for corpus, outcomes in by_corpus.items()
        if (links := sum(item.links for item in outcomes))
    }


def _outcome(example: Example, mentions: list[Mention], store: Store) -> _Outcome:
    corpus = example.corpus
    labels = example.labels[(example.labels[:, ROLE] == Role.NAME) | corpus.has_concepts].tolist()
    gold = {(start, end): entity for start, end, _, entity, _ in labels}
    linked = [(item, item.entity.id) for item in mentions if item.entity]
    rows = store.entities.resolve([identifier for _, identifier in linked]).tolist()
    predictions = []
    for (item, _), row in zip(linked, rows, strict=True):
        entity = gold.get((item.start, item.end))
        # In a partly labelled corpus, only predictions that overlap a label can be scored.
        is_complete = corpus.unlabelled is Unlabelled.NO_NAME or corpus.has_concepts
        if entity != UNKNOWN and (is_complete or any(item.start < e and s < item.end for s, e in gold)):
            predictions.append((item.score, row == entity))
    links = sum(entity >= 0 or entity == ABSENT for entity in gold.values())
    return _Outcome(links, np.array(predictions, np.float64).reshape(-1, 2))
