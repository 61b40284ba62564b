"""Advances many documents together, so that they share encoder passes and searches."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch

from deixis._arrays import Ints
from deixis.index.search import Search
from deixis.model.candidates import NEIGHBOURS
from deixis.model.encoder import Encoder
from deixis.model.steps import Encode, Lookup, Steps

Item = TypeVar("Item")
Answer = TypeVar("Answer")

CHARACTERS_PER_PIECE = 4
# What a round may rank, against what it may encode. Names are seldom denser than this.
PIECES_PER_MENTION = 6


@dataclass(eq=False)
class Job:
    steps: Steps[Any]
    characters: int
    # Stays pending until it has its outcome, so that it can be cancelled at any time.
    future: Future[Any] = field(default_factory=Future)
    due: int = 0
    step: Encode | Lookup | None = None


class Observer:
    """Hears what the scheduler does. This one ignores it."""

    def stage(self, name: str, seconds: float) -> None: ...

    def batch(self, windows: int, pieces: int) -> None: ...


class Scheduler:
    """For one thread. A round is short, so a caller that adds jobs between rounds stays responsive."""

    def __init__(self, encoder: Encoder, search: Search, batch_pieces: int, observer: Observer) -> None:
        self._encoder, self._search, self._budget, self._observer = encoder, search, batch_pieces, observer
        self._jobs: list[Job] = []
        self._pieces_done = 0

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, request: Sequence[Job]) -> None:
        """A job is due when it would be done if its request had the encoder to itself.

        So short requests overtake long ones, and a long one's turn still comes.
        """
        due = self._pieces_done
        for job in request:
            job.due = due = due + 1 + job.characters // CHARACTERS_PER_PIECE
        self._jobs = sorted([*self._jobs, *request], key=lambda job: job.due)

    def run_round(self) -> None:
        self._encode()
        self._look_up()
        self._jobs = [job for job in self._jobs if not job.future.done()]

    def _encode(self) -> None:
        taken: list[tuple[Job, Ints]] = []
        pieces = 0
        for job, window in self._waiting_windows():
            if taken and pieces + len(window) > self._budget:
                break
            taken.append((job, window))
            pieces += len(window)
        if not taken:
            return
        self._pieces_done += pieces
        self._observer.batch(len(taken), pieces)
        by_length = sorted(range(len(taken)), key=lambda i: len(taken[i][1]))
        with self._timed("encode"):
            states = dict(
                zip(
                    by_length, _in_halves(self._encoder.encode, [taken[i][1] for i in by_length]), strict=True
                )
            )
        answers: dict[Job, list[torch.Tensor | Exception]] = {}
        for i, (job, _) in enumerate(taken):
            answers.setdefault(job, []).append(states[i])
        with self._timed("detect"):
            for job, answer in answers.items():
                self._advance(job, next((part for part in answer if isinstance(part, Exception)), answer))

    def _waiting_windows(self) -> Iterator[tuple[Job, Ints]]:
        for job in self._jobs:
            if job.step is None and not job.future.done():
                with self._timed("tokenise"):
                    self._advance(job, None)
            if isinstance(job.step, Encode) and not job.future.done():
                # One document never fills a round, which keeps the wait short for whoever comes next.
                share = 0
                for window in job.step.windows:
                    yield job, window.pieces
                    if (share := share + len(window)) * 4 > self._budget:
                        break

    def _look_up(self) -> None:
        taken: list[tuple[Job, torch.Tensor]] = []
        mentions = 0
        for job in self._jobs:
            if isinstance(job.step, Lookup) and not job.future.done():
                if taken and (mentions + job.step.mentions) * PIECES_PER_MENTION > self._budget:
                    break
                taken.append((job, job.step.queries))
                mentions += job.step.mentions
        if not taken:
            return
        with self._timed("search"):
            neighbours = _in_halves(self._neighbours, [queries for _, queries in taken])
        with self._timed("rank"):
            for (job, _), answer in zip(taken, neighbours, strict=True):
                self._advance(job, answer)

    def _neighbours(self, queries: Sequence[torch.Tensor]) -> list[Ints]:
        joined = torch.cat(list(queries))
        rows = self._search.search(joined, NEIGHBOURS) if len(joined) else np.zeros((0, NEIGHBOURS), np.int64)
        return np.split(rows, np.cumsum([len(part) for part in queries])[:-1])

    def _advance(self, job: Job, answer: object) -> None:
        try:
            job.step = job.steps.throw(answer) if isinstance(answer, Exception) else job.steps.send(answer)
        except StopIteration as finished:
            if job.future.set_running_or_notify_cancel():
                job.future.set_result(finished.value)
        # Whatever goes wrong in one document is that document's outcome.
        except Exception as error:
            if job.future.set_running_or_notify_cancel():
                job.future.set_exception(error)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._observer.stage(stage, time.perf_counter() - began)


def _in_halves(
    run: Callable[[Sequence[Item]], Sequence[Answer]], items: Sequence[Item]
) -> list[Answer | Exception]:
    """Split a batch that fails, until it fits the GPU's memory or the item at fault stands alone."""
    try:
        return list(run(items))
    except Exception as error:
        if len(items) == 1:
            return [error]
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    middle = len(items) // 2
    return _in_halves(run, items[:middle]) + _in_halves(run, items[middle:])
