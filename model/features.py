"""Describes a block's mentions and candidates to the ranker."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch

from deixis._arrays import Floats
from deixis.index.aliases import Source, initials
from deixis.index.names import bare_title, name_words
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.antecedents import NONE
from deixis.model.candidates import Block, Pairs
from deixis.model.ranker import Problem

NEARBY_CHARACTERS = 25
# Words of the text count as evidence this far from the mention's block.
CONTEXT_CHARACTERS = 3000
FUNCTION_WORDS = frozenset(["the", "of", "and", "in", "at", "for", "a", "on", "to", "de"])


@dataclass(frozen=True, slots=True)
class _Name:
    text: str
    words: tuple[str, ...]
    word_set: frozenset[str]


@dataclass(frozen=True, slots=True)
class _Title:
    bare: _Name
    word_set: frozenset[str]
    initials: str
    years: frozenset[str]
    shape: tuple[float, ...]


def describe(block: Block, pairs: Pairs, store: Store) -> Problem:
    names = [_name(name) for name in block.names]
    vectors = store.vectors[pairs.entities]
    _, same_name = np.unique([" ".join(name.words) for name in names], return_inverse=True)
    pair_features = [
        _fit(block, pairs, vectors),
        _priors(block, pairs, store),
        _wording(block, pairs, names, store),
    ]
    return Problem(
        mention_features=torch.from_numpy(_mention_features(block, pairs, names)),
        queries=torch.from_numpy(block.queries[:, :CONTEXT_DIMENSIONS]),
        documents=torch.zeros(len(names), dtype=torch.int64),
        same_name=torch.from_numpy(same_name),
        antecedents=torch.from_numpy(block.antecedents),
        pair_mentions=torch.from_numpy(pairs.mentions),
        pair_entities=torch.from_numpy(pairs.entities),
        pair_features=torch.from_numpy(np.concatenate(pair_features, axis=1, dtype=np.float32)),
        pair_vectors=torch.from_numpy(vectors[:, :CONTEXT_DIMENSIONS] * np.float32(2**0.5)),
    )


def _name(text: str) -> _Name:
    words = tuple(name_words(text))
    return _Name(text, words, frozenset(words) - FUNCTION_WORDS)


@lru_cache(maxsize=8192)
def _title(title: str) -> _Title:
    bare = _name(bare_title(title))
    word_set = frozenset(name_words(title)) - FUNCTION_WORDS
    years = frozenset(word for word in word_set if len(word) == 4 and word.isdigit())
    is_phrase = any(word.islower() and word not in FUNCTION_WORDS for word in bare.text.split())
    shape = (bare.text != title, ", " in bare.text, bool(years), is_phrase, min(len(bare.words), 6) / 3)
    return _Title(bare, word_set, initials(bare.text.split() or "-").lower(), years, shape)


def _log(counts: np.ndarray) -> Floats:
    scaled: Floats = np.log1p(counts) / 3
    return scaled


def _fit(block: Block, pairs: Pairs, vectors: Floats) -> Floats:
    """How well each half of the entity's vector matches the query, and how that compares with its rivals."""
    queries = block.queries.reshape(len(block.names), 2, -1)
    products = np.einsum("phd,phd->ph", vectors.reshape(-1, *queries.shape[1:]), queries[pairs.mentions])
    cosines = products * 2**0.5 / np.maximum(np.linalg.norm(queries, axis=2), 1e-6)[pairs.mentions]
    logits = products.sum(axis=1)
    best = np.full(len(block.names), -np.inf)
    np.maximum.at(best, pairs.mentions, logits)
    behind = logits - best[pairs.mentions]
    share = np.exp(behind) / np.bincount(pairs.mentions, np.exp(behind))[pairs.mentions]
    return np.column_stack([cosines * 3, products[:, 0] / 8, logits / 8, np.maximum(behind, -20) / 4, share])


def _priors(block: Block, pairs: Pairs, store: Store) -> Floats:
    entries, totals = pairs.entries, pairs.totals[pairs.mentions]
    is_lower = np.array([name.islower() for name in block.names])[pairs.mentions]
    same_case, same_case_total = (
        np.where(is_lower, counts["lower_case"], counts["links"] - counts["lower_case"])
        for counts in (entries, totals)
    )
    columns = [_log(store.entities.inlinks[pairs.entities]) * (block.retrieval != "dense")]
    for count, total in (
        (entries["links"], totals["links"]),
        (same_case, same_case_total),
        (entries["news"], totals["news"]),
    ):
        columns += [_log(count), count / (total + 0.5)]
    return np.column_stack([*columns, *((entries["sources"] & source.value) > 0 for source in Source)])


def _wording(block: Block, pairs: Pairs, names: list[_Name], store: Store) -> Floats:
    """How the title's words relate to the mention's, and whether its other words are in the text."""
    low = max(0, int(np.median(block.starts)) - CONTEXT_CHARACTERS)
    in_text = set(name_words(block.text[low : low + 2 * CONTEXT_CHARACTERS])).union(
        *(name.words for name in names)
    )
    mentioned = {name.words for name in names}
    nearby = [
        {
            *name_words(block.text[max(0, start - NEARBY_CHARACTERS) : start]),
            *name_words(block.text[end : end + NEARBY_CHARACTERS]),
        }
        for start, end in zip(block.starts.tolist(), block.ends.tolist(), strict=True)
    ]
    rows = []
    for mention, title in zip(
        pairs.mentions.tolist(), map(_title, store.entities.titles(pairs.entities)), strict=True
    ):
        name, bare = names[mention], title.bare
        extra = title.word_set - name.word_set
        found = len(extra & in_text)
        rows.append(
            (
                name.text == bare.text,
                name.words == bare.words,
                name.words[-1:] == bare.words[-1:],
                name.words[:1] == bare.words[:1],
                name.words == (title.initials,),
                len(name.word_set & title.word_set) / (len(name.word_set) or 1),
                len(name.word_set & bare.word_set) / (len(bare.word_set) or 1),
                min(len(extra), 6) / 3,
                found / (len(extra) or 1),
                min(found, 3),
                not extra.isdisjoint(nearby[mention]),
                bare.words != name.words and bare.words in mentioned,
                not title.years.isdisjoint(in_text),
                *title.shape,
            )
        )
    return np.array(rows, np.float32).reshape(len(rows), 18)


def _mention_features(block: Block, pairs: Pairs, names: list[_Name]) -> Floats:
    nearest = block.antecedents[:, 0]
    has_longer = nearest != NONE
    shapes = [
        (
            min(len(name.words), 6) / 3,
            min(len(name.text), 30) / 15,
            name.text.isupper(),
            name.text.islower(),
            name.text[:1].isupper(),
            any(map(str.isdigit, name.text)),
            longer != NONE and names[longer].words[-len(name.words) :] == name.words,
            longer != NONE and names[longer].words[: len(name.words)] == name.words,
            longer != NONE and not name.word_set <= names[longer].word_set,
            allowed is not None,
            block.retrieval == "dense",
            block.retrieval == "aliases",
        )
        for name, longer, allowed in zip(names, nearest.tolist(), block.allowed, strict=True)
    ]
    totals, outside = pairs.totals, pairs.outside
    columns = [
        np.array(shapes),
        block.types,
        block.types[nearest] * has_longer[:, None],
        block.antecedents != NONE,
        np.linalg.norm(block.queries.reshape(len(names), 2, -1), axis=2) / 20,
        *(_log(totals[count]) for count in ("links", "news")),
        *(outside[count] / (totals[count] + 0.5) for count in ("links", "news")),
        totals["lower_case"] / (totals["links"] + 0.5),
    ]
    return np.column_stack(columns).astype(np.float32)
