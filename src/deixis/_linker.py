"""The Python API."""

import threading
from collections.abc import Iterable, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path

from deixis._errors import InputError
from deixis._requests import Options, make_job
from deixis._results import Candidate, Candidates, Document, Entity, OffsetUnit, Result, Retrieval, Span
from deixis.index.entities import NO_ENTITY
from deixis.model.bundle import DEFAULT_BUNDLE
from deixis.model.cache import Cache
from deixis.model.engine import Engine, SearchLibrary, load_engine

DOCUMENTS_AT_ONCE = 256


class Linker:
    """Finds names in text and links them to Wikipedia. Threads may share one; their calls take turns."""

    def __init__(self, _engine: Engine) -> None:
        """Use `Linker.load`."""
        self._engine = _engine
        self._turn = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | PathLike[str] | None = None,
        *,
        device: str = "auto",
        search: SearchLibrary = "faiss",
        threads: int | None = None,
        cache_dir: str | PathLike[str] | None = None,
        encoder: str | PathLike[str] | None = None,
    ) -> "Linker":
        """Load a bundle folder, or the default model. The first load downloads BERT and fills the cache.

        `device` is auto, cpu, cuda or cuda:N. `search="torch"` swaps FAISS for an exact matrix product.
        `encoder` is a folder with the base encoder's files, for a machine that cannot download them.
        """
        cache = Cache(Path(cache_dir) if cache_dir else None)
        encoder_folder = Path(encoder) if encoder else None
        return cls(load_engine(Path(model or DEFAULT_BUNDLE), device, search, cache, encoder_folder, threads))

    @property
    def model(self) -> str:
        """The bundle's name and version."""
        return self._engine.bundle.model

    def link(
        self,
        text: str,
        *,
        spans: Sequence[Span | tuple[int, int]] | None = None,
        candidates: Candidates | None = None,
        top_k: int = 0,
        threshold: float | None = None,
        retrieval: Retrieval = "hybrid",
        offsets: OffsetUnit = "codepoint",
    ) -> Result:
        """Link the names in `text`, or exactly `spans`, to any entity or only to `candidates`."""
        documents = [Document(text, spans, candidates)]
        return self.link_many(
            documents, top_k=top_k, threshold=threshold, retrieval=retrieval, offsets=offsets
        )[0]

    def link_many(
        self,
        texts: Iterable[str | Document],
        *,
        top_k: int = 0,
        threshold: float | None = None,
        retrieval: Retrieval = "hybrid",
        offsets: OffsetUnit = "codepoint",
    ) -> list[Result]:
        """Link documents in shared batches. Each result is what `link` would give."""
        if isinstance(texts, str):
            raise InputError("texts: must be a list of texts. Use `link` for one.")
        options = Options(top_k, threshold, retrieval, offsets)
        documents = (text if isinstance(text, Document) else Document(text) for text in texts)
        results: list[Result] = []
        while jobs := [
            make_job(self._engine, document, options) for document in islice(documents, DOCUMENTS_AT_ONCE)
        ]:
            scheduler = self._engine.scheduler()
            scheduler.add(jobs)
            while scheduler:
                with self._turn:
                    scheduler.run_round()
            results += (job.future.result() for job in jobs)
        return results

    def entity(self, reference: Candidate) -> Entity | None:
        """The entity with this id, title, redirect, URL, QID or, for an integer, page id."""
        entities = self._engine.pipeline.store.entities
        row = int(entities.resolve([reference])[0])
        return None if row == NO_ENTITY else entities.entity(row)

    def find_entities(self, name: str, *, limit: int = 10) -> list[Entity]:
        """Entities that go by this name, likeliest first, then those whose title starts with it."""
        return self._engine.pipeline.store.find(name, limit)
