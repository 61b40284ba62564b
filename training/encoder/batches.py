"""Samples examples, augments them, and collates them into the arrays of one training step."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints, expand_ranges, rank_in_group, split_rows
from deixis.index.aliases import Aliases
from deixis.index.entities import NO_ENTITY
from deixis.index.names import name_vectors
from deixis.model.detection.mentions import span_names
from deixis.model.detection.span_head import possible_spans
from deixis.model.linking.heads import mention_indices
from deixis.model.runtime.networks.operations import CURRENT_SIZES
from deixis.model.text.shapes import SHAPE_STEP
from deixis.model.text.windows import Window, WindowTokenizer
from deixis.training.data.augmentation import Segments, augment, short_texts
from deixis.training.data.corpora import SYNTHETIC
from deixis.training.data.examples import (
    ABSENT,
    END,
    ENTITY,
    NIL,
    ROLE,
    START,
    Example,
    Role,
    join_segments,
    span_labels,
)
from deixis.training.data.kb_files import SUBJECT_WEIGHT

ALIAS_NEGATIVES = 10
# The share of mentions whose tokens are masked. They must be linked from the context and the name vector.
MASKED_SHARE = 0.05
# This share of Wikipedia's mentions is masked and loses its name vector too, since spelling alone links most.
NAME_DROPOUT = 0.2
# The share of all words that is masked, so that a text that is sampled many times is not memorised.
MASKED_WORD_SHARE = 0.04
IGNORED = -100
# The columns of `Batch.gold`.
GOLD_ENTITY, GOLD_TYPE, GOLD_HAS_ARTICLE = range(3)
CHARACTERS_PER_TOKEN = 4.3


@dataclass(frozen=True)
class Batch:
    windows: list[Ints]
    # Token indices run through all the windows. The input of `span_logits`, its targets and their mask:
    words: Ints
    is_true: Bools
    is_known: Bools
    # For each mention: the inputs of `project`,
    indices: Ints
    names: Floats
    # its entity, its type and whether it has an article, each of which may be IGNORED,
    gold: Ints
    # the likeliest entities of its alias as hard negatives, padded with the gold entity,
    alias_negatives: Ints
    # and its page in the link graph, with the weight of its link there.
    sources: Ints


@dataclass(frozen=True)
class BatchMaker:
    tokenizer: WindowTokenizer
    aliases: Aliases
    is_held_out: Bools

    def sample(self, examples: Sequence[Example], passes: Floats, tokens: int, seed: Sequence[int]) -> Batch:
        """Samples one batch. `passes` is the cumulative sum of the examples' sampling weights."""
        random = Random(str(seed))

        def draw() -> Example:
            return examples[int(np.searchsorted(passes, random.random() * passes[-1], side="right"))]

        def texts() -> Iterator[tuple[Example, Segments]]:
            while True:
                # The short texts come from another example, so that a batch repeats less text.
                whole, other = draw(), draw()
                yield whole, augment(whole, random)
                yield from ((other, text) for text in short_texts(other, random, sentences=3))

        return self.collate(texts(), tokens, random)

    def collate(
        self, texts: Iterable[tuple[Example, Segments]], tokens: float, random: Random | None
    ) -> Batch:
        """Collates texts until the batch has `tokens` tokens. Without `random`, nothing is masked."""
        buffer = _BatchBuffer()
        for example, segments in texts:
            text, labels = join_segments(segments)
            buffer.add(example, text, labels, self.tokenizer.windows(text))
            if buffer.tokens >= tokens:
                break
        text = "".join(buffer.texts)
        labels, indices = np.concatenate(buffer.labels), np.concatenate(buffer.indices)
        is_mention = labels[:, ROLE] >= Role.NAME
        mentions = labels[is_mention]
        about = [(item.page, item.subject, item.corpus is SYNTHETIC) for item in buffer.examples]
        pages, subjects, is_synthetic = np.repeat(about, list(map(len, buffer.labels)), axis=0)[is_mention].T

        draw = np.random.default_rng(random.getrandbits(64)).random if random else np.ones
        draws, name_dropout = draw(len(mentions)), NAME_DROPOUT * (pages >= 0)
        names, gold = span_names(text, *mentions.T[:2]), self._gold(mentions, is_synthetic > 0)
        words = np.concatenate(buffer.words, axis=1)
        is_true, is_known = buffer.span_targets(text, labels, words)
        weights = np.where(mentions[:, ENTITY] == subjects, SUBJECT_WEIGHT, 1) * (pages >= 0)
        masked_mentions = indices[draws < name_dropout + MASKED_SHARE, 1:]
        masked = [masked_mentions, words.T[draw(len(words.T)) < MASKED_WORD_SHARE]]
        return Batch(
            windows=self._masked(buffer.windows, *np.concatenate(masked).T),
            words=words,
            is_true=is_true,
            is_known=is_known,
            indices=indices,
            names=name_vectors(names) * (draws >= name_dropout)[:, None],
            gold=gold,
            alias_negatives=self._alias_negatives(names, gold[:, GOLD_ENTITY]),
            sources=np.column_stack([np.maximum(pages, 0), weights]),
        )

    def _masked(self, windows: list[Window], firsts: Ints, lasts: Ints) -> list[Ints]:
        tokens = np.concatenate([window.tokens for window in windows])
        _, masked = expand_ranges(firsts, lasts + 1)
        tokens[masked] += self.tokenizer.mask - tokens[masked] % SHAPE_STEP
        return split_rows(tokens, map(len, windows))

    def _gold(self, labels: Ints, is_synthetic: Bools) -> Ints:
        _, _, role, entity, kind = labels.T
        is_linked = (entity >= 0) & ~self.is_held_out[np.maximum(entity, 0)]
        has_article = np.select([entity == NIL, (entity >= 0) | (entity == ABSENT)], [0, 1], IGNORED)
        # A template's context says nothing about the entity in its slot, so it does not train linking.
        entities = np.where(is_linked & ~is_synthetic, entity, IGNORED)
        types = np.where(kind >= 0, kind, IGNORED)
        return np.column_stack([entities, types, np.where(role == Role.NAME, has_article, IGNORED)])

    def _alias_negatives(self, names: list[str], entities: Ints) -> Ints:
        segment_ids, entries = self.aliases.lookup(names)
        order = np.flatnonzero(entries["entity"] != NO_ENTITY)
        order = order[np.argsort(segment_ids[order], kind="stable")]
        ranks = rank_in_group(segment_ids[order])
        alias_negatives = np.repeat(entities[:, None], ALIAS_NEGATIVES, axis=1)
        order, ranks = order[ranks < ALIAS_NEGATIVES], ranks[ranks < ALIAS_NEGATIVES]
        alias_negatives[segment_ids[order], ranks] = entries["entity"][order]
        return alias_negatives


class _BatchBuffer:
    """Concatenates a batch's texts, since most are too short for numpy to be fast on them one by one."""

    def __init__(self) -> None:
        self.characters = self.tokens = 0
        self.examples: list[Example] = []
        self.texts: list[str] = []
        self.labels: list[Ints] = []
        self.windows: list[Window] = []
        self.words: list[Ints] = []
        self.indices: list[Ints] = []
        # For each window: where its text starts, and whether its corpus labels concepts.
        self._origins: list[tuple[int, bool]] = []

    def add(self, example: Example, text: str, labels: Ints, windows: list[Window]) -> None:
        mentions = labels[labels[:, ROLE] >= Role.NAME]
        for window in windows:
            inside = mentions[window.in_core(mentions[:, START])] if len(windows) > 1 else mentions
            self.indices.append(mention_indices(window, inside[:, START], inside[:, END]) + self.tokens)
            self.words.append(window.word_tokens() + self.tokens)
            self._origins.append((self.characters, example.corpus.is_wiki or example.corpus.has_concepts))
            self.tokens += len(window)
        self.windows += windows
        self.examples.append(example)
        self.texts.append(text)
        self.labels.append(labels + np.array([self.characters, self.characters, 0, 0, 0]))
        self.characters += len(text)

    def span_targets(self, text: str, labels: Ints, words: Ints) -> Bools:
        """Returns an array indexed by [target or mask, first word, further words, name or concept]."""
        segment_ids = np.repeat(np.arange(len(self.windows)), [part.shape[1] for part in self.words])
        origins, has_concepts = np.array(self._origins)[segment_ids].T
        starts, ends, follows_break = (
            np.concatenate([getattr(window, name) for window in self.windows])[tokens]
            for name, tokens in (("starts", words[0]), ("ends", words[1]), ("follows_break", words[0]))
        )
        is_possible = possible_spans(
            follows_break | (np.diff(segment_ids, prepend=0) > 0), CURRENT_SIZES.longest_span_words
        )
        ahead = np.minimum(np.arange(len(ends))[:, None] + np.arange(is_possible.shape[1]), len(ends) - 1)
        spans = (starts + origins)[:, None], (ends + origins)[ahead]
        names, concepts = (
            np.array(span_labels(text, labels, *spans, role)) & is_possible
            for role in (Role.NAME, Role.CONCEPT)
        )
        return np.stack([names, concepts & (has_concepts > 0)[:, None]], axis=-1)


def expected_tokens(examples: Sequence[Example], passes: Floats) -> float:
    return float(np.array([len(example.text) for example in examples]) @ passes) / CHARACTERS_PER_TOKEN
