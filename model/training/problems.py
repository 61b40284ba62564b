"""Turns labelled text into the ranker's training problems, by the same code that serves requests."""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from tqdm import tqdm

from deixis._arrays import Bools, Ints
from deixis._results import Retrieval
from deixis.index.aliases import COUNTS, AliasTable, Entries
from deixis.index.entities import NO_ENTITY
from deixis.index.search import Search
from deixis.index.store import Store
from deixis.model.candidates import NEIGHBOURS, Block, find_candidates
from deixis.model.features import describe
from deixis.model.pipeline import make_block, stretches
from deixis.model.ranker import Problem
from deixis.model.reading import DETECTED, Heads, Mentions
from deixis.model.training.catalogue import counted_names
from deixis.model.training.data import Sample
from deixis.model.training.examples import label_rows, label_spans
from deixis.model.training.states import Encoded

# Beside the default retrieval, this share of the documents is also posed in each other way.
OTHER_MODE_SHARE = 0.2
DOCUMENTS_PER_SEARCH = 32


@dataclass(frozen=True)
class Exercise:
    genre: str
    problem: Problem
    is_right: torch.Tensor
    # Names that were only detected have no label, and serve as context.
    is_labelled: torch.Tensor


class _AliasesWithout(AliasTable):
    """The alias table as it would be had these samples never been counted."""

    def __init__(self, store: Store, samples: list[Sample]) -> None:
        self._table = store.aliases
        self._counted: dict[str, Counter[int]] = {}
        for sample in samples:
            names = list(counted_names(sample))
            rows = label_rows([label for _, label in names], store.entities)
            for (key, _), row in zip(names, rows.tolist(), strict=True):
                self._counted.setdefault(key, Counter())[row] += 1

    def lookup_keys(self, keys: list[str]) -> tuple[Ints, Entries]:
        owners, entries = self._table.lookup_keys(keys)
        for place in np.flatnonzero(entries["news"]):
            entries["news"][place] -= self._counted.get(keys[owners[place]], Counter())[
                entries["entity"][place]
            ]
        remains = (entries["sources"] > 0) | (sum(entries[count] for count in COUNTS) > 0)
        return owners[remains], entries[remains]


def pose_fold(
    fold: list[Encoded], others: list[Encoded], heads: Heads, store: Store, search: Search, seed: int
) -> list[Exercise]:
    """`heads` never saw the fold, and the store forgets it too, so it is as new as a user's text."""
    counted = [item.sample for item in fold if item.sample.is_counted]
    fold_store = replace(store, aliases=_AliasesWithout(store, counted))
    # An entity that only this fold ever mentions is in the store because of this fold.
    is_hidden = np.zeros(len(store.entities), bool)
    is_hidden[_linked_rows(fold, store)] = True
    is_hidden[_linked_rows(others, store)] = False
    is_hidden &= store.entities.inlinks == 0

    exercises: list[Exercise] = []
    for low in tqdm(range(0, len(fold), DOCUMENTS_PER_SEARCH), desc="Posing problems", unit="batch"):
        items = fold[low : low + DOCUMENTS_PER_SEARCH]
        read = [read_encoded(item, heads, label_spans(item.sample.document.mentions)) for item in items]
        found = search.search(torch.cat([mentions.queries for mentions in read]), NEIGHBOURS)
        parts = np.split(found, np.cumsum(list(map(len, read))))
        for item, mentions, neighbours in zip(items, read, parts, strict=False):
            random = np.random.default_rng([seed, zlib.crc32(item.sample.document.text.encode())])
            exercises += _pose(item.sample, mentions, neighbours, fold_store, is_hidden, random)
    return exercises


def read_encoded(item: Encoded, heads: Heads, spans: Ints) -> Mentions:
    device = heads.projector.centre.device
    windows = zip(item.windows, item.states, strict=True)
    text = item.sample.document.text
    return Mentions.join(
        [heads.read(text, window, torch.tensor(states).to(device), spans) for window, states in windows]
    )


def _linked_rows(items: list[Encoded], store: Store) -> Ints:
    rows = label_rows([label for item in items for label in item.sample.document.mentions], store.entities)
    return np.extract(rows != NO_ENTITY, rows)


def _pose(
    sample: Sample,
    mentions: Mentions,
    neighbours: Ints,
    store: Store,
    is_hidden: Bools,
    random: np.random.Generator,
) -> Iterator[Exercise]:
    document = sample.document
    answers = np.append(label_rows(document.mentions, store.entities), NO_ENTITY)[mentions.given]
    for rows, own, antecedents in stretches(mentions.names(document.text)):
        is_labelled = (mentions.given[rows] != DETECTED) & np.isin(np.arange(len(rows)), own)
        if not is_labelled.any():
            continue
        block = make_block(
            document.text, mentions[rows], antecedents, neighbours[rows], [None] * len(rows), "hybrid"
        )
        for variant in _variants(block, answers[rows], is_labelled, store, random):
            pairs = find_candidates(variant, store)
            pairs = pairs.where(~is_hidden[pairs.entities])
            problem = describe(variant, pairs, store)
            compact = replace(
                problem, pair_features=problem.pair_features.half(), pair_vectors=problem.pair_vectors.half()
            )
            is_right = torch.from_numpy(pairs.entities == answers[rows][pairs.mentions])
            yield Exercise(sample.genre, compact, is_right, torch.from_numpy(is_labelled))


def _variants(
    block: Block, answers: Ints, is_labelled: Bools, store: Store, random: np.random.Generator
) -> Iterator[Block]:
    yield block
    modes: tuple[Retrieval, ...] = ("dense", "aliases")
    for retrieval in modes:
        if random.random() < OTHER_MODE_SHARE:
            yield replace(block, retrieval=retrieval)
    if random.random() < 1.5 * OTHER_MODE_SHARE:
        retrieval = modes[random.integers(2)] if random.random() < OTHER_MODE_SHARE else "hybrid"
        sets = _invented_sets(block, answers, store, random)
        yield replace(
            block,
            retrieval=retrieval,
            allowed=[rows if known else None for rows, known in zip(sets, is_labelled, strict=True)],
        )


def _invented_sets(block: Block, answers: Ints, store: Store, random: np.random.Generator) -> list[Ints]:
    """Candidate sets such as callers pass: a few namesakes for each mention, or one list for the document."""
    pairs = find_candidates(block, store)
    is_drawn = random.random(len(pairs.entities)) < random.uniform(0, 0.5) * np.where(
        pairs.entries["sources"], 1, 0.4
    )
    if random.random() < 0.35:
        listed = np.unique(answers[answers != NO_ENTITY])
        listed = listed[random.random(len(listed)) < random.uniform(0.3, 1.2)]
        return [np.union1d(listed, pairs.entities[is_drawn][::8])] * len(answers)
    sets = []
    for mention, answer in enumerate(answers):
        namesakes = np.setdiff1d(pairs.entities[is_drawn & (pairs.mentions == mention)], [answer])
        sets.append(
            np.union1d(namesakes, [answer]) if answer != NO_ENTITY and random.random() < 0.95 else namesakes
        )
    return sets
