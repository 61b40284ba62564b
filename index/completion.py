"""Completes a name from the start of any of its words."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import xxhash

from deixis._shared.arrays import Floats, Ints
from deixis.index import tables
from deixis.index.entities import NO_ENTITY, read_entities
from deixis.index.names import bare_title, name_key, name_words
from deixis.index.title_tokens import FUNCTION_WORDS

# So many entities are in the table. The others are completed only from the start of their title.
BEST_KNOWN = 400_000
KEY_BYTES = 24
# A longer key takes further entries. Each starts with a mark and the hash of the key's earlier bytes.
CONTINUED, HASH_BYTES = b"~", 7
PART_BYTES = KEY_BYTES - len(CONTINUED) - HASH_BYTES
ENTRY = np.dtype([("key", f"S{KEY_BYTES}"), ("row", np.int32), ("weight", np.float32)])
# Factors on an entity's popularity, by the kind of name that matched.
TITLE, LATER_WORD, REDIRECT = 1.0, 0.4, 0.15
MIN_ALIAS_USES = 3
# A name's key, its entity's row, and its weight.
Form = tuple[str, int, float]


class Completions:
    def __init__(self, keys: np.ndarray, rows: Ints, weights: Floats) -> None:
        """`keys` are sorted."""
        self._keys, self._rows, self._weights = keys, rows, weights

    @classmethod
    def of(cls, forms: Iterable[Form]) -> "Completions":
        entries = np.fromiter(
            ((part, row, weight) for key, row, weight in forms for part in _parts(key)), ENTRY
        )
        entries = entries.take(np.argsort(entries["key"], kind="stable"))
        return cls(*(np.ascontiguousarray(entries[field]) for field in ("key", "row", "weight")))

    @classmethod
    def open(cls, cache: Path) -> "Completions":
        return cls(
            *(tables.mapped_array(cache / f"completion_{part}.npy") for part in ("keys", "rows", "weights"))
        )

    @classmethod
    def derive(cls, entities: Path, redirects: Path, aliases: Path, cache: Path) -> None:
        cls.of(_forms(entities, redirects, aliases)).save(cache)

    def save(self, cache: Path) -> None:
        for part, column in (("keys", self._keys), ("rows", self._rows), ("weights", self._weights)):
            np.save(cache / f"completion_{part}.npy", column)

    def starting_with(self, start: str) -> tuple[Ints, Floats]:
        """The row and the weight of each match. An entity may match several times."""
        key = _parts(name_key(start))[-1]
        bounds = np.array([key, key.ljust(KEY_BYTES, b"\xff")], self._keys.dtype)
        low, high = (
            np.searchsorted(self._keys, bounds[0]),
            np.searchsorted(self._keys, bounds[1], side="right"),
        )
        found = slice(low, high if key else low)
        return self._rows[found], self._weights[found]


def _parts(key: str) -> list[bytes]:
    whole = key.encode()
    if len(whole) <= KEY_BYTES:
        return [whole]
    parts = [whole[:KEY_BYTES]]
    for low in range(KEY_BYTES, len(whole), PART_BYTES):
        parts.append(
            CONTINUED + xxhash.xxh3_64_digest(whole[:low])[:HASH_BYTES] + whole[low : low + PART_BYTES]
        )
    return parts


def word_forms(name: str, row: int, weight: float) -> Iterator[Form]:
    """The name from each of its words on, but for function words and a bracketed qualifier."""
    words = name_words(name)
    bare_count = len(name_words(bare)) if (bare := bare_title(name)) != name else len(words)
    for index, word in enumerate(words[:bare_count]):
        if index == 0 or word not in FUNCTION_WORDS:
            is_first = index == 0 or words[:index] == ["the"]
            yield "".join(words[index:]), row, weight * (1 if is_first else LATER_WORD)


def _forms(entities: Path, redirects: Path, aliases: Path) -> Iterator[Form]:
    table = read_entities(entities)
    popularity = table["popularity"].to_numpy()
    known = np.argsort(-popularity, kind="stable")[:BEST_KNOWN]
    for row, title in zip(known.tolist(), table["title"].take(known).to_pylist(), strict=True):
        yield from word_forms(title, row, TITLE * (1 + popularity.item(row)))
    is_known = np.zeros(len(table), bool)
    is_known[known] = True

    table = tables.read_table(redirects)
    table = table.filter(is_known[table["entity"].to_numpy()])
    for title, row in zip(tables.each_text(table["title"]), table["entity"].to_pylist(), strict=True):
        yield from word_forms(title, row, REDIRECT * (1 + popularity.item(row)))

    # An alias is stored without its spaces, and weighs as much as it is used.
    table = tables.read_table(aliases)
    uses = table["links"].to_numpy() + table["news"].to_numpy()
    kept = np.flatnonzero((table["entity"].to_numpy() != NO_ENTITY) & (uses >= MIN_ALIAS_USES))
    yield from zip(
        *(table[name].take(kept).to_pylist() for name in ("key", "entity")), uses[kept].tolist(), strict=True
    )
