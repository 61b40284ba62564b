"""Where a pin holds, with the packaged model: within longer names, and on ordinary words."""

from dataclasses import replace
from itertools import pairwise

import pytest

from deixis import Linker
from deixis.index.custom.corrections import Correction, Corrections
from deixis.index.entities import NO_ENTITY
from deixis.model.bundle.manifest import CASING, Bundle
from deixis.model.text.casing import Recaser

DETECTORS = ["bert", "hmm", "rules"]


@pytest.fixture(scope="module")
def pinning(linker):
    """Gives the model with these names, each pinned to one entity."""
    recaser = Recaser.open(Bundle.open(None).path(CASING))
    (row,) = linker._engine.store.entities.resolve(["Finland"]).tolist()

    def pinning(*names, inside=()):
        listed = [(Correction(name, "Finland", inside=tuple(inside)), row) for name in names]
        corrections = Corrections(listed, recaser.is_ordinary)
        return Linker(replace(linker._engine, corrections=corrections))

    return pinning


def pinned(linker, text, **options):
    mentions = linker.link(text, explain=True, **options).mentions
    assert all(one.end <= other.start for one, other in pairwise(mentions))
    return [mention.text for mention in mentions if mention.found_by == "correction"]


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("University of York", "University of York Law School"),
        ("York", "New York Times"),
        ("Obama", "Barack Obama"),
        ("Paris", "#ParisAttacks"),
        ("Go", "Google Go"),
        ("June", "in June"),
        ("C", "C#"),
    ],
)
def test_a_pin_holds_inside_its_phrase_whatever_is_detected(pinning, name, phrase, detector):
    text = f"🎉 She wrote of the {phrase.replace(' ', '  ')} &amp; more."
    linker = pinning(name, inside=[phrase.lower()])
    assert [" ".join(found.split()) for found in pinned(linker, text, detector=detector)] == [name]
    assert pinned(linker, text, detector=detector, spans=[(2, 5)]) == []


def test_a_pin_of_several_words_wins_inside_a_longer_name_that_has_no_entity(pinning):
    names = ["University of York", "Bank of Ghana", "Port of Bergen", "Red Cross", "New Zealand"]
    endings = ["Chess Society", "Staff Rowing Club", "Amateur Choir"]
    linker = pinning(*names)
    found = [
        pinned(linker, f"She joined the {name} {ending} last year.") == [name]
        for name in names
        for ending in endings
    ]
    assert sum(found) >= 0.8 * len(found)


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_pin_leaves_other_longer_names_whole(pinning, detector):
    linker = pinning("Jordan", "Silva", "York", "New York", "Maria Costa")
    texts = [
        "She met Michael Jordan there.",
        "The coach, Renata Silva, said so.",
        "He reads The New York Times daily.",
        "The coach, Ana Maria Costa, said so.",
        "It lies in New York City.",
    ]
    assert sum(bool(pinned(linker, text, detector=detector)) for text in texts) <= 1


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_pin_on_an_ordinary_word_leaves_its_ordinary_uses_alone(linker, pinning, detector):
    corrected = pinning("May", "June", "March", "Sunday", "Will", "Bill", "Gap", "Next", "Target")
    texts = [
        "The vote is in May.",
        "May I ask a question?",
        "It opens on 3 May 2019.",
        "They may leave in June.",
        "Prices fell last March.",
        "The shop shuts on Sunday.",
        "Will you come with us?",
        "We paid the bill.",
        "Gap years are popular.",
        "Next, stir the soup.",
        "Target the weak spots first.",
    ]
    wrong = [text for text in texts if pinned(corrected, text, detector=detector)]
    assert len(wrong) <= 0.2 * len(texts)
    # In these the model itself takes the word for a name. A detector that reads no context must also link it.
    for text in wrong:
        (mention,) = linker.link(text, detector=detector).mentions
        assert mention.entity or detector == "bert"


def test_a_pin_on_an_ordinary_word_holds_where_it_is_a_name(pinning):
    linker = pinning("May", "Will", "Bill", "Gap", "Next")
    texts = [
        "May said she would resign.",
        "Critics told May to resign.",
        "I gave Will the keys.",
        "We met Bill there.",
        "She works at Gap now.",
        "Shares in Next rose.",
    ]
    assert sum(len(pinned(linker, text)) == 1 for text in texts) >= len(texts) - 1
    assert pinned(linker, "The vote is in May.", spans=[(15, 18)]) == ["May"]


def test_a_pinned_name_is_not_the_concept_that_is_spelled_like_it(pinning):
    text = "The shell of the egg is thin, and the bill was passed by the senate."
    assert pinned(pinning("Shell", "Bill", "Egg"), text, concepts=True) == []


@pytest.mark.parametrize(
    ("written", "repaired"), [("Orwell, George", "George Orwell"), ("Henry the Eighth", "Henry VIII")]
)
def test_a_name_is_blocked_as_it_is_written_or_as_it_is_repaired(linker, written, repaired):
    text = f"Subject: {written}."
    assert [mention.entity.title for mention in linker.link(text).mentions] == [repaired]
    for name in (written, repaired):
        blocking = Linker(replace(linker._engine, corrections=Corrections([(Correction(name), NO_ENTITY)])))
        assert [(mention.text, mention.entity) for mention in blocking.link(text).mentions] == [
            (written, None)
        ]
