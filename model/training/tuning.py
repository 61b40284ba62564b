"""Tunes the entity head on news and annotated prose, against the store as it will be served."""

import copy

import numpy as np
import torch
from tqdm import tqdm

from deixis._arrays import Ints
from deixis.index.search import Search
from deixis.index.vectors import VectorTable
from deixis.model.projection import Projector
from deixis.model.training.contrast import ContrastSampler
from deixis.model.training.examples import Examples
from deixis.model.training.loop import Run, in_batches

BATCH = 256
NEIGHBOURS = 8


class Tuner:
    def __init__(
        self,
        pretrained: Projector,
        examples: Examples,
        vectors: VectorTable,
        search: Search,
        tuned_on: Ints,
        run: Run,
    ) -> None:
        self._pretrained, self._examples, self._vectors, self._run = (
            pretrained.to(run.device),
            examples,
            vectors,
            run,
        )
        neighbours = np.full((len(examples.entities), NEIGHBOURS), -1, np.int32)
        with torch.inference_mode():
            for batch in tqdm(in_batches(tuned_on, BATCH), desc="Finding hard negatives", unit="batch"):
                neighbours[batch] = search.search(self._queries(pretrained, batch), NEIGHBOURS)
        self._rivals = np.column_stack([examples.rivals[:, :4], neighbours, examples.rivals[:, 4:]])

    def tune(self, name: str, tuned_on: Ints, replayed: Ints, epochs: int) -> Projector:
        """Pretraining examples are mixed in, so that the head does not forget the wider world."""
        projector = copy.deepcopy(self._pretrained)
        answers = self._examples.entities
        sampler = ContrastSampler(
            answers[tuned_on], self._rivals[tuned_on], len(self._vectors), 14, strangers=128
        )

        def batches(random: np.random.Generator) -> list[Ints]:
            mixed = np.concatenate([tuned_on, random.choice(replayed, len(tuned_on) // 2)])
            return in_batches(random.permutation(mixed), BATCH)

        def loss(batch: Ints) -> torch.Tensor:
            contrast = sampler.draw(answers[batch], self._rivals[batch])
            with self._run.half_precision():
                return contrast.loss(
                    self._queries(projector, batch) @ self._run.tensor(self._vectors[contrast.entities]).T
                )

        self._run.fit(name, projector, batches, loss, epochs=epochs, rate=3e-4)
        return projector

    def _queries(self, projector: Projector, batch: Ints) -> torch.Tensor:
        pooled, names = (
            self._run.tensor(rows[batch]).float() for rows in (self._examples.pooled, self._examples.names)
        )
        queries: torch.Tensor = projector(pooled, names)
        return queries
