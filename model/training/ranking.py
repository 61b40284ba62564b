"""Trains the ranker."""

from collections.abc import Sequence

import numpy as np
import torch

from deixis.model.antecedents import NONE
from deixis.model.ranker import Choice, Problem, Ranker
from deixis.model.training.loop import Run
from deixis.model.training.problems import Exercise

MENTIONS_PER_STEP = 160
FIRST_PASS_WEIGHT = 0.5


def train_ranker(name: str, exercises: list[Exercise], epochs: int, run: Run) -> Ranker:
    torch.manual_seed(run.seed)
    ranker = Ranker()
    sizes = np.array([len(exercise.is_labelled) for exercise in exercises])

    def batches(epoch: int, random: np.random.Generator) -> list[np.ndarray]:
        order = random.permutation(len(exercises))
        return np.split(order, 1 + np.flatnonzero(np.diff(np.cumsum(sizes[order]) // MENTIONS_PER_STEP)))

    def loss(batch: np.ndarray) -> torch.Tensor:
        chosen = [exercises[i] for i in batch]
        problem = join_problems([exercise.problem for exercise in chosen]).to(run.device)
        is_right = torch.cat([exercise.is_right for exercise in chosen]).to(run.device)
        is_labelled = torch.cat([exercise.is_labelled for exercise in chosen]).to(run.device)
        first, second = (
            _surprise(choice, problem, is_right)[is_labelled].sum() for choice in ranker(problem)
        )
        total: torch.Tensor = (FIRST_PASS_WEIGHT * first + second) / MENTIONS_PER_STEP
        return total

    run.fit(name, {ranker: 3e-3}, batches, loss, epochs=epochs, decay=0.1)
    return ranker


def _surprise(choice: Choice, problem: Problem, is_right: torch.Tensor) -> torch.Tensor:
    """The right answer is NIL wherever the true entity is not among the candidates."""
    return -choice.nil.index_put([problem.pair_mentions[is_right]], choice.pairs[is_right])


def join_problems(problems: Sequence[Problem]) -> Problem:
    firsts = np.cumsum([0, *(len(problem.documents) for problem in problems)]).tolist()
    shifted = [
        vars(problem)
        | {
            "documents": problem.documents + number,
            "antecedents": torch.where(problem.antecedents == NONE, NONE, problem.antecedents + first),
            "pair_mentions": problem.pair_mentions + first,
            "pair_features": problem.pair_features.float(),
            "pair_vectors": problem.pair_vectors.float(),
        }
        for number, (problem, first) in enumerate(zip(problems, firsts, strict=False))
    ]
    return Problem(**{name: torch.cat([fields[name] for fields in shifted]) for name in shifted[0]})
