import re
from random import Random

import numpy as np
import pytest

from deixis.index.names import name_words
from deixis.model.training.genres import BY_NAME
from deixis.model.training.lessons.lesson import NIL, Lesson, Role, Stretch, span_truth, written_out
from deixis.model.training.lessons.paragraphs import by_paragraph
from deixis.model.training.lessons.rewriting import roughened, short_texts
from deixis.model.training.lessons.scenes import FRAMES, SLOT, WORDS, Cast, make_scenes

NAMES = {1: "Pietra Damsen", 2: "Avonford", 3: "Ohio"}
SENTENCE = [
    Stretch("Then "),
    Stretch(NAMES[1], Role.NAME, 1, 0),
    Stretch(" and "),
    Stretch(NAMES[2], Role.NAME, 2, 2),
    Stretch(", "),
    Stretch(NAMES[3], Role.NAME, 3, 2),
    Stretch(", sold a "),
    Stretch("boat", Role.CONCEPT, 4),
    Stretch(" to Old Tom. "),
]


def lesson(genre, repeats=1):
    return Lesson(BY_NAME[genre], "pretrain", 0, *written_out(SENTENCE * repeats))


def test_however_a_text_is_rewritten_each_label_stays_on_its_name():
    random, spellings = Random(0), set()
    for _ in range(600):
        whole = lesson("wikipedia", 8)
        copies = [roughened(whole, random), *short_texts(whole, random, sentences=2)]
        for text, labels in map(written_out, copies):
            for start, end, _, entity, _ in labels[labels[:, 2] == Role.NAME].tolist():
                letters = set("".join(name_words(text[start:end])))
                assert letters and letters <= set(NAMES[entity].lower())
                assert text[start:end] == text[start:end].strip()
                spellings.add(text[start:end])
    assert spellings >= {"Damsen", "Damsen, Pietra", "pietra damsen", "PietraDamsen", "Pietra\nDamsen", "OH"}


def test_an_unlabelled_name_is_no_negative_where_not_every_name_is_labelled():
    def truths(genre):
        text, labels = written_out(lesson(genre).stretches())
        phrases = ("Pietra Damsen", "Then Pietra Damsen", "Old Tom", "sold")
        spans = np.array([re.search(phrase, text).span() for phrase in phrases])
        is_name, is_known = span_truth(text, labels, *spans.T, Role.NAME)
        return [bool(name) if known else None for name, known in zip(is_name, is_known, strict=True)]

    assert truths("aida") == [True, False, False, False]
    assert truths("wikipedia") == [True, False, None, False]
    assert truths("webquestions") == [True, False, None, None]


def test_every_frame_can_be_filled_and_private_people_have_no_article():
    slots = {
        slot.split(".")[0].rstrip("23456")
        for frame, _ in FRAMES
        for slot in SLOT.findall(frame)
        if "|" not in slot
    }
    kinds = {"Person", "spelled_out", *WORDS["calling"], *(slot for slot in slots if slot[0].isupper())}
    scenes = list(make_scenes(Cast({kind: [Stretch("Ann Vik", Role.NAME, 7, 0)] for kind in kinds}), 3000, 0))
    assert len(scenes) == 3000
    assert not any("{" in scene.text for scene in scenes)
    assert set(np.concatenate([scene.labels[:, 3] for scene in scenes]).tolist()) == {7, NIL}


def test_paragraphs_keep_their_labels_and_are_read_by_how_densely_they_link():
    sparse = [Stretch("Little happened for a very long time, " * 5), *SENTENCE]
    stretches = [*SENTENCE, Stretch("\nNo link is here.\n"), *sparse]
    lessons = [Lesson(BY_NAME["wikipedia"], "pretrain", 0, *written_out(stretches)), lesson("news")]
    (article, news, *paragraphs), passes = by_paragraph(lessons, np.array([0.5, 2]))

    assert [item.text for item in paragraphs] == [written_out(part)[0] for part in (SENTENCE, sparse)]
    for item in paragraphs:
        assert [item.text[start:end] for start, end in item.labels[:, :2]] == [*NAMES.values(), "boat"]
    lengths = [len(item.text) for item in (article, news, *paragraphs)]
    assert passes @ lengths == pytest.approx(0.5 * len(article.text) + 2 * len(news.text))
    assert passes[1] == 2
    # The dense one is held to twice the mean density of the two.
    assert passes[2] / passes[3] == pytest.approx(4 * lengths[3] / sum(lengths[2:]))
