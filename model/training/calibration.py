"""Chooses the threshold, and the weight of a span's certainty, on the held-out text of every genre."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import torch
from tqdm import tqdm

from deixis._arrays import Ints
from deixis.index.search import Search
from deixis.model.pipeline import Pipeline, Ranked
from deixis.model.scheduler import Job, Observer, Scheduler
from deixis.model.scoring import Annotation, Comparison, compare, micro, overlap
from deixis.model.training.data import Sample
from deixis.model.training.states import Encoded

THRESHOLDS = np.arange(0.15, 0.61, 0.05).round(2).tolist()
CERTAINTY_POWERS = (0.0, 0.5, 1.0)


@dataclass(frozen=True)
class Calibration:
    threshold: float
    certainty_power: float
    # F1 by genre.
    scores: dict[str, float]


class _SavedStates:
    """An encoder that recalls the states of windows which were encoded before."""

    runtime = "saved"

    def __init__(self, encoded: list[Encoded], device: str) -> None:
        self.device = device
        self._states = {
            window.pieces.tobytes(): states
            for item in encoded
            for window, states in zip(item.windows, item.states, strict=True)
        }

    def encode(self, windows: Sequence[Ints]) -> list[torch.Tensor]:
        return [torch.tensor(self._states[window.tobytes()], device=self.device) for window in windows]


def rank_encoded(
    encoded: list[Encoded], pipeline: Pipeline, search: Search, device: str
) -> list[list[Ranked]]:
    scheduler = Scheduler(_SavedStates(encoded, device), search, 4096, Observer())
    texts = [item.sample.document.text for item in encoded]
    jobs = [Job(pipeline.link(text, None, lambda *_: None, "hybrid"), len(text)) for text in texts]
    scheduler.add(jobs)
    with tqdm(total=len(jobs), desc="Linking held-out text", unit="document", mininterval=2) as progress:
        while scheduler:
            scheduler.run_round()
            progress.update(len(jobs) - len(scheduler) - progress.n)
    return [job.future.result() for job in jobs]


def calibrate(held_out: list[Encoded], pipeline: Pipeline, search: Search, device: str) -> Calibration:
    rankings = rank_encoded(held_out, replace(pipeline, certainty_power=0), search, device)
    trials = []
    for threshold, power in product(THRESHOLDS, CERTAINTY_POWERS):
        comparisons = defaultdict(list)
        for item, ranking in zip(held_out, rankings, strict=True):
            linked = [
                ranked
                for ranked in ranking
                if ranked.scores.max(initial=0) * ranked.certainty**power >= threshold
            ]
            comparisons[item.sample.genre].append(judge(item.sample, linked, pipeline))
        trials.append(
            Calibration(
                threshold,
                power,
                {genre: round(100 * micro(part).f1, 1) for genre, part in comparisons.items()},
            )
        )
    return max(trials, key=lambda trial: sum(trial.scores.values()))


def judge(sample: Sample, linked: list[Ranked], pipeline: Pipeline) -> Comparison:
    document = sample.document
    gold = [label.annotation() for label in document.mentions]
    titles = pipeline.store.entities.titles(np.array([ranked.rows[0] for ranked in linked], np.int64))
    predicted = [
        Annotation(ranked.start, ranked.end, frozenset([title]))
        for ranked, title in zip(linked, titles, strict=True)
    ]
    if sample.genre in ("news", "wikipedia"):
        # Links mark only some of the names, and mark common nouns too. Judge where links and names meet.
        gold = [truth for truth in gold if document.text[truth.start].isupper()]
        predicted = [guess for guess in predicted if any(overlap(guess, truth) for truth in gold)]
    return compare(gold, predicted)
