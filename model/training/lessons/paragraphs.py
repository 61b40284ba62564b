"""Reads articles mostly by paragraph, and a paragraph the more often the more it teaches for its length."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from deixis._shared.arrays import Floats
from deixis.model.training.lessons.lesson import Lesson, Role

# Whole articles teach the windows after the first, and text with few names.
WHOLE_SHARE = 0.3
# What a link teaches, beside one on a name. An article's subject recurs in most of its paragraphs.
OTHER_LINK_WORTH = 0.3
# The densest paragraphs are lists, so none is read more than this many times as often as the mean.
MOST_OFTEN = 2


def by_paragraph(lessons: Sequence[Lesson], passes: Floats) -> tuple[list[Lesson], Floats]:
    """The lessons and their articles' paragraphs, and passes that add up to as much text as before."""
    is_article = np.array([(item.genre.name, item.part) == ("wikipedia", "pretrain") for item in lessons])
    articles = [lesson for lesson, chosen in zip(lessons, is_article, strict=True) if chosen]
    paragraphs = [paragraph for article in articles for paragraph in _linked_paragraphs(article)]
    if not paragraphs:
        return list(lessons), passes
    lengths, worths = np.array([(len(item.text), _worth(item)) for item in paragraphs]).T
    densities = np.minimum(worths / lengths, MOST_OFTEN * worths.sum() / lengths.sum())
    characters = (1 - WHOLE_SHARE) * passes[is_article] @ [len(article.text) for article in articles]
    shares = [passes * np.where(is_article, WHOLE_SHARE, 1), densities * characters / (densities @ lengths)]
    return [*lessons, *paragraphs], np.concatenate(shares)


def _linked_paragraphs(article: Lesson) -> Iterator[Lesson]:
    start, labels = 0, article.labels
    for text in article.text.split("\n"):
        own = labels[(labels[:, 0] >= start) & (labels[:, 1] <= start + len(text))]
        if (own[:, 3] >= 0).any():
            own[:, :2] -= start
            yield replace(article, text=text, labels=own)
        start += len(text) + 1


def _worth(paragraph: Lesson) -> float:
    roles = {entity: role for _, _, role, entity, _ in paragraph.labels.tolist() if entity >= 0}
    return sum(
        1 if role == Role.NAME and entity != paragraph.subject else OTHER_LINK_WORTH
        for entity, role in roles.items()
    )
