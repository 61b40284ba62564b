"""The reading stages: what a tuned network makes of text that it never saw, by the code that serves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import torch
from tqdm import tqdm

from deixis._shared.arrays import Ints
from deixis.index.names import name_vectors
from deixis.index.search.exact import Search
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.detection.mentions import TRAITS, Mentions, span_names
from deixis.model.heads import Heads
from deixis.model.linking.candidates import NEIGHBOURS
from deixis.model.text.passages import Passage
from deixis.model.training.lessons.labelling import LESSONS
from deixis.model.training.lessons.lesson import (
    UNKNOWN,
    Lesson,
    Role,
    read_lessons,
    write_lessons,
    written_out,
)
from deixis.model.training.lessons.rewriting import roughened, short_texts
from deixis.model.training.loop import Run
from deixis.model.training.network.objective import Network
from deixis.model.training.network.start import PRESETS, open_cutter
from deixis.model.training.network.storing import unpacked
from deixis.model.training.stages import Job

FILES = (LESSONS, *(f"{preset}.npz" for preset in PRESETS))
CHARACTERS_AT_ONCE = 40_000
SENTENCES = 8
SMALL_TRAITS = np.dtype(
    [
        (name, np.float16 if kind.base.kind == "f" else bool, kind.shape)
        for name, (kind, *_) in (TRAITS.fields or {}).items()
    ]
)


@dataclass(frozen=True)
class Reading:
    # Its labels are written out.
    lesson: Lesson
    # The proposals, and then the linked spans that none of them is. Those are given.
    mentions: Mentions
    neighbours: Ints | None


def held_out_lessons(lessons: Sequence[Lesson], fold: int, seed: int, rewrites: bool = True) -> list[Lesson]:
    """A fold's tuning text, with its rewritten copies."""
    random = Random(seed)
    written: list[Lesson] = []
    for lesson in lessons:
        if (lesson.part, lesson.fold) == ("tune", fold):
            texts = [lesson.stretches()]
            for _ in range(1, lesson.genre.ranking if rewrites else 1):
                # An article is long and easy, and its sentences are what the ranker needs more of.
                texts += [] if lesson.genre.name == "wikipedia" else [roughened(lesson, random)]
                texts += short_texts(lesson, random, SENTENCES)
            written += (replace(lesson, text=text, labels=labels) for text, labels in map(written_out, texts))
    return written


def read_held_out(job: Job, fold: int, by: str) -> None:
    lessons = held_out_lessons(read_lessons(job.inputs["lessons"] / LESSONS), fold, job.settings.seed)
    write_lessons(lessons, job.out / LESSONS)
    entities = unpacked(job)
    search, store = entities.search("faiss" if job.device == "cpu" else "torch", job.device), entities.store
    parts: list[list[dict[str, np.ndarray]]] = [[] for _ in PRESETS]
    for batch in NetworkReader(job, by, store).read(lessons):
        for own, documents in zip(parts, batch, strict=True):
            own.append(_as_arrays(documents, search))
    for preset, own in zip(PRESETS, parts, strict=True):
        arrays = {name: np.concatenate([part[name] for part in own]) for name in own[0]}
        np.savez(job.out / f"{preset}.npz", allow_pickle=False, **arrays)


class NetworkReader:
    def __init__(self, job: Job, stage: str, store: Store) -> None:
        self._network = Network(job.inputs["start"], job.inputs[stage], job.settings).to(job.device).eval()
        self._cutter, self._store = open_cutter(job.inputs["start"]), store
        self._run = Run(job.settings.seed, job.device, job.scratch)

    @torch.inference_mode()
    def read(self, lessons: Sequence[Lesson]) -> Iterator[list[list[Mentions]]]:
        """Batch by batch: for each preset, each document's mentions."""
        sizes = np.cumsum([len(lesson.text) + 100 for lesson in lessons]) // CHARACTERS_AT_ONCE
        for places in tqdm(
            np.split(np.arange(len(lessons)), 1 + np.flatnonzero(np.diff(sizes))), "Reading", mininterval=5
        ):
            batch = [lessons[i] for i in places]
            cut = [self._cutter.cut(lesson.text) for lesson in batch]
            passages = [
                Passage(lesson.text, window, store=self._store, also=linked_spans(lesson))
                for lesson, windows in zip(batch, cut, strict=True)
                for window in windows
            ]
            with self._run.half_precision():
                states = self._network.bert([passage.window.pieces for passage in passages])
            presets = []
            for heads, rows in zip(self._network.presets, states, strict=True):
                found = iter(Heads.run_by(heads.runner).read_together(passages, rows))
                presets.append([Mentions.join(list(islice(found, len(windows)))) for windows in cut])
            yield presets


def linked_spans(lesson: Lesson) -> Ints:
    labels = lesson.labels
    return labels[(labels[:, 2] >= Role.NAME) & (labels[:, 3] != UNKNOWN), :2]


def _as_arrays(documents: list[Mentions], search: Search) -> dict[str, np.ndarray]:
    queries = np.concatenate([mentions.queries for mentions in documents])
    columns = ("starts", "ends", "given", "certainty", "types", "traits")
    arrays = {name: np.concatenate([getattr(mentions, name) for mentions in documents]) for name in columns}
    weights = np.linalg.norm(queries[:, CONTEXT_DIMENSIONS:], axis=1, keepdims=True)
    return {name: arrays[name].astype(np.int32) for name in columns[:3]} | {
        "certainty": arrays["certainty"].astype(np.float32),
        "types": arrays["types"].astype(np.float16),
        "traits": arrays["traits"].astype(SMALL_TRAITS),
        # The name half follows from the words, but for its length.
        "queries": np.hstack([queries[:, :CONTEXT_DIMENSIONS], weights]).astype(np.float16),
        "neighbours": search.search(queries, NEIGHBOURS).astype(np.int32),
        "counts": np.array(list(map(len, documents))),
    }


class Readings(Sequence[Reading]):
    def __init__(self, folder: Path, preset: str) -> None:
        self.lessons, self._arrays = read_lessons(folder / LESSONS), dict(np.load(folder / f"{preset}.npz"))
        self._borders = np.cumsum([0, *self._arrays.pop("counts")])

    def __len__(self) -> int:
        return len(self.lessons)

    def __getitem__(self, place: int) -> Reading:  # type: ignore[override]
        lesson = self.lessons[place]
        own = {
            name: rows[self._borders[place] : self._borders[place + 1]] for name, rows in self._arrays.items()
        }
        starts, ends, given = (own[name].astype(np.int64) for name in ("starts", "ends", "given"))
        contexts, weights = np.hsplit(own["queries"].astype(np.float32), [CONTEXT_DIMENSIONS])
        names = name_vectors(span_names(lesson.text, starts, ends))
        queries = np.hstack([contexts, weights * names])
        rest = (own["certainty"], own["types"].astype(np.float32), queries, own["traits"].astype(TRAITS))
        return Reading(lesson, Mentions(starts, ends, given, *rest), own["neighbours"].astype(np.int64))
