"""Draws lessons, rewrites them, and lays them out as one step's arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints, expand_ranges, rank_in_group, split_rows
from deixis.index.entities import NO_ENTITY
from deixis.index.names import name_vectors
from deixis.index.store import Aliases
from deixis.model.detection.mentions import span_names
from deixis.model.detection.span_head import LONGEST_WORDS, possible_spans
from deixis.model.heads import mention_places
from deixis.model.text.shapes import SHAPE_STEP
from deixis.model.text.windows import Window, WindowCutter
from deixis.model.training.catalogue.counting import OWN_PAGE_WEIGHT
from deixis.model.training.genres import SCENES
from deixis.model.training.lessons.lesson import ABSENT, NIL, Lesson, Role, span_truth, written_out
from deixis.model.training.lessons.rewriting import Text, roughened, short_texts

RIVALS = 10
# A masked name must be found and linked from its context and its spelling's vector alone.
MASKED_SHARE = 0.05
# Spelling alone settles most names, and they teach nothing of contexts. So many of Wikipedia's lose it too.
NAMELESS_SHARE = 0.2
# Of all words, so that a text that is read many times is not learned by heart.
MASKED_WORD_SHARE = 0.04
IGNORED = -100
CHARACTERS_PER_PIECE = 4.3


@dataclass(frozen=True)
class Batch:
    windows: list[Ints]
    # Pieces are numbered through all the windows. As `span_logits` takes them and answers:
    words: Ints
    is_true: Bools
    is_known: Bools
    # For each mention: as `project` takes them,
    places: Ints
    names: Floats
    # its entity, type and whether it has an article, each of which may be IGNORED,
    answers: Ints
    # the likeliest entities of its name, with its own in the gaps,
    rivals: Ints
    # and its page in the link graph, with the weight of its link there.
    sources: Ints


@dataclass(frozen=True)
class BatchMaker:
    cutter: WindowCutter
    aliases: Aliases
    is_held_out: Bools

    def drawn(self, lessons: Sequence[Lesson], passes: Floats, pieces: int, seed: Sequence[int]) -> Batch:
        """`passes` are the running sums of how often each lesson is to be read."""
        random = Random(str(seed))

        def draw() -> Lesson:
            return lessons[int(np.searchsorted(passes, random.random() * passes[-1], side="right"))]

        def texts() -> Iterator[tuple[Lesson, Text]]:
            while True:
                # The sentences are another lesson's, so that a step has more that is new.
                whole, other = draw(), draw()
                yield whole, roughened(whole, random)
                yield from ((other, text) for text in short_texts(other, random, sentences=3))

        return self.laid_out(texts(), pieces, random)

    def laid_out(self, texts: Iterable[tuple[Lesson, Text]], pieces: float, random: Random | None) -> Batch:
        """Up to so many pieces. Without `random`, nothing is masked."""
        page = _Page()
        for lesson, stretches in texts:
            text, labels = written_out(stretches)
            page.add(lesson, text, labels, self.cutter.cut(text))
            if page.pieces >= pieces:
                break
        text, labels, places = "".join(page.texts), np.concatenate(page.labels), np.concatenate(page.places)
        is_mention = labels[:, 2] >= Role.NAME
        mentions = labels[is_mention]
        about = [(item.page, item.subject, item.genre is SCENES) for item in page.lessons]
        pages, subjects, is_scene = np.repeat(about, list(map(len, page.labels)), axis=0)[is_mention].T

        draw = np.random.default_rng(random.getrandbits(64)).random if random else np.ones
        lots, nameless = draw(len(mentions)), NAMELESS_SHARE * (pages >= 0)
        names, answers = span_names(text, *mentions.T[:2]), self._answers(mentions, is_scene > 0)
        words = np.concatenate(page.words, axis=1)
        is_true, is_known = page.span_truths(text, labels, words)
        weights = np.where(mentions[:, 3] == subjects, OWN_PAGE_WEIGHT, 1) * (pages >= 0)
        masked = [places[lots < nameless + MASKED_SHARE, 1:], words.T[draw(len(words.T)) < MASKED_WORD_SHARE]]
        return Batch(
            windows=self._masked(page.windows, *np.concatenate(masked).T),
            words=words,
            is_true=is_true,
            is_known=is_known,
            places=places,
            names=name_vectors(names) * (lots >= nameless)[:, None],
            answers=answers,
            rivals=self._rivals(names, answers[:, 0]),
            sources=np.column_stack([np.maximum(pages, 0), weights]),
        )

    def _masked(self, windows: list[Window], firsts: Ints, lasts: Ints) -> list[Ints]:
        pieces = np.concatenate([window.pieces for window in windows])
        _, masked = expand_ranges(firsts, lasts + 1)
        pieces[masked] += self.cutter.mask - pieces[masked] % SHAPE_STEP
        return split_rows(pieces, map(len, windows))

    def _answers(self, labels: Ints, is_scene: Bools) -> Ints:
        _, _, role, entity, kind = labels.T
        is_linked = (entity >= 0) & ~self.is_held_out[np.maximum(entity, 0)]
        has_article = np.select([entity == NIL, (entity >= 0) | (entity == ABSENT)], [0, 1], IGNORED)
        # A scene's words do not fit its people as real text does.
        entities = np.where(is_linked & ~is_scene, entity, IGNORED)
        types = np.where(kind >= 0, kind, IGNORED)
        return np.column_stack([entities, types, np.where(role == Role.NAME, has_article, IGNORED)])

    def _rivals(self, names: list[str], entities: Ints) -> Ints:
        owners, entries = self.aliases.lookup(names)
        order = np.flatnonzero(entries["entity"] != NO_ENTITY)
        order = order[np.argsort(owners[order], kind="stable")]
        ranks = rank_in_group(owners[order])
        rivals = np.repeat(entities[:, None], RIVALS, axis=1)
        rivals[owners[order[ranks < RIVALS]], ranks[ranks < RIVALS]] = entries["entity"][
            order[ranks < RIVALS]
        ]
        return rivals


class _Page:
    """A step's texts end to end, since most are too short to repay numpy's calls one by one."""

    def __init__(self) -> None:
        self.characters = self.pieces = 0
        self.lessons: list[Lesson] = []
        self.texts: list[str] = []
        self.labels: list[Ints] = []
        self.windows: list[Window] = []
        self.words: list[Ints] = []
        self.places: list[Ints] = []
        # For each window: where its text starts, and whether its corpus labels concepts.
        self._origins: list[tuple[int, bool]] = []

    def add(self, lesson: Lesson, text: str, labels: Ints, windows: list[Window]) -> None:
        mentions = labels[labels[:, 2] >= Role.NAME]
        for window in windows:
            own = mentions[window.owns(mentions[:, 0])] if len(windows) > 1 else mentions
            self.places.append(mention_places(window, own[:, 0], own[:, 1]) + self.pieces)
            self.words.append(window.word_pieces() + self.pieces)
            self._origins.append((self.characters, lesson.genre.is_wiki or lesson.genre.has_concepts))
            self.pieces += len(window)
        self.windows += windows
        self.lessons.append(lesson)
        self.texts.append(text)
        self.labels.append(labels + np.array([self.characters, self.characters, 0, 0, 0]))
        self.characters += len(text)

    def span_truths(self, text: str, labels: Ints, words: Ints) -> Bools:
        """[truth or whether it is known, word, further words, name or concept]."""
        owners = np.repeat(np.arange(len(self.windows)), [part.shape[1] for part in self.words])
        origins, has_concepts = np.array(self._origins)[owners].T
        starts, ends, follows_break = (
            np.concatenate([getattr(window, name) for window in self.windows])[pieces]
            for name, pieces in (("starts", words[0]), ("ends", words[1]), ("follows_break", words[0]))
        )
        is_possible = possible_spans(follows_break | (np.diff(owners, prepend=0) > 0))
        ahead = np.minimum(np.arange(len(ends))[:, None] + np.arange(LONGEST_WORDS), len(ends) - 1)
        spans = (starts + origins)[:, None], (ends + origins)[ahead]
        names, concepts = (
            np.array(span_truth(text, labels, *spans, role)) & is_possible
            for role in (Role.NAME, Role.CONCEPT)
        )
        return np.stack([names, concepts & (has_concepts > 0)[:, None]], axis=-1)


def expected_pieces(lessons: Sequence[Lesson], passes: Floats) -> float:
    return float(np.array([len(lesson.text) for lesson in lessons]) @ passes) / CHARACTERS_PER_PIECE
