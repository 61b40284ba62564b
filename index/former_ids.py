"""The QIDs and page ids that only an earlier model's entities had. Users have stored them."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from deixis.index import tables


def read_former_ids(files: Mapping[str, Path]) -> dict[str, str]:
    """Each one's title in that model, by a key such as `qid:90`. Titles always resolve in later models."""
    return json.loads(files[tables.FORMER_IDS].read_bytes()) if tables.FORMER_IDS in files else {}


def write_former_ids(earlier: Mapping[str, Path], folder: Path) -> None:
    """`earlier` has that model's files, and `folder` the new entity table."""
    old, new = (tables.read_table(path) for path in (earlier[tables.ENTITIES], folder / tables.ENTITIES))
    titles = read_former_ids(earlier)
    for kind in ("page_id", "qid"):
        numbers = old[kind].to_numpy()
        rows = np.flatnonzero((numbers > 0) & ~np.isin(numbers, new[kind].to_numpy()))
        keys = (f"{kind}:{number}" for number in numbers[rows].tolist())
        titles |= zip(keys, old["title"].take(rows).to_pylist(), strict=True)
    if titles:
        (folder / tables.FORMER_IDS).write_text(json.dumps(titles, indent=0, sort_keys=True))
