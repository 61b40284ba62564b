"""Turns documents into the scheduler's jobs. Routes and commands reach a loaded model through it."""

from collections.abc import Iterable, Sequence
from typing import Any

from deixis._shared.options import Options
from deixis._shared.types import Document, Entity
from deixis.index.entity_types import KNOWN_TYPES
from deixis.model.bundle.manifest import LoadedLayer
from deixis.model.engine import Engine
from deixis.model.pipeline import link_document
from deixis.model.request import checked_request
from deixis.model.runtime.scheduler import Job, Observer, Scheduler

# A CPU gains nothing from more than a few windows, and a new request waits for the running batch.
CPU_BATCH_TOKENS = 512
GPU_BATCH_TOKENS = 16_384


class Dispatcher:
    def __init__(
        self, engine: Engine, layer: LoadedLayer | None = None, batch_tokens: int | None = None
    ) -> None:
        is_cpu = engine.device == "cpu"
        self._engine, self.layer = engine, layer
        self._batch_tokens = batch_tokens or (CPU_BATCH_TOKENS if is_cpu else GPU_BATCH_TOKENS)
        # FAISS's GPU index must stay with one thread.
        self._scheduler = Scheduler(engine.backend, self._batch_tokens, engine.threads if is_cpu else 1)

    def with_batches_of(self, batch_tokens: int | None) -> "Dispatcher":
        return Dispatcher(self._engine, self.layer, batch_tokens)

    def report_to(self, observer: Observer) -> None:
        self._scheduler.observer = observer

    def check(self, options: Options) -> None:
        self._engine.resolve_options(options)

    def job(self, document: Document, options: Options) -> Job:
        """Bad input is refused here. Once the job is submitted, its future gives a `Result`."""
        request = checked_request(self._engine, document, options)
        given = len(request.spans) + len(request.candidates.custom_entities)
        return Job(link_document(self._engine, request), len(request.text), given, request.options.detector)

    def submit(self, request: Sequence[Job]) -> None:
        self._scheduler.add(request)

    def seconds_left(self, jobs: Iterable[Job]) -> float:
        """An estimate of the time that these jobs would still take by themselves, submitted or not."""
        return self._scheduler.seconds_left(jobs)

    def inlinks(self, entity: Entity) -> int:
        store = self._engine.store
        return int(store.inlinks[store.entities.resolve([entity.id])][0])

    def is_custom(self, entity: Entity) -> bool:
        return self._engine.store.is_custom_entity(entity)

    def info(self) -> dict[str, Any]:
        engine, encoder, search = self._engine, self._engine.backend.encoder, self._engine.backend.search
        return {
            "model": engine.model,
            "entities": len(engine.store.entities),
            "dump_date": engine.dump_date and engine.dump_date.isoformat(),
            "device": engine.device,
            "runtime": encoder.runtime if encoder else None,
            "index": {"kind": search.kind, "device": search.device} if search else None,
            "detectors": list(engine.components_by_detector),
            "types": list(KNOWN_TYPES) if engine.has_types else [],
            "concepts": engine.has_concepts,
            "languages": list(engine.languages_of(engine.detector)),
            "threshold": engine.components().threshold,
            "threads": engine.threads,
            "batch_tokens": self._batch_tokens,
        }
