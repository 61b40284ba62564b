"""Packs the context vectors for the bundle, with fewer bytes for entities that are seldom linked."""

from pathlib import Path

import faiss
import numpy as np
import safetensors.numpy
from tqdm import tqdm

from deixis._arrays import Floats, Ints
from deixis.index.vectors import CONTEXT_DIMENSIONS

# (share of the entities, bytes for each), best known first.
TIERS = ((0.06, 64), (0.17, 32), (1.0, 16))
TRAINING_VECTORS = 16_000


def write_codes(contexts: Floats, popularity: Ints, path: Path, seed: int) -> None:
    tiers = np.zeros(len(contexts), np.uint8)
    borders = [int(share * len(contexts)) for share, _ in TIERS[:-1]]
    stored: dict[str, np.ndarray] = {"tiers": tiers}
    random = np.random.default_rng(seed)
    for tier, members in enumerate(
        tqdm(np.split(np.argsort(-popularity, kind="stable"), borders), desc="Quantising")
    ):
        tiers[members] = tier
        vectors = contexts[np.sort(members)].astype(np.float32)
        parts = TIERS[tier][1]
        sample = vectors[random.integers(len(vectors), size=min(TRAINING_VECTORS, max(256, len(vectors))))]
        rotation = _balancing_rotation(sample, parts)
        quantiser = faiss.ProductQuantizer(CONTEXT_DIMENSIONS, parts, 8)
        quantiser.cp.min_points_per_centroid, quantiser.cp.niter = 1, 12
        quantiser.train(sample @ rotation.T)
        stored[f"{tier}.codes"] = quantiser.compute_codes(vectors @ rotation.T)
        stored[f"{tier}.centroids"] = faiss.vector_to_array(quantiser.centroids).reshape(parts, 256, -1)
        stored[f"{tier}.rotation"] = rotation
    safetensors.numpy.save_file(stored, path)


def _balancing_rotation(vectors: Floats, parts: int) -> Floats:
    """The principal axes, dealt to the parts back and forth so that each gets about the same variance."""
    _, axes = np.linalg.eigh(np.cov(vectors.T))
    hands = np.arange(CONTEXT_DIMENSIONS).reshape(-1, parts)
    hands[1::2] = hands[1::2, ::-1]
    return np.ascontiguousarray(axes.T[hands.T.ravel()], np.float32)
