"""Advances many documents together, so that they share encoder passes, searches and ranking."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from deixis._shared.arrays import Ints
from deixis.model.runtime.devices import claim_thread
from deixis.model.runtime.fair_queue import FairQueue
from deixis.model.runtime.steps import EncodeStep, PauseStep, RankStep, Step, Task
from deixis.model.text.windows import Passage

Item = TypeVar("Item")
Answer = TypeVar("Answer")

CHARACTERS_PER_TOKEN = 4
# Converts mentions into the token budget of a round. Names are seldom denser than this.
TOKENS_PER_MENTION = 6
# An empty document's cost. With more, a throughput learned from sentences would underrate long documents.
TOKENS_PER_DOCUMENT = 4
# The first throughput estimate, about a CPU's. It weighs a second of work, more than any warm-up.
FIRST_SECONDS, FIRST_TOKENS = 1.0, 2000.0
MEMORY_SECONDS = 20


@dataclass(eq=False)
class Job:
    task: Task[Any]
    characters: int
    # The spans and custom entities that the caller gave, which cost whatever the text's length.
    given: int = 0
    # Jobs of one kind have about the same throughput.
    kind: object = None
    # The time that it has had, as a share of all the worker threads'.
    seconds: float = 0
    # Stays pending until it has its outcome, so that it can be cancelled at any time.
    future: Future[Any] = field(default_factory=Future)
    # When it was added, until its first turn.
    waiting_since: float | None = None
    # What it waits for. None while worker threads have taken all its work.
    step: Step | None = field(default_factory=PauseStep)
    # In an EncodeStep: a slot for each passage's mentions, and how many passages are taken and done.
    mentions: list[object] = field(default_factory=list)
    taken: int = 0
    done: int = 0

    @property
    def tokens(self) -> int:
        """A guess, from before it is tokenised."""
        return 1 + self.characters // CHARACTERS_PER_TOKEN + self.given * TOKENS_PER_MENTION


@dataclass(frozen=True)
class Round:
    work: Callable[[], None]
    # Each job, with the size of a part that it has in the round.
    parts: Sequence[tuple[Job, int]]
    is_resuming: bool


class SharedStages(Protocol):
    def encode(self, windows: Sequence[Ints]) -> list[Any]: ...
    def read(self, passages: Sequence[Passage], states: Sequence[Any]) -> Sequence[object]: ...
    def neighbours(self, steps: Sequence[Any]) -> list[Ints]: ...
    def rank(self, steps: Sequence[Any], neighbours: Sequence[Ints]) -> Sequence[object]: ...


class Observer:
    """Receives the scheduler's metrics. This base class ignores them."""

    def stage(self, name: str, seconds: float) -> None: ...

    def batch(self, windows: int, tokens: int) -> None: ...


class ThroughputEstimate:
    """Seconds per token for each kind of job, as a moving average of the finished ones."""

    def __init__(self) -> None:
        self._totals: dict[object, tuple[float, float]] = {}

    def seconds_for(self, kind: object, tokens: int) -> float:
        seconds, done = self._totals.get(kind, (FIRST_SECONDS, FIRST_TOKENS))
        return tokens * seconds / done

    def learn(self, kind: object, tokens: int, seconds: float) -> None:
        earlier_seconds, done = self._totals.get(kind, (FIRST_SECONDS, FIRST_TOKENS))
        kept = math.exp(-seconds / MEMORY_SECONDS)
        self._totals[kind] = (kept * earlier_seconds + seconds, kept * done + tokens)


class Scheduler:
    """In a round, a worker thread batches the most urgent step with all steps of its kind that fit.

    There is no timer: a round takes whatever arrived during the rounds before.
    """

    def __init__(self, backend: SharedStages, batch_tokens: int, workers: int) -> None:
        self._backend, self._budget, self.observer = backend, batch_tokens, Observer()
        self._pool = ThreadPoolExecutor(max(workers, 1), "deixis-worker", claim_thread)
        self._lock = threading.Lock()
        self._queue: FairQueue[Job] = FairQueue(patience=batch_tokens)
        self._throughput = ThroughputEstimate()
        self._workers, self._idle_workers = max(workers, 1), workers
        self._is_resuming = False

    def add(self, request: Sequence[Job]) -> None:
        for job in request:
            job.waiting_since = time.perf_counter()
        with self._lock:
            self._queue.add([(job, job.tokens) for job in request])
            self._wake_worker()

    def seconds_left(self, jobs: Iterable[Job]) -> float:
        """An estimate, for these jobs alone. One that is overdue counts a quarter of its time so far."""
        return sum(
            max(
                self._throughput.seconds_for(job.kind, TOKENS_PER_DOCUMENT + job.tokens) - job.seconds,
                job.seconds / 4,
            )
            for job in jobs
            if not job.future.done()
        )

    def run_round(self) -> bool:
        """Do one round on this thread, if there is work. A scheduler with no workers is driven by this."""
        with self._lock:
            taken = self._take()
        if taken:
            self._run(taken)
        return taken is not None

    def _wake_worker(self) -> None:
        if self._idle_workers and any(map(self._has_work, self._queue.oldest_first)):
            self._idle_workers -= 1
            self._pool.submit(self._drain)

    def _drain(self) -> None:
        while True:
            with self._lock:
                taken = self._take()
                if taken is None:
                    self._idle_workers += 1
                    return
                self._wake_worker()
            self._run(taken)

    def _run(self, taken: Round) -> None:
        began = time.perf_counter()
        try:
            taken.work()
        # The thread must survive, and no caller may be left waiting.
        except Exception as error:
            for job, _ in taken.parts:
                with suppress(InvalidStateError):
                    job.future.set_exception(error)
        # Only one thread at a time resumes jobs.
        seconds = (time.perf_counter() - began) / (1 if taken.is_resuming else self._workers)
        whole = sum(size for _, size in taken.parts)
        with self._lock:
            self._is_resuming &= not taken.is_resuming
            for job, size in taken.parts:
                job.seconds += seconds * size / whole
            for job in {job for job, _ in taken.parts if job.future.done()}:
                if not job.future.cancelled() and not job.future.exception():
                    self._throughput.learn(job.kind, TOKENS_PER_DOCUMENT + job.tokens, job.seconds)

    def _has_work(self, job: Job) -> bool:
        # Paused work is plain Python, and two threads would only contend for the GIL.
        return job.step is not None and not (self._is_resuming and isinstance(job.step, PauseStep))

    def _take(self) -> Round | None:
        self._queue.drop(lambda job: job.future.done())
        jobs = self._queue.in_order()
        first = next(filter(self._has_work, jobs), None)
        if first is None:
            return None
        is_oldest = first is next(filter(self._has_work, self._queue.oldest_first))
        kind = type(first.step)
        alike = (job for job in jobs if type(job.step) is kind)
        if kind is EncodeStep:
            passages, tokens = self._take_passages(alike)
            work = partial(self._encode, passages)
            parts = [(job, len(passage.window)) for job, _, passage in passages]
        else:
            steps, tokens = self._take_steps(alike)
            work = partial(self._resume if kind is PauseStep else self._rank, steps)
            parts = [(job, _size(job, step)) for job, step in steps]
            self._is_resuming |= kind is PauseStep
        self._queue.charge(min(tokens, self._budget), is_oldest)
        return Round(work, parts, kind is PauseStep)

    def _take_passages(self, jobs: Iterator[Job]) -> tuple[list[tuple[Job, int, Passage]], int]:
        taken: list[tuple[Job, int, Passage]] = []
        tokens = 0
        for job in jobs:
            # One document never fills a round, which keeps the wait short for whoever comes next.
            share_end = tokens + self._budget // 4
            while isinstance(job.step, EncodeStep) and tokens <= share_end:
                passage = job.step.passages[job.taken]
                if taken and tokens + len(passage.window) > self._budget:
                    return taken, tokens
                taken.append((job, job.taken, passage))
                tokens += len(passage.window)
                job.taken += 1
                if job.taken == len(job.mentions):
                    job.step = None
        return taken, tokens

    def _take_steps(self, jobs: Iterator[Job]) -> tuple[list[tuple[Job, Any]], int]:
        taken: list[tuple[Job, Any]] = []
        tokens = 0
        for job in jobs:
            size = _size(job, job.step)
            if taken and tokens + size > self._budget:
                break
            taken.append((job, job.step))
            tokens += size
            job.step = None
        return taken, tokens

    def _encode(self, taken: list[tuple[Job, int, Passage]]) -> None:
        taken.sort(key=lambda item: len(item[2].window))
        passages = [passage for _, _, passage in taken]
        _notify(self.observer.batch, len(passages), sum(len(passage.window) for passage in passages))
        for (job, index, _), found in zip(taken, _in_halves(self._mentions, passages), strict=True):
            with self._lock:
                job.mentions[index] = found
                job.done += 1
                is_whole = job.done == len(job.mentions)
            if is_whole:
                mentions, job.mentions = job.mentions, []
                answer = next((part for part in mentions if isinstance(part, Exception)), mentions)
                with self._timed("rank"):
                    self._advance(job, answer)

    def _mentions(self, passages: Sequence[Passage]) -> Sequence[object]:
        with self._timed("encode"):
            states = self._backend.encode([passage.window.tokens for passage in passages])
        with self._timed("detect"):
            return self._backend.read(passages, states)

    def _rank(self, taken: list[tuple[Job, RankStep]]) -> None:
        answers = _in_halves(self._ranked, [step for _, step in taken])
        with self._timed("reply"):
            for (job, _), answer in zip(taken, answers, strict=True):
                self._advance(job, answer)

    def _ranked(self, steps: Sequence[RankStep]) -> Sequence[object]:
        with self._timed("search"):
            neighbours = self._backend.neighbours(steps)
        with self._timed("rank"):
            return self._backend.rank(steps, neighbours)

    def _resume(self, taken: list[tuple[Job, PauseStep]]) -> None:
        with self._timed("prepare"):
            for job, _ in taken:
                if job.waiting_since is not None:
                    _notify(self.observer.stage, "queue", time.perf_counter() - job.waiting_since)
                    job.waiting_since = None
                self._advance(job, None)

    def _advance(self, job: Job, answer: object) -> None:
        try:
            step = job.task.throw(answer) if isinstance(answer, Exception) else job.task.send(answer)
        except StopIteration as finished:
            if job.future.set_running_or_notify_cancel():
                job.future.set_result(finished.value)
        # Whatever goes wrong in one document is that document's outcome.
        except Exception as error:
            if job.future.set_running_or_notify_cancel():
                job.future.set_exception(error)
        else:
            if isinstance(step, EncodeStep):
                job.mentions, job.taken, job.done = [None] * len(step.passages), 0, 0
            with self._lock:
                job.step = step

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        _notify(self.observer.stage, stage, time.perf_counter() - began)


def _size(job: Job, step: Step | None) -> int:
    return 1 + len(step) * TOKENS_PER_MENTION if isinstance(step, RankStep) else job.tokens


def _notify(callback: Callable[..., None], *arguments: object) -> None:
    """A fault in the metrics is no reason to fail a document."""
    try:
        callback(*arguments)
    except Exception:
        logging.getLogger("deixis").exception("observer failed")


def _in_halves(
    run: Callable[[Sequence[Item]], Sequence[Answer]], items: Sequence[Item]
) -> list[Answer | Exception]:
    """Split a batch that fails, until it fits the GPU's memory or the failing item is isolated."""
    try:
        return list(run(items))
    except Exception as error:
        if len(items) == 1:
            return [error]
    # Outside the handler, whose traceback would keep the failed batch's tensors alive.
    middle = len(items) // 2
    return _in_halves(run, items[:middle]) + _in_halves(run, items[middle:])
