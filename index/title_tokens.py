"""Names and titles as hashed words, so that thousands of pairs are compared without a loop."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from enum import IntFlag
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deixis._shared.arrays import Bools, Ints, rank_in_group
from deixis.index import tables
from deixis.index.aliases import initials, pair_codes
from deixis.index.names import bare_title, name_words

CONTENT_WORDS = 6
NO_WORD = 0
WHOLE_NAME = ("text", "words", "initials")
# The first five are hashes of the name without its qualifier. `content` has each content word's hash, the
# qualifier's last, and `bare_count` counts those before the qualifier's. `shape` holds TitleFlags.
TITLE_TOKENS = np.dtype(
    [
        *((part, np.uint32) for part in (*WHOLE_NAME, "first", "last")),
        ("content", np.uint32, CONTENT_WORDS),
        ("bare_count", np.uint8),
        ("length", np.uint8),
        ("shape", np.uint8),
    ],
    align=True,
)
TitleTokens = NDArray[Any]
Hashes = NDArray[np.uint32]
FUNCTION_WORDS = frozenset(["the", "of", "and", "in", "at", "for", "a", "on", "to", "de"])
TITLE_TOKENS_FILE = "title_tokens.npy"
# The words of this many titles fit in a processor's cache.
TITLES_AT_ONCE = 512


class TitleFlag(IntFlag):
    QUALIFIED = 1
    HAS_COMMA = 2
    HAS_YEAR = 4
    IS_PHRASE = 8


def word_hashes(words: Iterable[str]) -> Hashes:
    """Hashes that are never NO_WORD, and whose lowest bit is set for a year."""
    listed = list(words)
    hashes = np.fromiter(map(zlib.crc32, map(str.encode, listed)), np.uint32, len(listed))
    hashes &= ~np.uint32(1)
    hashes |= np.uint32(2)
    for i in _are(str.isdigit, listed).nonzero()[0].tolist():
        hashes[i] |= len(listed[i]) == 4
    return hashes


def hashed_words(texts: Iterable[str]) -> tuple[Ints, Hashes]:
    """For each word of the texts, the index of its text and its hash."""
    text_ids, words = _flattened(list(map(name_words, texts)))
    return text_ids, word_hashes(words)


def title_tokens(names: Sequence[str]) -> TitleTokens:
    tokens, bare = np.zeros(len(names), TITLE_TOKENS), list(map(bare_title, names))
    words, spelled = [name_words(name) or [""] for name in bare], list(map(str.split, bare))
    wholes = chain(bare, map(" ".join, words), map(str.lower, map(initials, spelled)))
    tokens["text"], tokens["words"], tokens["initials"] = word_hashes(wholes).reshape(3, len(names))

    # The bare names' words, and then the qualifiers'.
    qualified = np.flatnonzero(np.fromiter(map(str.__ne__, names, bare), bool, len(names)))
    part_ids, flat = _flattened([*words, *(name_words(names[i][len(bare[i]) :]) for i in qualified.tolist())])
    name_ids, hashes = np.append(np.arange(len(names)), qualified)[part_ids], word_hashes(flat)
    bounds = np.searchsorted(part_ids, np.arange(len(names) + 1))
    tokens["first"], tokens["last"] = hashes[bounds[:-1]], hashes[bounds[1:] - 1]
    tokens["length"] = np.minimum(bounds[1:] - bounds[:-1], 255)

    firsts = np.sort(np.unique(pair_codes(name_ids, hashes), return_index=True)[1])
    content = firsts[~_are(FUNCTION_WORDS.__contains__, flat)[firsts]]
    content = content[np.argsort(name_ids[content], kind="stable")]
    ranks = rank_in_group(name_ids[content])
    content, ranks = content[ranks < CONTENT_WORDS], ranks[ranks < CONTENT_WORDS]
    tokens["content"][name_ids[content], ranks] = hashes[content]
    tokens["bare_count"] = np.bincount(name_ids[content[content < bounds[-1]]], minlength=len(names))

    spelled_ids, flat = _flattened(spelled)
    for flag, rows in (
        (TitleFlag.QUALIFIED, qualified),
        (TitleFlag.HAS_COMMA, np.array([", " in name for name in bare], bool)),
        (TitleFlag.HAS_YEAR, name_ids[content[hashes[content] & 1 > 0]]),
        (
            TitleFlag.IS_PHRASE,
            spelled_ids[_are(str.islower, flat) & ~_are(FUNCTION_WORDS.__contains__, flat)],
        ),
    ):
        tokens["shape"][rows] |= flag.value
    return tokens


def derive_title_tokens(entities_file: Path, cache: Path) -> None:
    titles = tables.read_table(entities_file, ["title"])["title"]
    rows = np.lib.format.open_memmap(cache / TITLE_TOKENS_FILE, "w+", TITLE_TOKENS, (len(titles),))
    for low in range(0, len(titles), TITLES_AT_ONCE):
        rows[low : low + TITLES_AT_ONCE] = title_tokens(titles[low : low + TITLES_AT_ONCE].to_pylist())
    rows.flush()


def shared_words(words: Hashes, others: TitleTokens, rows: Ints) -> Bools:
    """For each word, whether it is a content word of the name in its row."""
    is_shared: Bools = (others["content"].T.take(rows, axis=1) == words).any(axis=0)
    return is_shared


def _flattened(lists: Sequence[list[str]]) -> tuple[Ints, list[str]]:
    counts = np.fromiter(map(len, lists), np.int64, len(lists))
    return np.arange(len(lists)).repeat(counts), list(chain.from_iterable(lists))


def _are(test: Callable[[str], bool], words: Sequence[str]) -> Bools:
    return np.frombuffer(bytes(map(test, words)), bool)
