"""Learns the entities' context vectors together with the entity head, from Wikipedia's links."""

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from deixis._arrays import Floats, Ints
from deixis.index.names import bare_title, name_vectors
from deixis.index.vectors import ROWS_AT_ONCE
from deixis.model.projection import Projector
from deixis.model.training.contrast import ContrastSampler
from deixis.model.training.entity_tower import EntityTower, Evidence
from deixis.model.training.examples import Examples
from deixis.model.training.loop import Run, in_batches

BATCH = 512
WELL_KNOWN_EXAMPLES = 4
COHERENCE_WEIGHT = 0.3
COHERENCE_SHARPNESS = 14


def pretrain(
    examples: Examples,
    pages: Ints,
    evidence: Evidence,
    titles: list[str],
    word_embeddings: Floats,
    epochs: int,
    run: Run,
) -> tuple[Projector, Floats]:
    """`pages` has each example's row of the link graph, or -1 for an example that this stage must not see."""
    # Without its own page, an entity that is linked once would have no links left to learn from.
    usable = np.flatnonzero((pages >= 0) & (evidence.inlinks[examples.entities] >= 2))
    torch.manual_seed(run.seed)
    projector = Projector(examples.pooled.shape[1])
    sample = torch.tensor(examples.pooled[usable[:: 1 + len(usable) // 20_000]]).float()
    projector.centre.copy_(sample.mean(dim=0))
    projector.spread.copy_(sample.std(dim=0) + 1e-3)
    well_known = np.flatnonzero(np.bincount(examples.entities[usable]) >= WELL_KNOWN_EXAMPLES)
    tower = EntityTower(evidence, word_embeddings, well_known)
    names = name_vectors([bare_title(title) for title in titles])
    sampler = ContrastSampler(
        examples.entities[usable], examples.rivals[usable], len(titles), 6, strangers=512
    )

    def batches(random: np.random.Generator) -> list[Ints]:
        """A paragraph's links stay together: they are each other's context and hard negatives."""
        lots = random.random(examples.samples.max() + 1)
        return in_batches(usable[np.argsort(lots[examples.samples[usable]], kind="stable")], BATCH)

    def loss(batch: Ints) -> torch.Tensor:
        contrast = sampler.draw(examples.entities[batch], examples.rivals[batch])
        rows = contrast.entities
        # New text is on no page that the store has seen, so the batch's own pages are taken out of it.
        own_pages = np.unique(pages[batch])
        own_links = evidence.graph[own_pages][:, rows].T.tocsr()
        link_sums = evidence.link_sums[rows] - own_links @ evidence.pages[own_pages]
        with run.half_precision():
            contexts = tower(rows, link_sums, evidence.inlinks[rows] - np.diff(own_links.indptr))
            queries = projector(run.tensor(examples.pooled[batch]).float(), run.tensor(examples.names[batch]))
            linking = contrast.loss(
                queries @ torch.cat([contexts, run.tensor(names[rows])], dim=1).T * 0.5**0.5
            )
            coherence = _coherence_loss(
                contexts, run.tensor(contrast.targets), run.tensor(examples.samples[batch])
            )
        return linking + COHERENCE_WEIGHT * coherence

    run.fit("pretraining", nn.ModuleList([projector, tower]), batches, loss, epochs=epochs, rate=2e-3)
    with torch.inference_mode():
        parts = np.array_split(np.arange(len(titles)), 1 + len(titles) // (ROWS_AT_ONCE // 8))
        contexts = [
            tower(rows, evidence.link_sums[rows], evidence.inlinks[rows]).half().cpu().numpy()
            for rows in tqdm(parts, desc="Entity vectors", unit="part")
        ]
    return projector, np.concatenate(contexts)


def _coherence_loss(contexts: torch.Tensor, targets: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
    """An entity should resemble the others of its paragraph, which is what the ranker's second pass asks."""
    is_companion = ((samples[:, None] == samples) & (targets[:, None] != targets)).to(contexts.dtype)
    company = nn.functional.normalize(is_companion @ contexts[targets])
    logits = (COHERENCE_SHARPNESS * company @ contexts.T).float()
    logits = logits.index_add(1, targets, -1e4 * is_companion)
    losses = nn.functional.cross_entropy(logits, targets, reduction="none")
    return (losses * is_companion.any(dim=1)).mean()
