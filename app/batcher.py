"""Links the documents of all requests together, on one thread that owns the model."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

from deixis._linker import Linker
from deixis._requests import Options, make_job
from deixis._results import Document, Result
from deixis.app.errors import Refusal
from deixis.app.logs import log
from deixis.app.metrics import Metrics
from deixis.model.engine import Engine
from deixis.model.scheduler import Job, Scheduler

PROBE = Document("Deixis was started in London.")


class Batcher:
    """There is no timer: each round takes whatever arrived during the round before."""

    def __init__(self, load: Callable[[], Linker], batch_tokens: int | None, metrics: Metrics) -> None:
        self.loaded: Future[Linker] = Future()
        self._load, self._batch_tokens, self._metrics = load, batch_tokens, metrics
        self._arrivals: queue.SimpleQueue[tuple[list[Job], float] | None] = queue.SimpleQueue()
        self._worker = threading.Thread(target=self._work, name="deixis-batcher", daemon=True)
        self._has_failed = False

    def start(self) -> None:
        self._worker.start()

    def stop(self) -> None:
        """Finish what was accepted. A load that is under way is abandoned, which does the cache no harm."""
        self._arrivals.put(None)
        if self.loaded.done():
            self._worker.join()

    @property
    def linker(self) -> Linker:
        if not self.loaded.done() or self.loaded.exception():
            raise Refusal("not_ready", "The model is not loaded yet. GET /ready answers 200 once it is.")
        return self.loaded.result()

    @property
    def engine(self) -> Engine:
        return self.linker._engine

    @property
    def batch_tokens(self) -> int:
        return self._batch_tokens or self.engine.batch_pieces

    async def run(self, jobs: list[Job]) -> list[Result | BaseException]:
        """Each job's outcome. Cancelling this call drops the work that remains."""
        self._arrivals.put((jobs, time.perf_counter()))
        futures = [asyncio.wrap_future(job.future) for job in jobs]
        try:
            outcomes: list[Result | BaseException] = await asyncio.gather(*futures, return_exceptions=True)
        except asyncio.CancelledError:
            self._metrics.documents.labels("dropped").inc(sum(future.cancelled() for future in futures))
            raise
        for outcome in outcomes:
            self._metrics.documents.labels("linked" if isinstance(outcome, Result) else "failed").inc()
            if not isinstance(outcome, Result):
                self._has_failed = True
                log.error("document failed", exc_info=outcome)
        return outcomes

    async def check_ready(self) -> None:
        """After a failure, only a real pass tells a bad document from a broken device."""
        engine = self.engine
        if self._has_failed:
            (outcome,) = await self.run([make_job(engine, PROBE, Options())])
            if not isinstance(outcome, Result):
                raise Refusal(
                    "not_ready", "The model fails on a simple sentence. The server's log has the cause."
                )
            self._has_failed = False

    def _work(self) -> None:
        try:
            linker = self._load()
            linker._engine.claim_thread()
            linker.link_many([PROBE])
        except Exception as error:
            self.loaded.set_exception(error)
            return
        self.loaded.set_result(linker)
        scheduler = self.engine.scheduler(self.batch_tokens, self._metrics)
        is_open = True
        while is_open or scheduler:
            is_open &= self._admit(scheduler)
            scheduler.run_round()

    def _admit(self, scheduler: Scheduler) -> bool:
        """Take every arrival, waiting for one if there is nothing else to do. False once stopped."""
        while not scheduler or not self._arrivals.empty():
            arrival = self._arrivals.get()
            if arrival is None:
                return False
            jobs, arrived = arrival
            self._metrics.stage("queue", time.perf_counter() - arrived)
            scheduler.add(jobs)
        return True
