"""The stages of `--networks-only`: an earlier model's entities and detectors, for new networks to use."""

import shutil
from collections.abc import Sequence

import numpy as np
import safetensors.numpy

from deixis._shared.errors import InputError
from deixis.index import tables
from deixis.index.vectors import CONTEXT_CODES
from deixis.model.bundle.manifest import Bundle
from deixis.model.rebuilding.entity_vectors import kept_contexts
from deixis.model.training.network.storing import store_contexts, write_tables
from deixis.model.training.network.type_prediction import TYPES
from deixis.model.training.stages import Job


def keep_types(job: Job) -> None:
    earlier = tables.read_table(Bundle.open(job.inputs["earlier"]).path(tables.ENTITIES))
    titles = tables.read_table(job.inputs["catalogue"] / tables.ENTITIES)["title"]
    if "type" not in earlier.column_names or not earlier["title"].equals(titles):
        raise InputError(
            f"The entities of {job.inputs['earlier']} are not those of this data. "
            "Give it them first, with --entities-only."
        )
    np.save(job.out / TYPES, earlier["type"].to_numpy())


def keep_vectors(job: Job) -> None:
    """A bundle of format 1 had no encoder and so more room for them. Its vectors are packed again."""
    earlier = Bundle.open(job.inputs["earlier"])
    if earlier.manifest.format > 1:
        write_tables(job)
        keep_files(job, [CONTEXT_CODES])
        return
    stored = safetensors.numpy.load_file(earlier.path(CONTEXT_CODES))
    count = len(stored["tiers"])
    store_contexts(job, kept_contexts(stored, np.arange(count), count))


def keep_files(job: Job, names: Sequence[str]) -> None:
    earlier = Bundle.open(job.inputs["earlier"])
    for name in names:
        shutil.copyfile(earlier.path(name), job.out / name)
