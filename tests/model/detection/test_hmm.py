from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving import refusal, serving
from tiny_world import SENTENCE

from deixis import InputError
from deixis._formats.muc import read_markup
from deixis.model.detection.classical.hmm import Hmm, Trellis, viterbi
from deixis.model.detection.classical.hmm_estimates import Level, weight
from deixis.model.detection.classical.hmm_events import count_events, word_feature
from deixis.model.runtime.steps import finish
from deixis.model.text.casing import Recaser

DRUGS = ["aspirin", "codeine", "insulin", "morphine"]
NAMES = ["Ada", "Ben", "Cy", "Di", "Eve", "Flo"]
MARKUP = "\n\n".join(
    f'Dr. <ENAMEX TYPE="PERSON">{name}{number}x</ENAMEX> gave <ENAMEX TYPE="DRUG">{drug}</ENAMEX> '
    f'on <TIMEX TYPE="DATE">May {1 + number}</TIMEX> to them .'
    for number, (name, drug) in enumerate(product(NAMES, DRUGS))
)


@pytest.fixture(scope="module")
def hmm():
    return Hmm(count_events(read_markup(MARKUP, "")), Recaser({}))


@pytest.mark.parametrize("emoji", ["🎉", "❤️", "👍🏽", "👩‍🔬", "🇫🇷", "★", "🏴\U000e0067\U000e007f"])
@pytest.mark.parametrize("form", ["{}Ada0x", "Ada0x{}", "{} Ada0x", "Ada0x {}"])
def test_an_emoji_is_no_part_of_a_name(hmm, emoji, form):
    text = f"Dr. {form.format(emoji)} gave aspirin to them ."
    names = [text[name.start : name.end] for name in finish(hmm.find(text))]
    assert names == ["Ada0x", "aspirin"]


def test_an_emoji_parts_two_names(hmm):
    text = "Dr. Ada0x gave aspirin on May 🎉 3 to them ."
    assert [text[name.start : name.end] for name in finish(hmm.find(text))] == [
        "Ada0x",
        "aspirin",
        "May",
        "3",
    ]


def test_each_kind_of_word_has_a_feature_of_its_own():
    words = ["90", "1990", "A8956-67", "09-96", "11/9/89", "23,000.00", "1.00", "456789", "BBN", "M."]
    assert [word_feature(word, False) for word in words] == list(range(10))
    assert [
        word_feature(*pair) for pair in [("The", True), ("Sally", False), ("can", False), (",", False)]
    ] == [10, 11, 12, 13]


def test_the_back_off_weight_is_the_published_one():
    assert weight(Level(np.array(0), np.array(4), np.array(2)), 0) == pytest.approx(2 / 3)
    assert weight(Level(np.array(0), np.array(40), np.array(8)), 4) == pytest.approx(
        (1 - 4 / 40) / (1 + 8 / 40)
    )
    assert weight(Level(np.array(0), np.array(0), np.array(0)), 0) == 0


def test_the_three_distributions_add_up_to_one(hmm):
    estimates = hmm._known
    pairs = np.arange(estimates._pair_count)
    assert np.allclose(estimates.next_class(pairs).sum(axis=2), 1)
    assert np.allclose(estimates.first_word(pairs).sum(axis=0), 1)
    for last in estimates._contexts.keys[:5]:
        assert np.allclose(estimates.later_word(np.full_like(pairs, last), pairs).sum(axis=0), 1)


@given(st.integers(0, 999), st.integers(1, 4))
def test_viterbi_finds_what_brute_force_finds(seed, length):
    random = np.random.default_rng(seed)
    trellis = Trellis(random.normal(size=(length, 3, 3)), random.normal(size=(length, 3)))

    def score(path):
        lasts = [0, *(state for state, _ in path)]
        return sum(
            trellis.opening[i, last, state]
            if opens
            else trellis.continuing[i, state]
            if last == state
            else -np.inf
            for i, (last, (state, opens)) in enumerate(zip(lasts, path, strict=False))
        )

    best = max(product(product(range(3), [False, True]), repeat=length), key=score)
    assert tuple(zip(*viterbi(trellis), strict=True)) == best


def test_an_unknown_word_is_classed_by_its_neighbours(hmm):
    text = "Dr. Zed7x gave codeine on May 3 to them ."
    names = [(text[name.start : name.end], name.type) for name in finish(hmm.find(text))]
    assert names == [("Zed7x", "PERSON"), ("codeine", "DRUG"), ("May 3", "DATE")]


@pytest.mark.parametrize("detector", ["hmm", "rules"])
@given(
    text=st.lists(
        st.sampled_from([SENTENCE, "Balan", "MR.", "\n", " ", "ß", "İ", "."]) | st.text(max_size=4)
    ).map("".join)
)
def test_offsets_hold_on_any_text(tiny_linker, detector, text):
    mentions = tiny_linker.link(text, detector=detector, expressions=True).mentions
    assert all(mention.text and text[mention.start : mention.end] == mention.text for mention in mentions)


def test_a_users_classes_are_learned_and_served(deixis, tiny, load_tiny, tmp_path):
    (tmp_path / "notes.sgml").write_text(MARKUP)
    out = tmp_path / "layer"
    assert "DATE, DRUG, PERSON" in deixis(
        "train", "--detector", "hmm", tmp_path / "notes.sgml", "--out", out, "--model", tiny / "bundle"
    )
    mentions = load_tiny(out, detector="hmm").link("Dr. Zed7x gave insulin on May 9 to them .").mentions
    assert [(m.text, m.type, m.value) for m in mentions][1:] == [
        ("insulin", "DRUG", None),
        ("May 9", "DATE", "XXXX-05-09"),
    ]


@pytest.mark.parametrize("detector", ["hmm", "rules"])
def test_a_classical_server_loads_no_encoder_and_downloads_nothing(
    load_tiny, tmp_path, monkeypatch, detector
):
    monkeypatch.setattr("deixis.model.bundle.base_encoder.BaseEncoder.fetch", None)
    with serving(load_tiny(detector=detector, encoder=None, cache_dir=tmp_path)) as client:
        info = client.get("/info").json()
        assert (info["runtime"], info["index"], info["detectors"][0]) == (None, None, detector)
        (mention,) = client.post("/link", json={"text": SENTENCE, "threshold": 0}).json()["mentions"]
        assert mention["entity"]["title"].startswith("Balan")
        for option in ({"detector": "bert"}, {"retrieval": "dense"}):
            assert refusal(client.post("/link", json={"text": SENTENCE, **option}))[0] == 422
    parts = {path.name.split("-")[0] for path in tmp_path.iterdir() if path.is_dir()}
    assert parts == {"tables", "titles", "foreign", "vectors"}


def test_given_spans_and_candidates_work_without_bert(tiny_linker):
    result = tiny_linker.link(
        SENTENCE, spans=[(14, 19), (0, 4)], candidates={"Balan": ["Q1"]}, detector="hmm", threshold=0
    )
    assert [(m.text, m.entity and m.entity.page_id) for m in result.mentions] == [
        ("Balan", 1),
        ("Then", None),
    ]
    with pytest.raises(InputError, match="detector"):
        tiny_linker.link(SENTENCE, detector="crf")
