"""Writes the vectors of a rebuilt knowledge base: the trained ones as they are, and new ones beside them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from deixis._shared.arrays import Floats, Ints, unit
from deixis.index import tables
from deixis.index.build.quantising import extend_codes
from deixis.index.entities import NO_ENTITY
from deixis.index.vectors import CONTEXT_CODES, CONTEXT_DIMENSIONS, stored_contexts
from deixis.index.wikipedia.titles import Lookup, picked
from deixis.model.bundle.manifest import Bundle
from deixis.model.rebuilding.alignment import align

# An entity with fewer in-links has a vector that mostly follows from its description.
LEAST_TEACHER_INLINKS = 3


@dataclass(frozen=True)
class Lineage:
    # For each entity, its row in the base model, or NO_ENTITY.
    origins: Ints
    # The sources and the targets of links, as rows. A source past the last row is a page about no entity.
    links: tuple[Ints, Ints]


def write_vectors(base: Bundle, lineage: Lineage, describe: Callable[[Ints], Floats], folder: Path) -> None:
    origins, stored = lineage.origins, safetensors.numpy.load_file(base.path(CONTEXT_CODES))
    contexts = kept_contexts(stored, origins, max(len(origins), 1 + lineage.links[0].max(initial=0)))
    inlinks = tables.read_table(base.path(tables.ENTITIES), ["inlinks"])["inlinks"].to_numpy()
    teachers = np.flatnonzero(picked(inlinks, origins, 0) >= LEAST_TEACHER_INLINKS)
    align(contexts, np.flatnonzero(origins == NO_ENTITY), teachers, describe, lineage.links)
    extend_codes(stored, origins, contexts, folder / CONTEXT_CODES)


def kept_contexts(stored: Mapping[str, np.ndarray], origins: Ints, count: int) -> np.ndarray:
    """The base's vectors, in `count` new rows. A row with no origin has zeros."""
    rows = Lookup(origins)(np.arange(len(stored["tiers"])))
    contexts = np.zeros((count, CONTEXT_DIMENSIONS), np.float16)
    for members, vectors in stored_contexts(stored):
        is_kept = rows[members] != NO_ENTITY
        contexts[rows[members[is_kept]]] = unit(vectors[is_kept])
    return contexts
