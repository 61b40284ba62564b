"""Turns readings into the ranker's exercises, by the same code that serves requests."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints
from deixis._shared.types import Retrieval
from deixis.index.aliases import COUNTS, AliasTable, Entries
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import UNTYPED
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS, VectorTable
from deixis.model.bundle.feature_names import FeatureNames
from deixis.model.linking.blocks import Block, block_rows, make_block
from deixis.model.linking.candidates import NEIGHBOURS, Pairs, find_candidates
from deixis.model.linking.features.inputs import ranker_input
from deixis.model.training.catalogue.counting import counted_uses, is_counted
from deixis.model.training.genres import Unlabelled
from deixis.model.training.lessons.lesson import UNKNOWN, Lesson, Role, span_truth
from deixis.model.training.ranking.readings import Reading

# Beside the default retrieval, this share of the documents is also posed in each other way.
OTHER_MODE_SHARE = 0.1
WITH_CONCEPTS_SHARE = 0.3
# An entity this well known, or less, is hidden from a document with this chance, so that NIL is learned.
HIDING_POPULARITY, HIDING_CHANCES = [3, 20, 200], np.array([0.12, 0.06, 0.02, 0.003])


@dataclass(frozen=True)
class Exercise:
    # The fields of a `RankerInput`, but for the vectors, which are looked up again.
    inputs: dict[str, np.ndarray]
    is_right: Bools
    # For each mention: whether its entity is known, whether its span is a name, and whether that is known.
    truths: Bools


class _AliasesWithout(AliasTable):
    """The alias table as it would be had these lessons, and these entities, never been counted."""

    def __init__(self, table: AliasTable, lessons: Sequence[Lesson], is_new: Bools) -> None:
        self._table, self._is_new = table, np.append(is_new, False)
        self._counted: Counter[tuple[str, int]] = Counter()
        for lesson in lessons:
            labels = lesson.labels[lesson.labels[:, 3] != UNKNOWN].tolist()
            uses = ((lesson.text[start:end], max(entity, NO_ENTITY)) for start, end, _, entity, _ in labels)
            self._counted.update(counted_uses(uses) if is_counted(lesson.genre, lesson.part) else ())

    def lookup_keys(self, keys: list[str]) -> tuple[Ints, Entries]:
        owners, entries = self._table.lookup_keys(keys)
        places = np.flatnonzero(entries["news"])
        uses = zip(owners[places].tolist(), entries["entity"][places].tolist(), strict=True)
        own = np.array([self._counted[keys[owner], row] for owner, row in uses], np.int32)
        entries["news"][places] = np.maximum(entries["news"][places] - own, 0)
        for count in COUNTS:
            entries[count] *= ~self._is_new[entries["entity"]]
        remains = (entries["sources"] > 0) | (sum(entries[count] for count in COUNTS) > 0)
        return owners[remains], entries[remains]


def with_newcomers(store: Store, rows: Ints, contexts: Floats) -> Store:
    """As if these entities had been added after training: with no links, and with these vectors."""
    assert isinstance(store.vectors, VectorTable)
    everyone = np.arange(len(store.entities))
    inlinks, types = store.inlinks[everyone], store.types[everyone]
    inlinks[rows], types[rows[::2]] = 0, UNTYPED
    return replace(store, vectors=store.vectors.with_contexts(rows, contexts), inlinks=inlinks, types=types)


class Poser:
    """The store forgets one fold, which is then as new to it as a user's text."""

    def __init__(
        self, store: Store, fold: Sequence[Lesson], is_new: Bools, is_held_out: Bools, features: FeatureNames
    ) -> None:
        assert isinstance(store.aliases, AliasTable)
        self._store = replace(store, aliases=_AliasesWithout(store.aliases, fold, is_new))
        self._is_held_out, self._features = is_held_out, features

    def pose(self, reading: Reading, seed: int) -> Iterator[Exercise]:
        lesson, mentions = reading.lesson, reading.mentions
        random = np.random.default_rng([seed, zlib.crc32(lesson.text.encode())])
        labels = {(start, end): (role, entity) for start, end, role, entity, _ in lesson.labels.tolist()}
        spans = zip(mentions.starts.tolist(), mentions.ends.tolist(), strict=True)
        roles, answers = (
            np.array([labels.get(span, (Role.PLAIN, UNKNOWN)) for span in spans], np.int64).reshape(-1, 2).T
        )
        has_concepts = not lesson.genre.is_wiki or random.random() < WITH_CONCEPTS_SHARE
        kept = np.flatnonzero((roles <= Role.NAME) | mentions.traits["is_proposal"] | has_concepts)
        mentions, answers = mentions[kept], answers[kept]
        is_labelled = (answers != UNKNOWN) & ~((answers >= 0) & self._is_held_out[np.maximum(answers, 0)])
        is_name, is_known = span_truth(lesson.text, lesson.labels, mentions.starts, mentions.ends, Role.NAME)
        is_judged = (
            is_known & mentions.traits["is_proposal"] & (lesson.genre.unlabelled is Unlabelled.NO_NAME)
        )
        truths = np.column_stack([is_labelled, is_name, is_judged & (not lesson.genre.has_concepts)])

        linked = np.unique(answers[answers >= 0])
        chances = HIDING_CHANCES[np.searchsorted(HIDING_POPULARITY, self._store.popularity[linked])]
        # Without its entity, a true span looks like the many that are true and not in the store.
        hidden = linked[random.random(len(linked)) < chances]
        for rows, own, antecedents in block_rows(lesson.text, mentions):
            asked = truths[rows] & np.isin(np.arange(len(rows)), own)[:, None]
            if not asked[:, ::2].any():
                continue
            is_neural = reading.neighbours is not None
            near = (
                reading.neighbours[kept[rows]]
                if reading.neighbours is not None
                else np.full((len(rows), NEIGHBOURS), NO_ENTITY)
            )
            retrieval: Retrieval = "hybrid" if is_neural else "aliases"
            block = make_block(lesson.text, mentions[rows], antecedents, near, [None] * len(rows), retrieval)
            for variant in self._variants(block, answers[rows], asked[:, 0], random):
                pairs = _without(find_candidates(variant, self._store), hidden)
                inputs = ranker_input(variant, pairs, self._store, self._features)._asdict().items()
                arrays = {
                    name: array.astype(np.float16) if array.dtype.kind == "f" else array
                    for name, array in inputs
                    if name != "pair_vectors"
                }
                yield Exercise(arrays, pairs.entities == answers[rows][pairs.mentions], asked)

    def _variants(
        self, block: Block, answers: Ints, is_labelled: Bools, random: np.random.Generator
    ) -> Iterator[Block]:
        yield block
        if not is_labelled.any():
            return
        modes: tuple[Retrieval, ...] = ("dense", "aliases") if block.retrieval == "hybrid" else ()
        yield from (replace(block, retrieval=mode) for mode in modes if random.random() < OTHER_MODE_SHARE)
        if random.random() < 1.5 * OTHER_MODE_SHARE:
            is_other = modes and random.random() < 2 * OTHER_MODE_SHARE
            sets = _invented_sets(find_candidates(block, self._store), answers, random)
            yield replace(
                block, retrieval=modes[random.integers(2)] if is_other else block.retrieval, allowed=sets
            )


def _without(pairs: Pairs, hidden: Ints) -> Pairs:
    is_hidden = np.isin(pairs.entities, hidden)
    totals = pairs.totals.copy()
    for count in COUNTS:
        np.subtract.at(totals[count], pairs.mentions[is_hidden], pairs.entries[count][is_hidden])
    return replace(pairs.where(~is_hidden), totals=totals)


def _invented_sets(pairs: Pairs, answers: Ints, random: np.random.Generator) -> list[Ints]:
    """Candidate sets such as callers pass: a few namesakes for each name, or one list for the document."""
    shares = random.uniform(0, 0.5) * np.where(pairs.entries["sources"], 1, 0.3)
    is_drawn = random.random(len(pairs.entities)) < shares
    if random.random() < 0.35:
        listed = np.unique(answers[answers >= 0])
        listed = listed[random.random(len(listed)) < random.uniform(0.3, 1.2)]
        return [np.union1d(listed, pairs.entities[is_drawn][::8])] * len(answers)
    sets = []
    for mention, answer in enumerate(answers):
        namesakes = np.setdiff1d(pairs.entities[is_drawn & (pairs.mentions == mention)], [answer])
        if answer >= 0:
            sets.append(np.union1d(namesakes, [answer]) if random.random() < 0.97 else namesakes)
        else:
            # A caller seldom has a set for words that are no entity.
            sets.append(namesakes if random.random() < 0.4 else namesakes[:0])
    return sets


def joined(exercises: Sequence[Exercise], vectors: VectorTable) -> tuple[dict[str, np.ndarray], Bools, Bools]:
    """Several exercises as one: the fields of a `RankerInput`, which pairs are right, and the truths."""
    fields = {name: np.concatenate([item.inputs[name] for item in exercises]) for name in exercises[0].inputs}
    mentions, pairs = (
        np.array([len(getattr(item, name)) for item in exercises]) for name in ("truths", "is_right")
    )
    firsts = np.cumsum(mentions) - mentions
    fields["documents"] = np.repeat(np.arange(len(exercises)), mentions)
    fields["antecedents"] += np.repeat(firsts, mentions)[:, None] * (fields["antecedents"] >= 0)
    fields["pair_mentions"] += np.repeat(firsts, pairs)
    fields["pair_vectors"] = (vectors[fields["pair_entities"]][:, :CONTEXT_DIMENSIONS] * 2**0.5).astype(
        np.float16
    )
    return fields, *(
        np.concatenate([getattr(item, name) for item in exercises]) for name in ("is_right", "truths")
    )  # type: ignore[return-value]
