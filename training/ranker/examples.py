"""Builds ranker examples from out-of-fold predictions, with serving's code for candidates and features."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints
from deixis._shared.types import Retrieval
from deixis.index.aliases import COUNTS, AliasSource, AliasTable, Entries
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import UNTYPED
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS, VectorTable
from deixis.model.linking.blocks import Block, make_blocks
from deixis.model.linking.candidates import NEIGHBOURS, Pairs, find_candidates
from deixis.model.linking.features.inputs import ranker_input
from deixis.model.linking.ranker import FeatureNames
from deixis.training.data.corpora import Unlabelled
from deixis.training.data.examples import UNKNOWN, Example, Role, span_labels
from deixis.training.data.kb_files import counted_labels
from deixis.training.ranker.out_of_fold import Prediction, is_searched_widely

# This share of the documents gives a further example in each other retrieval mode.
OTHER_MODE_SHARE = 0.1
WITH_CONCEPTS_SHARE = 0.3
# The chance that a gold entity is dropped from the candidates, by band of popularity. This teaches NIL.
DROP_POPULARITY, DROP_CHANCES = [3, 20, 200], np.array([0.12, 0.06, 0.02, 0.003])


@dataclass(frozen=True)
class RankerExample:
    # The fields of a `RankerInput`, except the vectors, which are looked up for each batch.
    inputs: dict[str, np.ndarray]
    is_right: Bools
    # For each mention: whether its entity is labelled, whether it is a name, and whether that is labelled.
    targets: Bools


class _AliasesWithout(AliasTable):
    """The alias table without the counts from these examples, and with no counts for the unseen entities."""

    def __init__(self, table: AliasTable, examples: Sequence[Example], is_unseen: Bools) -> None:
        self._table, self._is_unseen = table, np.append(is_unseen, False)
        self._counted = Counter(use for example in examples for use in counted_labels(example))

    def lookup_keys(self, keys: list[str]) -> tuple[Ints, Entries]:
        segment_ids, entries = self._table.lookup_keys(keys)
        indices = np.flatnonzero(entries["news"])
        uses = zip(segment_ids[indices].tolist(), entries["entity"][indices].tolist(), strict=True)
        in_fold = np.array([self._counted[keys[index], row] for index, row in uses], np.int32)
        entries["news"][indices] = np.maximum(entries["news"][indices] - in_fold, 0)
        for count in COUNTS:
            entries[count] *= ~self._is_unseen[entries["entity"]]
        # Every entry of a foreign table has that flag, even one that only these examples gave.
        has_source = entries["sources"] & (AliasSource.FOREIGN - 1) > 0
        remains = has_source | (sum(entries[count] for count in COUNTS) > 0)
        return segment_ids[remains], entries[remains]


def with_unseen_entities(store: Store, rows: Ints, contexts: Floats) -> Store:
    """Makes these entities look as if added after training: no in-links, and vectors from descriptions."""
    assert isinstance(store.vectors, VectorTable)
    everyone = np.arange(len(store.entities))
    inlinks, types = store.inlinks[everyone], store.types[everyone]
    inlinks[rows], types[rows[::2]] = 0, UNTYPED
    return replace(store, vectors=store.vectors.with_contexts(rows, contexts), inlinks=inlinks, types=types)


class ExampleBuilder:
    """Builds one fold's ranker examples. That fold's alias counts are subtracted, since they would leak."""

    def __init__(
        self, store: Store, fold: Sequence[Example], is_unseen: Bools, is_held_out: Bools, names: FeatureNames
    ) -> None:
        assert isinstance(store.aliases, AliasTable)
        assert store.foreign_aliases
        aliases, foreign = (
            _AliasesWithout(one, fold, is_unseen) for one in (store.aliases, store.foreign_aliases)
        )
        self._store = replace(store, aliases=aliases, foreign_aliases=foreign)
        self._is_held_out, self._features = is_held_out, names

    def build(self, prediction: Prediction, seed: int) -> Iterator[RankerExample]:
        example, mentions, neighbours = prediction.example, prediction.mentions, prediction.neighbours
        text, store = example.text, self._store.in_language(example.corpus.language)
        random = np.random.default_rng([seed, zlib.crc32(text.encode())])
        labels = {(start, end): (role, entity) for start, end, role, entity, _ in example.labels.tolist()}
        spans = zip(mentions.starts.tolist(), mentions.ends.tolist(), strict=True)
        found = [labels.get(span, (Role.PLAIN, UNKNOWN)) for span in spans]
        roles, gold = np.array(found, np.int64).reshape(-1, 2).T
        has_concepts = not example.corpus.is_wiki or random.random() < WITH_CONCEPTS_SHARE
        kept = np.flatnonzero((roles <= Role.NAME) | mentions.attributes["is_proposal"] | has_concepts)
        mentions, gold = mentions[kept], gold[kept]
        is_labelled = (gold != UNKNOWN) & ~((gold >= 0) & self._is_held_out[np.maximum(gold, 0)])
        is_name, is_known = span_labels(text, example.labels, mentions.starts, mentions.ends, Role.NAME)
        is_fully_labelled = example.corpus.unlabelled is Unlabelled.NO_NAME
        has_span_label = is_known & mentions.attributes["is_proposal"] & is_fully_labelled
        targets = np.column_stack([is_labelled, is_name, has_span_label & (not example.corpus.has_concepts)])

        linked = np.unique(gold[gold >= 0])
        chances = DROP_CHANCES[np.searchsorted(DROP_POPULARITY, store.popularity[linked])]
        # With its gold entity dropped, a mention looks like one whose entity is not in the KB.
        dropped = linked[random.random(len(linked)) < chances]
        retrieval: Retrieval = "aliases" if neighbours is None else "hybrid"
        near = np.full((len(kept), NEIGHBOURS), NO_ENTITY) if neighbours is None else neighbours[kept]
        unlimited, has_target = [None] * len(kept), targets[:, 0] | targets[:, 2]
        for rows, block in make_blocks(text, mentions, store.aliases, retrieval, unlimited, has_target):
            block_targets = targets[rows] & block.is_wanted[:, None]
            candidates = partial(find_candidates, neighbours=near[rows], store=store)
            for variant in _variants(block, candidates, gold[rows], block_targets[:, 0], random):
                pairs = _without(candidates(variant), dropped)
                inputs = ranker_input(variant, pairs, store, self._features)._asdict().items()
                arrays = {
                    name: array.astype(np.float16, order="C") if array.dtype.kind == "f" else array
                    for name, array in inputs
                    if name != "pair_vectors"
                }
                yield RankerExample(arrays, pairs.entities == gold[rows][pairs.mentions], block_targets)


def _variants(
    block: Block,
    candidates: Callable[[Block], Pairs],
    gold: Ints,
    is_labelled: Bools,
    random: np.random.Generator,
) -> Iterator[Block]:
    yield block
    if not is_labelled.any():
        return
    modes: tuple[Retrieval, ...] = ("dense", "aliases") if block.retrieval == "hybrid" else ()
    is_drawn = is_searched_widely(block.texts[0]), random.random() < OTHER_MODE_SHARE
    yield from (replace(block, retrieval=mode) for mode in compress(modes, is_drawn))
    if random.random() < 1.5 * OTHER_MODE_SHARE:
        is_other = modes and random.random() < 2 * OTHER_MODE_SHARE
        sets = _random_candidate_sets(candidates(block), gold, random)
        retrieval = modes[random.integers(2)] if is_other else block.retrieval
        yield replace(block, retrieval=retrieval, allowed=sets)


def _without(pairs: Pairs, dropped: Ints) -> Pairs:
    is_dropped = np.isin(pairs.entities, dropped)
    totals = pairs.totals.copy()
    for count in COUNTS:
        np.subtract.at(totals[count], pairs.mentions[is_dropped], pairs.entries[count][is_dropped])
    return replace(pairs.where(~is_dropped), totals=totals)


def _random_candidate_sets(pairs: Pairs, gold: Ints, random: np.random.Generator) -> list[Ints]:
    """Simulates callers' candidate sets: a few namesakes for each mention, or one list for the document."""
    shares = random.uniform(0, 0.5) * np.where(pairs.entries["sources"], 1, 0.3)
    is_drawn = random.random(len(pairs.entities)) < shares
    if random.random() < 0.35:
        listed = np.unique(gold[gold >= 0])
        listed = listed[random.random(len(listed)) < random.uniform(0.3, 1.2)]
        return [np.union1d(listed, pairs.entities[is_drawn][::8])] * len(gold)
    sets = []
    for mention, entity in enumerate(gold):
        namesakes = np.setdiff1d(pairs.entities[is_drawn & (pairs.mentions == mention)], [entity])
        if entity >= 0:
            sets.append(np.union1d(namesakes, [entity]) if random.random() < 0.97 else namesakes)
        else:
            # A caller seldom has candidates for a span that is no entity.
            sets.append(namesakes if random.random() < 0.4 else namesakes[:0])
    return sets


def collate(
    examples: Sequence[RankerExample], vectors: VectorTable
) -> tuple[dict[str, np.ndarray], Bools, Bools]:
    """Concatenates examples. Returns the fields of a `RankerInput`, the right pairs, and the targets."""
    fields = {name: np.concatenate([item.inputs[name] for item in examples]) for name in examples[0].inputs}
    mentions, pairs = np.array([(len(item.targets), len(item.is_right)) for item in examples]).T
    firsts = np.cumsum(mentions) - mentions
    fields["documents"] = np.repeat(np.arange(len(examples)), mentions)
    fields["antecedents"] += np.repeat(firsts, mentions)[:, None] * (fields["antecedents"] >= 0)
    fields["pair_mentions"] += np.repeat(firsts, pairs)
    contexts = vectors[fields["pair_entities"]][:, :CONTEXT_DIMENSIONS] * 2**0.5
    fields["pair_vectors"] = contexts.astype(np.float16)
    is_right = np.concatenate([item.is_right for item in examples])
    return fields, is_right, np.concatenate([item.targets for item in examples])
