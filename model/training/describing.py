"""The describer stage: trains the description head to give the vectors that the links gave, and the types."""

from collections import Counter

import numpy as np
import torch

from deixis._shared.arrays import Floats, Ints, expand_ranges
from deixis.index import tables
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.index.wording import word_hashes
from deixis.model.bundle.manifest import DESCRIBER
from deixis.model.bundle.weights import save_weights
from deixis.model.linking.description_head import (
    BAGS,
    VOCABULARY,
    described,
    describer_blueprint,
    entity_words,
    known_words,
)
from deixis.model.networks.in_torch import TorchNetwork
from deixis.model.training.catalogue.counting import FACTS
from deixis.model.training.loop import Run
from deixis.model.training.network.storing import unpacked
from deixis.model.training.stages import Job

MOST_WORDS = 32_000
BATCH = 1024
SHARPNESS = 12
# Users' descriptions are often a few words.
WORD_DROPOUT = 0.2
LEAST_INLINKS_WITHOUT_DESCRIPTION = 8


def train_describer(job: Job) -> None:
    entities, facts = (tables.read_table(job.inputs["catalogue"] / name) for name in (tables.ENTITIES, FACTS))
    titles, definitions = entities["title"].to_pylist(), facts["definition"].to_pylist()
    is_linked = entities["inlinks"].to_numpy() >= LEAST_INLINKS_WITHOUT_DESCRIPTION
    chosen = np.flatnonzero(
        (is_linked | np.array(list(map(bool, definitions)))) & ~facts["is_held_out"].to_numpy()
    )
    words = [entity_words(titles[row], definitions[row]) for row in chosen.tolist()]
    counts = Counter(word for name, _, said in words for word in (*name, *said, *said))
    run, store = Run(job.settings.seed, job.device, job.scratch), unpacked(job).store
    torch.manual_seed(run.seed)
    vocabulary = np.unique(word_hashes(word for word, _ in counts.most_common(MOST_WORDS))).astype(np.int64)
    describer = TorchNetwork(describer_blueprint(len(vocabulary)))
    torch.nn.init.normal_(describer.weight("words.weight"), std=0.05)
    rows, bags = known_words(words, vocabulary)
    borders = np.searchsorted(bags, BAGS * np.arange(len(words) + 1))
    steps, items = run.shuffled(len(words), BATCH, job.settings.describer_epochs)

    def batch(step: int) -> tuple[Ints, Ints, Floats, Ints]:
        owners, places = expand_ranges(borders[items(step)], borders[items(step) + 1])
        kept = np.random.default_rng([run.seed, step]).random(len(places)) > WORD_DROPOUT
        contexts = store.vectors[chosen[items(step)]][:, :CONTEXT_DIMENSIONS] * np.float32(2**0.5)
        types = store.types[chosen[items(step)]].astype(np.int64)
        return rows[places[kept]], BAGS * owners[kept] + bags[places[kept]] % BAGS, contexts, types

    def loss(arrays: tuple[Ints, Ints, Floats, Ints]) -> torch.Tensor:
        known_rows, own_bags, contexts, types = arrays
        sizes = np.bincount(own_bags, minlength=BAGS * len(contexts))
        vectors, logits = described(describer, *map(run.tensor, (known_rows, own_bags, sizes)))
        cosines = vectors @ run.tensor(contexts).T
        # The cosine alone would pull every vector towards the mean of its kind.
        contrast = torch.nn.functional.cross_entropy(
            SHARPNESS * cosines, run.tensor(np.arange(len(contexts)))
        )
        mistyping = torch.nn.functional.cross_entropy(logits, run.tensor(types))
        total: torch.Tensor = 0.15 * (contrast + mistyping) + 1 - cosines.diagonal().mean()
        return total

    run.fit("describer", {describer.get_submodule("words"): 1e-2, describer: 3e-3}, steps, batch, loss)
    save_weights(describer.state_dict() | {VOCABULARY: torch.from_numpy(vocabulary)}, job.out / DESCRIBER)
