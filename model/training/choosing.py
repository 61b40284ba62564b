"""The choosing stages: serve a preset on the dev text, and pick its thresholds by the mean over the sets."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from deixis._shared.arrays import Floats
from deixis._shared.options import Options
from deixis._shared.types import Document, Mention
from deixis.index.store import Store
from deixis.model.bundle.base_encoder import BaseEncoder
from deixis.model.bundle.manifest import CLASSICAL, FORMAT, Bundle, Manifest, Preset
from deixis.model.detection.readers import BertReader
from deixis.model.engine import Engine
from deixis.model.evaluation.metrics import score_of
from deixis.model.job_queue import JobQueue
from deixis.model.linking.calibration import tempered
from deixis.model.loading import Loader
from deixis.model.training.bundling import fill_bundle
from deixis.model.training.classical import EDITED
from deixis.model.training.genres import Unlabelled
from deixis.model.training.lessons.labelling import LESSONS
from deixis.model.training.lessons.lesson import ABSENT, UNKNOWN, Lesson, Role, read_lessons
from deixis.model.training.ranking.fitting import PRESET
from deixis.model.training.stages import Job

THRESHOLDS = [hundredths / 100 for hundredths in range(20, 51, 5)]
CONCEPT_THRESHOLDS = [0.04, 0.08, 0.15, 0.25, 0.4]
TRUSTS = [hundredths / 100 for hundredths in range(100, 29, -5)]


@dataclass(frozen=True)
class _Outcome:
    links: int
    # A row for each answer: its score, and whether it is right.
    answers: Floats

    def f1(self, threshold: float) -> float:
        is_right = self.answers[self.answers[:, 0] >= threshold, 1]
        found = int(is_right.sum())
        return round(100 * score_of(found, self.links - found, len(is_right) - found).f1, 1)


def choose_settings(job: Job, name: str) -> None:
    preset = Preset.model_validate_json((job.inputs[f"ranking-{name}"] / PRESET).read_bytes())
    engine = _draft(job, name, preset.model_copy(update={"threshold": min(THRESHOLDS)}))
    dev = [item for item in read_lessons(job.inputs["lessons"] / LESSONS) if item.part == "dev"]
    dev = [item for item in dev if name != CLASSICAL or item.genre.name in EDITED]

    outcomes = _outcomes(engine, [item for item in dev if not item.genre.has_concepts], Options())
    threshold = max(THRESHOLDS, key=lambda value: sum(_scores(outcomes, value).values()))
    trust = best_trust([outcome.answers for outcome in outcomes.values()])
    scores, least = _scores(outcomes, threshold), None
    if name != CLASSICAL:
        with_concepts = [item for item in dev if item.genre.has_concepts]
        tried = {
            value: _concept_scores(engine, with_concepts, value, threshold) for value in CONCEPT_THRESHOLDS
        }
        least = max(tried, key=lambda value: (sum(tried[value].values()), value))
        scores |= tried[least]
    chosen = {"threshold": threshold, "trust": trust, "concept_threshold": least, "scores": scores}
    (job.out / PRESET).write_text(preset.model_copy(update=chosen).model_dump_json())


def _draft(job: Job, name: str, preset: Preset) -> Engine:
    """On a CPU, whose rounding and search are what most users get."""
    encoder = BaseEncoder(job.settings.encoder, job.settings.revision, {})
    manifest = Manifest(format=FORMAT, name="draft", encoder=encoder, presets={name: preset}, training={})
    (job.scratch / "draft").mkdir(exist_ok=True)
    fill_bundle(job.scratch / "draft", job.inputs, manifest)
    bundle = Bundle.open(job.scratch / "draft")
    return Loader(bundle, job.cache, name, "hmm" if name == CLASSICAL else "bert", device="cpu").engine()


def _concept_scores(
    engine: Engine, lessons: Sequence[Lesson], least: float, threshold: float
) -> dict[str, float]:
    pipeline = engine.pipeline()
    assert isinstance(pipeline.reader, BertReader)
    pipeline = replace(
        pipeline, threshold=threshold, concept_reader=replace(pipeline.reader, least_concept=least)
    )
    engine = replace(engine, pipelines={"bert": lambda: pipeline})
    return _scores(_outcomes(engine, lessons, Options(concepts=True)), threshold)


def _scores(outcomes: Mapping[str, _Outcome], threshold: float) -> dict[str, float]:
    return {f"{genre} dev F1": outcome.f1(threshold) for genre, outcome in outcomes.items()}


def best_trust(genres: Sequence[Floats]) -> float:
    """By the squared error of (score, whether it was right) rows, with each genre weighing the same."""

    def error(trust: float) -> float:
        return sum(
            float(np.mean((tempered(rows[:, 0], trust) - rows[:, 1]) ** 2)) for rows in genres if len(rows)
        )

    return min(TRUSTS, key=error)


def _outcomes(engine: Engine, lessons: Sequence[Lesson], options: Options) -> dict[str, _Outcome]:
    """For each genre that has links."""
    queue = JobQueue(engine)
    jobs = [queue.job(Document(lesson.text), options) for lesson in lessons]
    queue.submit(jobs)
    by_genre: dict[str, list[_Outcome]] = defaultdict(list)
    for lesson, job in zip(tqdm(lessons, "Linking dev text", mininterval=5), jobs, strict=True):
        by_genre[lesson.genre.name].append(_outcome(lesson, job.future.result().mentions, engine.store))
    return {
        genre: _Outcome(links, np.concatenate([item.answers for item in own]))
        for genre, own in by_genre.items()
        if (links := sum(item.links for item in own))
    }


def _outcome(lesson: Lesson, mentions: list[Mention], store: Store) -> _Outcome:
    genre = lesson.genre
    labels = lesson.labels[(lesson.labels[:, 2] == Role.NAME) | genre.has_concepts].tolist()
    truth = {(start, end): entity for start, end, _, entity, _ in labels}
    linked = [(item, item.entity.id) for item in mentions if item.entity]
    rows = store.entities.resolve([identifier for _, identifier in linked]).tolist()
    answers = []
    for (item, _), row in zip(linked, rows, strict=True):
        entity = truth.get((item.start, item.end))
        # Where only some names are labelled, only the answers on those can be judged.
        is_complete = genre.unlabelled is Unlabelled.NO_NAME or genre.has_concepts
        if entity != UNKNOWN and (is_complete or any(item.start < e and s < item.end for s, e in truth)):
            answers.append((item.score, row == entity))
    links = sum(entity >= 0 or entity == ABSENT for entity in truth.values())
    return _Outcome(links, np.array(answers, np.float64).reshape(-1, 2))
