"""The store stage: the entities' tables and vectors as the bundle holds them."""

import shutil
from functools import partial

import numpy as np

from deixis._shared.files import file_digest
from deixis.index import tables
from deixis.index.build.quantising import write_codes
from deixis.index.search.exact import Search
from deixis.index.store import STORE_FILES, Store
from deixis.index.vectors import CONTEXT_CODES
from deixis.model.bundle.search_index import load_search
from deixis.model.training.network.type_prediction import TYPES
from deixis.model.training.stages import Job

CONTEXTS = "contexts.npy"
# (share of the entities, bytes for each), best known first: what the wheel has room for.
VECTOR_TIERS = ((0.06, 64), (0.17, 32), (0.45, 16), (1.0, 8))


def write_store(job: Job) -> None:
    catalogue = job.inputs["catalogue"]
    for name in (tables.REDIRECTS, tables.ALIASES):
        shutil.copyfile(catalogue / name, job.out / name)
    entities = tables.read_table(catalogue / tables.ENTITIES)
    columns = dict(zip(entities.column_names, entities.columns, strict=True))
    columns["type"] = np.load(job.inputs["types"] / TYPES)
    tables.write_table(columns, job.out / tables.ENTITIES, sorted_by="title")
    contexts, popularity = np.load(job.inputs["pretraining"] / CONTEXTS), entities["popularity"].to_numpy()
    write_codes(contexts, popularity, job.out / CONTEXT_CODES, job.settings.seed, VECTOR_TIERS)


def open_trained_store(job: Job) -> Store:
    """Through the cache that serving uses, so that it is unpacked once."""
    derive = partial(Store.derive, job.inputs["store"].joinpath)
    return Store.open(job.cache.part("store", _digests(job), derive))


def open_search(job: Job, store: Store) -> Search:
    library = "faiss" if job.device == "cpu" else "torch"
    return load_search(library, store, job.device, job.cache, _digests(job))


def _digests(job: Job) -> list[str]:
    return [file_digest(job.inputs["store"] / name) for name in STORE_FILES]
