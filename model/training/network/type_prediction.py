"""The types stage: learns the types that the catalogue could read off, and predicts all the others."""

import json

import numpy as np
import torch
from torch import Tensor, nn

from deixis.index import tables
from deixis.index.entity_types import COARSE, ENTITY_TYPES, MENTION_TYPES, UNTYPED
from deixis.model.training.catalogue.counting import FACTS
from deixis.model.training.loop import Run
from deixis.model.training.network.evidence import Evidence
from deixis.model.training.stages import Job

TYPES, SCORES = "types.npy", "scores.json"
BATCH = 2048
# The labels come from descriptions, but the entities without a label mostly have none.
DESCRIBED_SHARE = 0.25


def predict_types(job: Job) -> None:
    facts, evidence = tables.read_table(job.inputs["catalogue"] / FACTS), Evidence.open(job)
    labels, is_held_out = facts["type"].to_numpy(), facts["is_held_out"].to_numpy()
    run, known = (
        Run(job.settings.seed, job.device, job.scratch),
        np.flatnonzero((labels != UNTYPED) & ~is_held_out),
    )
    torch.manual_seed(run.seed)
    width = evidence.titles.shape[1] + evidence.link_sums.shape[1]
    layers = [nn.Linear(width, 1024), nn.GELU(), nn.Dropout(0.2), nn.Linear(1024, len(ENTITY_TYPES))]
    classifier, targets = nn.Sequential(*layers).to(job.device), run.tensor(labels.astype(np.int64))

    def logits(rows: Tensor, described_share: float) -> Tensor:
        is_described = torch.rand(len(rows), 1, device=rows.device) < described_share
        words = torch.where(is_described, evidence.described[rows], evidence.titles[rows]).float()
        scores: Tensor = classifier(
            10 * torch.cat([words, nn.functional.normalize(evidence.link_sums[rows]) / 2], 1)
        )
        return scores

    def loss(rows: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits(rows, DESCRIBED_SHARE), targets[rows])

    if len(known):
        steps, items = run.shuffled(len(known), BATCH, job.settings.type_epochs)
        run.fit(
            "types",
            {classifier: 2e-3},
            steps,
            lambda step: known[items(step)],
            lambda rows: loss(run.tensor(rows)),
        )

    @torch.inference_mode()
    def predicted(rows: np.ndarray, described_share: float) -> np.ndarray:
        parts = run.tensor(rows).split(16 * BATCH)
        return torch.cat([logits(part, described_share).argmax(1) for part in parts]).cpu().numpy()

    guessed = predicted(np.arange(len(labels)), 1) if len(known) else labels
    np.save(job.out / TYPES, np.where(labels == UNTYPED, guessed, labels).astype(np.uint8))
    scores = {}
    if len(unseen := np.flatnonzero((labels != UNTYPED) & is_held_out)):
        guesses, truth = predicted(unseen, 0), labels[unseen]
        is_coarsely_right = COARSE[guesses] == COARSE[truth]
        scores = {"narrowest": np.mean(guesses == truth), "coarse": np.mean(is_coarsely_right)}
        for kind in np.unique(COARSE[truth]):
            scores[MENTION_TYPES[kind]] = np.mean(is_coarsely_right[COARSE[truth] == kind])
    (job.out / SCORES).write_text(
        json.dumps({f"{name} type, from title and links": v for name, v in scores.items()})
    )
