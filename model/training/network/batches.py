"""Draws lessons, rewrites them, and lays them out as one step's arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints, rank_in_group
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
IGNORED = -100
CHARACTERS_PER_PIECE = 4.3


@dataclass(frozen=True)
class Batch:
    windows: list[Ints]
    # Pieces are numbered through all the windows. As `SpanHead` takes them and answers:
    words: Ints
    is_true: Bools
    is_known: Bools
    # For each mention: as `EntityHead` takes them,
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
        """Up to so many pieces. Without `random`, no name is masked."""
        windows, words, truths, places, names, answers, sources = [], [], [], [], [], [], []
        offset, is_spelled = 0, []
        for lesson, stretches in texts:
            text, labels = written_out(stretches)
            cut = self.cutter.cut(text)
            truths.append(_span_truths(lesson, text, labels, cut))
            labels = labels[labels[:, 2] >= Role.NAME]
            for window in cut:
                own = labels[window.owns(labels[:, 0])]
                spots = mention_places(window, own[:, 0], own[:, 1])
                lots = np.array([random.random() if random else 1 for _ in spots])
                nameless = NAMELESS_SHARE * (lesson.page >= 0)
                windows.append(self._masked(window, spots[lots < nameless + MASKED_SHARE]))
                is_spelled.append(lots >= nameless)
                words.append(window.word_pieces() + offset)
                places.append(spots + offset)
                offset += len(window)
            names += span_names(text, labels[:, 0], labels[:, 1])
            answers.append(self._answers(lesson, labels))
            weights = np.where(labels[:, 3] == lesson.subject, OWN_PAGE_WEIGHT, 1) * (lesson.page >= 0)
            sources.append(np.column_stack([np.full(len(labels), max(lesson.page, 0)), weights]))
            if offset >= pieces:
                break
        is_true, is_known = np.concatenate(truths, axis=1)
        right = np.concatenate(answers)
        arrays = (
            np.concatenate(places),
            name_vectors(names) * np.concatenate(is_spelled)[:, None],
            right,
            self._rivals(names, right[:, 0]),
        )
        return Batch(
            windows, np.concatenate(words, axis=1), is_true, is_known, *arrays, np.concatenate(sources)
        )

    def _masked(self, window: Window, places: Ints) -> Ints:
        pieces = window.pieces.copy()
        for _, first, last in places.tolist():
            pieces[first : last + 1] += self.cutter.mask - pieces[first : last + 1] % SHAPE_STEP
        return pieces

    def _answers(self, lesson: Lesson, labels: Ints) -> Ints:
        _, _, role, entity, kind = labels.T
        is_linked = (entity >= 0) & ~self.is_held_out[np.maximum(entity, 0)]
        has_article = np.select([entity == NIL, (entity >= 0) | (entity == ABSENT)], [0, 1], IGNORED)
        # A scene's words do not fit its people as real text does.
        entities = np.where(is_linked & (lesson.genre is not SCENES), entity, IGNORED)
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


def _span_truths(lesson: Lesson, text: str, labels: Ints, windows: list[Window]) -> Bools:
    """[truth or whether it is known, word, further words, name or concept]."""
    starts, ends = (
        np.concatenate(side) for side in zip(*(window.word_ranges() for window in windows), strict=True)
    )
    ahead = np.minimum(np.arange(len(ends))[:, None] + np.arange(LONGEST_WORDS), len(ends) - 1)
    is_possible = np.concatenate(list(map(possible_spans, windows)))
    truths = np.zeros((2, *ahead.shape, 2), bool)
    roles = [Role.NAME, Role.CONCEPT] if lesson.genre.is_wiki or lesson.genre.has_concepts else [Role.NAME]
    for place, role in enumerate(roles):
        truths[..., place] = (
            np.array(span_truth(text, labels, starts[:, None], ends[ahead], role)) & is_possible
        )
    return truths


def expected_pieces(lessons: Sequence[Lesson], passes: Floats) -> float:
    return float(np.array([len(lesson.text) for lesson in lessons]) @ passes) / CHARACTERS_PER_PIECE
