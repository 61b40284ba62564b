"""The entity table: a row for each article, in title order, found by any of its identifiers."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import cast
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from deixis._shared.arrays import Ints
from deixis._shared.types import Entity
from deixis.index import tables
from deixis.index.entity_types import LINEAGES, UNTYPED
from deixis.index.names import hash_keys
from deixis.index.references import Identifier, read_identifier

NO_ENTITY = -1
TYPE_COLUMNS = ("type", "shown_type", "is_type_predicted")
WIKIPEDIA = "https://en.wikipedia.org/wiki/"


def _numbers(column: pa.Array) -> Ints:
    """`to_numpy` would import pandas where it is installed, which takes 0.7 s and 70 MB."""
    return cast(Ints, np.from_dlpack(column))


class EntityTable:
    def __init__(self, cache: Path, former_ids: Mapping[str, str] = {}) -> None:
        """`former_ids` gives a title for each QID or page id that only an earlier model had."""
        self._former_ids = former_ids
        parts = ((title, *key.split(":")) for key, title in former_ids.items())
        self._former_numbers = {(title, kind): int(number) for title, kind, number in parts}
        table = pa.ipc.open_file(pa.memory_map(str(cache / "entities.arrow"))).get_batch(0)
        self.url = (table.schema.metadata or {}).get(b"url", b"").decode() or WIKIPEDIA
        self._titles = table["title"]
        self._descriptions = table["description"] if "description" in table.schema.names else None
        self._page_ids, self._qids, self.inlinks, self.popularity, self.types = (
            _numbers(table[name]) for name in ("page_id", "qid", "inlinks", "popularity", "type")
        )
        self._shown_types = _numbers(table["shown_type"])
        self._keys = tables.mapped_array(cache / "entity_keys.npy")
        self._key_rows = tables.mapped_array(cache / "entity_key_rows.npy")

    @staticmethod
    def derive(entities_file: Path, redirects_file: Path, cache: Path) -> None:
        table = read_entities(entities_file)
        with pa.ipc.new_file(cache / "entities.arrow", table.schema) as writer:
            writer.write_table(table)
        redirects = tables.read_table(redirects_file)
        titles = chain(tables.each_text(table["title"]), tables.each_text(redirects["title"]))
        keys = [hash_keys(f"title:{title}" for title in titles)]
        rows = [np.arange(len(table), dtype=np.int32), redirects["entity"].to_numpy()]
        for kind in ("page_id", "qid"):
            numbers = table[kind].to_numpy()
            rows.append(np.flatnonzero(numbers).astype(np.int32))
            keys.append(hash_keys(f"{kind}:{number}" for number in numbers[rows[-1]].tolist()))
        del table, redirects
        order = np.argsort(np.concatenate(keys), kind="stable")
        np.save(cache / "entity_keys.npy", np.concatenate(keys)[order])
        np.save(cache / "entity_key_rows.npy", np.concatenate(rows)[order].astype(np.int32))

    def __len__(self) -> int:
        return len(self._titles)

    def titles(self, rows: Ints) -> list[str]:
        titles: list[str] = self._titles.take(rows).to_pylist()
        return titles

    def title(self, row: int) -> str:
        title: str = self._titles[row].as_py()
        return title

    def entity(self, row: int) -> Entity:
        title = self.title(row)
        identifier, qid = title.replace(" ", "_"), self._qids[row] or self._former_id(row, title, "qid")
        return Entity(
            id=identifier,
            title=title,
            url=self.url + quote(identifier, safe=";@$!*(),/~:"),
            page_id=int(self._page_ids[row]) or self._former_id(row, title, "page_id"),
            wikidata_id=f"Q{qid}" if qid else None,
            types=LINEAGES[self._shown_types[row]],
            description=None if self._descriptions is None else self._descriptions[row].as_py() or None,
        )

    def _former_id(self, row: int, title: str, kind: str) -> int | None:
        """The id that an earlier model gave this title, unless another entity has it now."""
        number = self._former_numbers.get((title, kind))
        return (
            number if number and self.resolve([f"Q{number}" if kind == "qid" else number])[0] == row else None
        )

    def resolve(self, references: Sequence[str | int]) -> Ints:
        """Each reference's row, or NO_ENTITY."""
        lookups = [(i, key) for i, reference in enumerate(references) for key in _lookup_keys(reference)]
        lookups += [(i, f"title:{title}") for i, key in lookups if (title := self._former_ids.get(key))]
        reference_ids = np.array([i for i, _ in lookups], np.int64)
        keys = hash_keys(key for _, key in lookups)
        indices = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        found = np.flatnonzero(self._keys[indices] == keys)
        resolved, first = np.unique(reference_ids[found], return_index=True)
        rows = np.full(len(references), NO_ENTITY, np.int64)
        rows[resolved] = self._key_rows[indices[found[first]]]
        return rows

    def starting_with(self, prefix: str, limit: int) -> Ints:
        """The best known entities whose title starts so."""
        low, high = (
            bisect_left(self._titles, bound, key=lambda title: title.as_py())
            for bound in (prefix, f"{prefix}\U0010ffff")
        )
        return low + np.argsort(-self.popularity[low:high], kind="stable")[:limit]


def read_entities(path: Path) -> pa.Table:
    """With the columns that an older bundle lacks filled in.

    `type` is the likeliest type, which the ranker reads. Replies give `shown_type`, which is withheld or
    wider where that one is unsure.
    """
    table = tables.read_table(path)
    names = table.column_names
    types = table["type"] if "type" in names else [np.full(len(table), UNTYPED, np.uint8)]
    defaults = {"popularity": table["inlinks"], "type": types, "shown_type": types}
    for name, column in (defaults | {"is_type_predicted": [np.ones(len(table), bool)]}).items():
        if name not in names:
            table = table.append_column(name, column)
    return table


def normal_title(title: str) -> str:
    """The spelling that Wikipedia would store, but for the case of its first letter."""
    return " ".join(unicodedata.normalize("NFC", title).replace("_", " ").split())


def _lookup_keys(reference: str | int) -> Iterator[str]:
    """The keys that a reference may stand for, best first."""
    if not isinstance(reference, str):
        yield f"page_id:{reference}"
        return
    reference = reference.encode(errors="replace").decode().strip()
    identifier = read_identifier(reference) or Identifier((reference,))
    titles = list(map(normal_title, identifier.titles))
    yield from (f"title:{title}" for title in titles)
    if identifier.qid:
        yield f"qid:{identifier.qid}"
    if identifier.page_id:
        yield f"page_id:{identifier.page_id}"
    yield from (f"title:{title[0].upper()}{title[1:]}" for title in titles if title[:1].islower())
