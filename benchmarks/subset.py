"""Copies a model with only its most popular entities: python benchmarks/subset.py OUT [--entities N]

The copy is quick to load and small enough to send to another machine.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import safetensors.numpy

from deixis.index import tables
from deixis.index.entities import NO_ENTITY, read_entities
from deixis.index.vectors import CONTEXT_CODES
from deixis.model.bundle.manifest import Bundle, complete_from
from deixis.training.kb.carried_names import carry_foreign_aliases
from deixis.training.kb.quantising import extend_codes
from deixis.training.kb.wikipedia.titles import RowLookup, take_or


def write_without(model: Bundle, is_hidden: np.ndarray, out: Path) -> None:
    """Copies a model without the hidden entities' rows, vectors, redirects and alias counts."""
    out.mkdir()
    kept = np.flatnonzero(~is_hidden)
    rows = RowLookup(kept)(np.arange(len(is_hidden)))
    tables.write_sorted(read_entities(model.path(tables.ENTITIES)).take(kept), out / tables.ENTITIES)
    for name in (tables.REDIRECTS, tables.ALIASES):
        table = tables.read_table(model.path(name))
        old = table["entity"].to_numpy()
        new = take_or(rows, old)
        table = table.set_column(1, "entity", pa.array(new)).filter((new != NO_ENTITY) | (old == NO_ENTITY))
        tables.write_sorted(table, out / name)
    extend_codes(
        safetensors.numpy.load_file(model.path(CONTEXT_CODES)), kept, np.zeros(0), out / CONTEXT_CODES
    )
    carry_foreign_aliases(model, rows, model.manifest.languages, out)
    complete_from(model, out, None, model.manifest.languages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--entities", type=int, default=60_000)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    model = Bundle.open(arguments.model)
    model.require_whole()
    popularity = read_entities(model.path(tables.ENTITIES))["popularity"].to_numpy()
    ranks = np.argsort(-popularity, kind="stable").argsort()
    write_without(model, ranks >= arguments.entities, arguments.out)


if __name__ == "__main__":
    main()
