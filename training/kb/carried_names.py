"""Carries a model's names in other languages over to a bundle whose entities are numbered anew."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from deixis._shared.arrays import Ints
from deixis.index import tables
from deixis.index.entities import NO_ENTITY
from deixis.index.foreign_aliases import FOREIGN_ALIASES
from deixis.model.bundle.manifest import Bundle
from deixis.training.kb.wikipedia.titles import take_or


def carry_foreign_aliases(base: Bundle, old_to_new: Ints, languages: Sequence[str], folder: Path) -> None:
    """Add the base's aliases in these languages to the folder's table, which need not exist yet."""
    if FOREIGN_ALIASES not in base.files:
        return
    old, path = tables.read_table(base.path(FOREIGN_ALIASES)), folder / FOREIGN_ALIASES
    rows = take_or(old_to_new, old["entity"].to_numpy()).astype(np.int32)
    is_wanted = pc.match_substring_regex(old["key"], f"^(?:{'|'.join(languages)}):").to_numpy()
    aliases = old.set_column(1, "entity", pa.array(rows)).filter(is_wanted & (rows != NO_ENTITY))
    if path.exists():
        aliases = pa.concat_tables([tables.read_table(path), aliases])
    if len(aliases):
        tables.write_sorted(_merged(aliases), path)


def _merged(aliases: pa.Table) -> pa.Table:
    """One row for each key and entity."""
    aliases = aliases.sort_by([("key", "ascending"), ("entity", "ascending")]).combine_chunks()
    keys, rows = aliases["key"].chunk(0), aliases["entity"].to_numpy()
    differs = pc.not_equal(keys[1:], keys[:-1]).to_numpy(zero_copy_only=False) | (rows[1:] != rows[:-1])
    firsts = np.flatnonzero(np.append(True, differs))
    sources = np.bitwise_or.reduceat(aliases["sources"].to_numpy(), firsts)
    news = np.add.reduceat(aliases["news"].to_numpy(), firsts, dtype=np.int32)
    return pa.table({"key": keys.take(firsts), "entity": rows[firsts], "sources": sources, "news": news})
