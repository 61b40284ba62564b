"""The store stage: the entities' tables and vectors as the bundle holds them."""

import shutil

import numpy as np
import pyarrow as pa

from deixis._shared.arrays import Floats
from deixis._shared.files import file_digest
from deixis.index import tables
from deixis.index.build.quantising import write_codes
from deixis.index.store import STORE_FILES
from deixis.index.vectors import CONTEXT_CODES
from deixis.model.bundle.unpacking import Unpacked
from deixis.model.training.network.type_prediction import TYPES
from deixis.model.training.stages import Job

CONTEXTS = "contexts.npy"
# (share of the entities, bytes for each), best known first: what the wheel has room for.
VECTOR_TIERS = ((0.06, 64), (0.17, 32), (0.45, 16), (1.0, 8))


def write_store(job: Job) -> None:
    store_contexts(job, np.load(job.inputs["pretraining"] / CONTEXTS))


def store_contexts(job: Job, contexts: Floats) -> None:
    popularity = write_tables(job)["popularity"].to_numpy()
    write_codes(contexts, popularity, job.out / CONTEXT_CODES, job.settings.seed, VECTOR_TIERS)


def write_tables(job: Job) -> pa.Table:
    """The catalogue's, with the types. Returns the entities."""
    catalogue = job.inputs["catalogue"]
    for name in (tables.REDIRECTS, tables.ALIASES):
        shutil.copyfile(catalogue / name, job.out / name)
    entities = tables.read_table(catalogue / tables.ENTITIES)
    entities = entities.append_column("type", [np.load(job.inputs["types"] / TYPES)])
    tables.write_sorted(entities, job.out / tables.ENTITIES)
    return entities


def unpacked(job: Job) -> Unpacked:
    """Through the cache that serving uses, so that it is unpacked once."""
    files = {name: job.inputs["store"] / name for name in STORE_FILES}
    return Unpacked(files, list(map(file_digest, files.values())), job.cache)
