"""The alias table: which entities a name can mean, and how often it did."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntFlag
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deixis._shared.arrays import Ints, expand_ranges, rank_in_group
from deixis.index import tables
from deixis.index.entities import read_entities
from deixis.index.names import bare_title, hash_keys, name_key

# In characters. A longer link text is not counted as an alias.
LONGEST_ALIAS = 60
# Times that the name linked to the entity: in Wikipedia, in lower case there, and in news and other prose.
COUNTS = ("links", "lower_case", "news")
# An entry whose entity is NO_ENTITY counts the times that the name meant something outside the store.
ENTRY = np.dtype([("entity", np.int32), *((count, np.int32) for count in COUNTS), ("sources", np.uint8)])
# The memory-mapped form. Counts are capped at six times the largest that the ranker saw in training.
SMALL_ENTRY = np.dtype(
    [("entity", np.int32), *((count, np.uint16) for count in COUNTS), ("sources", np.uint8)]
)
Entries = NDArray[Any]
# The hashes of name keys, and an entry for each.
Keyed = tuple[NDArray[np.uint64], Entries]

SHORT_FORMS_PER_NAME = 10
LEGAL_FORM = re.compile(
    r",? (?:Inc|Corp|Corporation|Co|Company|Ltd|Limited|LLC|[Pp]lc|PLC|AG|S\.?A|N\.?V|GmbH|S\.?p\.?A|ASA|AB"
    r"|Group|Holdings?|A?\.?F\.?C|(?:& |and )(?:Co|Company))\.?$"
)
LONGEST_LEGAL_FORM = len(", Corporation.")
INVERTED = re.compile(r"([^,]+), ((?![JS]r\b)[^,]+)")


class AliasSource(IntFlag):
    TITLE = 1
    BARE_TITLE = 2
    REDIRECT = 4
    FIRST_WORD = 8
    LAST_WORD = 16
    INITIALS = 32
    # Set on look-up, for an entry found only once the mention was trimmed, or its given name put first.
    TRIMMED = 64
    # The name is one in the text's language, and that is not English.
    FOREIGN = 128


# The sources of an entity's own names, as against its short forms.
NAME_SOURCES = AliasSource.TITLE | AliasSource.BARE_TITLE | AliasSource.REDIRECT


class Aliases(Protocol):
    def lookup(self, names: Sequence[str]) -> tuple[Ints, Entries]: ...


class AliasTable:
    def __init__(self, keys: NDArray[np.uint64], entries: Entries) -> None:
        """`keys` are sorted."""
        self._keys, self._entries = keys, entries

    @classmethod
    def open(cls, cache: Path) -> "AliasTable":
        return cls(*(tables.mapped_array(cache / f"alias_{part}.npy") for part in ("keys", "entries")))

    @staticmethod
    def derive(entities_file: Path, redirects_file: Path, aliases_file: Path, cache: Path) -> None:
        """Join the bundle's counted aliases with those that follow from titles and redirects."""
        entities = read_entities(entities_file).select(["title", "popularity", *COUNTS])
        popularity = entities["popularity"].to_numpy()
        keys, entries = merge_entries(
            *_joined(
                [_counted(aliases_file), _redirects(redirects_file), *_from_titles(entities, popularity)]
            )
        )
        del entities
        order = np.lexsort((-popularity[entries["entity"]], -alias_score(entries), keys))
        keys, entries = keys[order], entries.take(order)
        AliasTable.save(keys, entries, cache)

    @staticmethod
    def save(keys: NDArray[np.uint64], entries: Entries, cache: Path) -> None:
        np.save(cache / "alias_keys.npy", keys)
        for count in COUNTS:
            entries[count] = np.minimum(entries[count], np.iinfo(np.uint16).max)
        np.save(cache / "alias_entries.npy", entries.astype(SMALL_ENTRY))

    def lookup(self, names: Sequence[str]) -> tuple[Ints, Entries]:
        """Return the index of each entry's name, and the entries of all the names."""
        name_ids, entries = self.lookup_keys([name_key(name) for name in names])
        trimmed = {i: short for i, name in enumerate(names) if (short := trim(uninverted(name))) != name}
        if not trimmed:
            return name_ids, entries
        more_ids, more = self.lookup_keys([name_key(name) for name in trimmed.values()])
        more_ids = np.array(list(trimmed))[more_ids]
        return with_trimmed(name_ids, entries, more_ids, more)

    def lookup_keys(self, keys: list[str]) -> tuple[Ints, Entries]:
        hashes = hash_keys(keys)
        ranges = np.searchsorted(self._keys, hashes), np.searchsorted(self._keys, hashes, side="right")
        name_ids, indices = expand_ranges(*ranges)
        return name_ids, self._entries.take(indices).astype(ENTRY)


def not_among(more_ids: Ints, more: Entries, name_ids: Ints, entries: Entries) -> tuple[Ints, Entries]:
    """The entries of `more` whose name and entity `entries` lack."""
    is_new = ~np.isin(pair_codes(more_ids, more["entity"]), pair_codes(name_ids, entries["entity"]))
    return more_ids[is_new], more[is_new]


def with_trimmed(name_ids: Ints, entries: Entries, more_ids: Ints, more: Entries) -> tuple[Ints, Entries]:
    """Adds the entries that only the names' trimmed forms have, marked as such."""
    more_ids, more = not_among(more_ids, more, name_ids, entries)
    more["sources"] |= np.uint8(AliasSource.TRIMMED)
    return np.concatenate([name_ids, more_ids]), np.concatenate([entries, more])


def trim(name: str) -> str:
    """The name without a leading article, a possessive or a company's legal form."""
    name = name[len("the ") :] if name.startswith(("The ", "the ")) else name
    name = name[: -len("'s")].removesuffix(" ") if name.endswith(("'s", "’s")) else name
    form = LEGAL_FORM.search(name, len(name) - LONGEST_LEGAL_FORM)
    return name[: form.start()] if form else name


def uninverted(name: str) -> str:
    """Turn an inverted name such as "Austen, Jane" into "Jane Austen"."""
    inverted = None if LEGAL_FORM.search(name) else INVERTED.fullmatch(name)
    return f"{inverted[2]} {inverted[1]}" if inverted else name


def pair_codes(name_ids: Ints, entities: Ints) -> Ints:
    """One sortable integer for each (name, entity) pair."""
    return (name_ids.astype(np.int64) << 32) + entities


def alias_score(entries: Entries) -> Ints:
    """A rough score of each entry, used to choose those that are worth ranking."""
    is_name = (entries["sources"] & NAME_SOURCES) > 0
    is_title = (entries["sources"] & (AliasSource.TITLE | AliasSource.REDIRECT)) > 0
    scores: Ints = entries["links"] + 4 * entries["news"] + is_name + 4 * is_title
    return scores


def merge_entries(keys: NDArray[np.uint64], entries: Entries) -> Keyed:
    order = np.lexsort((entries["entity"], keys))
    # On records, `take` is seven times as fast as indexing.
    keys, entries = keys[order], entries.take(order)
    differs = (keys[1:] != keys[:-1]) | (entries["entity"][1:] != entries["entity"][:-1])
    firsts = np.flatnonzero(np.concatenate([[True], differs])[: len(keys)])
    merged = entries.take(firsts)
    for count in COUNTS:
        merged[count] = np.add.reduceat(entries[count], firsts)
    merged["sources"] = np.bitwise_or.reduceat(entries["sources"], firsts)
    return keys[firsts], merged


def new_entries(keys: Iterable[str], entities: Any, sources: Any) -> Keyed:
    entries = np.zeros(len(entities), ENTRY)
    entries["entity"], entries["sources"] = entities, sources
    return _keyed(keys, entries)


def _keyed(keys: Iterable[str], entries: Entries) -> Keyed:
    hashes = hash_keys(keys)
    # A name of punctuation alone has an empty key, and would match any other.
    has_key = hashes != hash_keys([""])
    return hashes[has_key], entries[has_key]


def _joined(parts: Sequence[Keyed]) -> Keyed:
    return np.concatenate([keys for keys, _ in parts]), np.concatenate([entries for _, entries in parts])


def _counted(path: Path) -> Keyed:
    table = tables.read_table(path)
    sources = table["is_redirect"].to_numpy() * int(AliasSource.REDIRECT)
    keys, entries = new_entries(tables.each_text(table["key"]), table["entity"].to_numpy(), sources)
    for count in COUNTS:
        entries[count] = table[count].to_numpy()
    return keys, entries


def _redirects(path: Path) -> Keyed:
    table = tables.read_table(path)
    keys = map(name_key, tables.each_text(table["title"]))
    return new_entries(keys, table["entity"].to_numpy(), AliasSource.REDIRECT)


def _from_titles(entities: pa.Table, popularity: Ints) -> Iterator[Keyed]:
    import pyarrow.compute as pc

    titles = entities["title"]
    title_entries = np.zeros(len(titles), ENTRY)
    title_entries["entity"], title_entries["sources"] = np.arange(len(titles)), AliasSource.TITLE
    for count in COUNTS:
        title_entries[count] = entities[count].to_numpy()
    yield _keyed(map(name_key, tables.each_text(titles)), title_entries)
    # Only a quarter of the titles pass this test, which is far quicker than `bare_forms`.
    may_have_forms = pc.match_substring_regex(titles, rf"^[Tt]he |, |(?:\)|['’]s)$|{LEGAL_FORM.pattern}")
    yield _forms(
        titles,
        np.flatnonzero(may_have_forms.to_numpy()),
        lambda title: ((form, AliasSource.BARE_TITLE) for form in bare_forms(title)),
    )

    # Thousands of entities share a short form, so each form keeps only the most popular.
    best_first = np.argsort(-popularity, kind="stable")[: np.count_nonzero(popularity >= 2)]
    keys, entries = _forms(titles, best_first, _short_forms)
    order = np.argsort(keys, kind="stable")
    kept = order[rank_in_group(keys[order]) < SHORT_FORMS_PER_NAME]
    yield keys[kept], entries.take(kept)


def _forms(
    titles: pa.ChunkedArray, rows: Ints, forms_of: Callable[[str], Iterable[tuple[str, int]]]
) -> Keyed:
    """The entries for the names that follow from these rows' titles, in that order."""
    parts = []
    for part in np.array_split(rows, 1 + len(rows) // tables.TEXTS_AT_ONCE):
        keys, entities, sources = [], [], []
        for row, title in zip(part.tolist(), titles.take(part).to_pylist(), strict=True):
            for name, source in forms_of(title):
                keys.append(name_key(name))
                entities.append(row)
                sources.append(source)
        parts.append(new_entries(keys, entities, sources))
    return _joined(parts)


def bare_forms(title: str) -> set[str]:
    bare = bare_title(title)
    return {bare, bare.partition(", ")[0], trim(bare)} - {title}


def _short_forms(title: str) -> Iterator[tuple[str, int]]:
    words = trim(bare_title(title).partition(", ")[0]).split()
    if len(words) < 2 or not (words[0][0].isupper() and words[-1][0].isupper()):
        return
    if len(words) <= 3:
        yield words[0], AliasSource.FIRST_WORD
        yield words[-1], AliasSource.LAST_WORD
    if len(letters := initials(words)) >= 3:
        yield letters, AliasSource.INITIALS


def initials(words: Sequence[str]) -> str:
    return "".join([word[0] for word in words if word[0].isupper()])
