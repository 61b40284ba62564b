"""The description head: predicts an entity's context vector from its name and what is said of it."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import safetensors
import torch
from torch import Tensor, nn

from deixis._shared.arrays import Floats, Ints
from deixis._shared.types import CustomEntity
from deixis.index.entity_types import ENTITY_TYPES, UNTYPED
from deixis.index.names import bare_title, name_words
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.index.wording import FUNCTION_WORDS, word_hashes
from deixis.model.bundle.weights import load_weights

WORD_DIMENSIONS = 64
BAGS = 3
KIND_WORDS = 5
DESCRIPTION_WORDS = 32
DESCRIPTION_CHARACTERS = 600
ENTITIES_AT_ONCE = 4096
# What follows the first verb says what the thing is; what precedes it is mostly the name and dates.
DEFINITION = re.compile(r"\b(?:is|was|are|were) (?:an?|the|one)\b")

TYPE_PLACES = {name.lower(): place for place, name in enumerate(ENTITY_TYPES)}

Words = tuple[list[str], list[str], list[str]]


def definition(description: str) -> str:
    verb = DEFINITION.search(description)
    return description[verb.end() if verb else 0 :]


def entity_words(name: str, description: str | None, kind: str | None = None) -> Words:
    """The name's words, the few that say what kind of thing it is, and all that are said of it."""
    bare = bare_title(name)
    said = f"{kind or ''} {name[len(bare) :]} {definition((description or '')[:DESCRIPTION_CHARACTERS])}"
    words = [word for word in name_words(said) if word not in FUNCTION_WORDS]
    return name_words(bare), words[:KIND_WORDS], words[:DESCRIPTION_WORDS]


class Describer(nn.Module):
    # The sorted hashes of the words that it knows.
    vocabulary: Tensor

    def __init__(self, vocabulary: Ints, tells_types: bool = True) -> None:
        super().__init__()
        self.register_buffer("vocabulary", torch.tensor(vocabulary, dtype=torch.int64))
        self.words = nn.EmbeddingBag(len(vocabulary), WORD_DIMENSIONS, mode="sum")
        nn.init.normal_(self.words.weight, std=0.05)
        width = BAGS * WORD_DIMENSIONS
        self.deep = nn.Sequential(nn.Linear(width, 512), nn.GELU(), nn.Linear(512, CONTEXT_DIMENSIONS))
        self.direct = nn.Linear(width, CONTEXT_DIMENSIONS, bias=False)
        # Format 1 has no types.
        kinds = [nn.Linear(width, 256), nn.GELU(), nn.Linear(256, len(ENTITY_TYPES))] if tells_types else []
        self.kinds = nn.Sequential(*kinds)

    @classmethod
    def open(cls, path: Path) -> "Describer":
        with safetensors.safe_open(path, "numpy") as file:
            untrained = cls(file.get_tensor("vocabulary"), "kinds.0.weight" in set(file.keys()))
        return load_weights(untrained, path, "cpu")

    def number(self, entities: Sequence[Words]) -> tuple[Ints, Ints]:
        """The known words' rows, and the bag that each is in: BAGS for each entity, one after another."""
        bags = list(chain.from_iterable(entities))
        hashes, vocabulary = word_hashes(chain.from_iterable(bags)), self.vocabulary.cpu().numpy()
        rows = np.searchsorted(vocabulary, hashes).clip(max=len(vocabulary) - 1)
        is_known = vocabulary[rows] == hashes
        return rows[is_known], np.repeat(np.arange(len(bags)), list(map(len, bags)))[is_known]

    def forward(self, rows: Ints, bags: Ints, entities: int) -> tuple[Tensor, Tensor]:
        """The context vectors, and the logits of the types."""
        borders = torch.from_numpy(np.searchsorted(bags, np.arange(BAGS * entities + 1))).to(self.vocabulary)
        sums = self.words(torch.from_numpy(rows).to(self.vocabulary), borders[:-1])
        features = (sums / borders.diff().clamp(min=1).sqrt()[:, None]).reshape(entities, -1)
        return nn.functional.normalize(self.deep(features) + self.direct(features)), self.kinds(features)

    def describe_own(self, entities: Sequence[CustomEntity]) -> tuple[Floats, Ints]:
        """A type that is one of ours stands. A name alone is too little to guess one from."""
        contexts, guesses = self.describe([entity_words(e.name, e.description, e.type) for e in entities])
        types = [
            TYPE_PLACES.get("".join((item.type or "").lower().split()), guess)
            if item.type or item.description
            else UNTYPED
            for item, guess in zip(entities, guesses.tolist(), strict=True)
        ]
        return contexts, np.array(types, np.uint8)

    @torch.inference_mode()
    def describe(self, entities: Sequence[Words]) -> tuple[Floats, Ints]:
        """Each entity's context vector and type."""
        contexts, types = [], []
        for low in range(0, len(entities), ENTITIES_AT_ONCE):
            part = entities[low : low + ENTITIES_AT_ONCE]
            vectors, logits = self(*self.number(part), len(part))
            contexts.append(vectors.cpu().numpy())
            types.append(logits.argmax(dim=1).cpu().numpy() if self.kinds else np.full(len(part), UNTYPED))
        return np.concatenate(contexts), np.concatenate(types).astype(np.uint8)
