"""The `store` stage: writes the entities' tables and quantised vectors as the bundle holds them."""

import shutil

import numpy as np
import pyarrow as pa

from deixis._shared.files import file_digest
from deixis.index import tables
from deixis.index.foreign_aliases import FOREIGN_ALIASES
from deixis.index.store import STORE_FILES
from deixis.index.vectors import CONTEXT_CODES
from deixis.model.bundle.unpacking import Unpacked
from deixis.training.data.kb_files import TYPES
from deixis.training.kb.quantising import write_codes
from deixis.training.stages import StageContext

CONTEXTS = "contexts.npy"
# (cumulative share of the entities, bytes for each vector), most popular first. The wheel's size limits them.
VECTOR_TIERS = ((0.06, 64), (0.17, 32), (0.45, 16), (1.0, 8))


def write_store(ctx: StageContext) -> None:
    contexts = np.load(ctx.inputs["pretraining"] / CONTEXTS)
    popularity = write_tables(ctx)["popularity"].to_numpy()
    write_codes(contexts, popularity, ctx.out / CONTEXT_CODES, ctx.settings.seed, VECTOR_TIERS)


def write_tables(ctx: StageContext) -> pa.Table:
    """Copies the KB's tables, adds the type columns, and returns the entity table."""
    kb = ctx.inputs["kb"]
    for name in (tables.REDIRECTS, tables.ALIASES):
        shutil.copyfile(kb / name, ctx.out / name)
    entities, types = tables.read_table(kb / tables.ENTITIES), tables.read_table(ctx.inputs["types"] / TYPES)
    for name in types.column_names:
        entities = entities.append_column(name, types[name])
    tables.write_sorted(entities, ctx.out / tables.ENTITIES)
    return entities


def unpacked(ctx: StageContext) -> Unpacked:
    """Opens the store through the serving cache, so that it is unpacked only once."""
    files = {name: ctx.inputs["store"] / name for name in STORE_FILES}
    digests = list(map(file_digest, files.values()))
    if "foreign-aliases" not in ctx.inputs:
        return Unpacked(files, digests, ctx.cache)
    foreign = ctx.inputs["foreign-aliases"] / FOREIGN_ALIASES
    return Unpacked(files | {FOREIGN_ALIASES: foreign}, digests, ctx.cache, file_digest(foreign))
