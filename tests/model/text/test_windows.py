from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_world import write_encoder

from deixis.index.word_forms import by_lower_case
from deixis.model.text.casing import Recaser, count_forms
from deixis.model.text.shapes import SHAPE_STEP, SHAPES, with_blends
from deixis.model.text.windows import WINDOW_TOKENS, WindowTokenizer

RECASER = Recaser(
    by_lower_case(
        count_forms([("So trains run in Portugal and in the USA, to a new town or New York. " * 5, 1)])
    )
)


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    return WindowTokenizer(write_encoder(tmp_path_factory.mktemp("encoder")) / "vocab.txt", lower_case=False)


def test_windows_cover_a_text_of_any_length_once(tokenizer):
    for words in range(950):
        text = "Balan " * words
        windows = tokenizer.windows(text)
        assert max(map(len, windows)) <= WINDOW_TOKENS + tokenizer.lead_tokens + 3
        assert (windows[0].core_start, windows[-1].core_end) == (0, len(text))
        assert all(one.core_end == other.core_start for one, other in pairwise(windows))
        starts = [window.word_ranges()[0] for window in windows]
        owned = [
            start
            for window, offsets in zip(windows, starts, strict=True)
            for start in offsets[window.in_core(offsets)]
        ]
        assert owned == list(range(0, len(text), 6))


def test_a_word_at_a_border_has_context_on_both_sides(tokenizer):
    for one, other in pairwise(tokenizer.windows("Balan " * 900)):
        assert (one.starts >= one.core_end).sum() >= 12
        assert (other.starts[1:-1] < other.core_start).sum() >= 12


@given(st.text())
def test_recasing_moves_no_offset(text):
    for variant in (text, text.upper(), text.lower()):
        assert len(RECASER.recase(variant)) == len(RECASER.with_capitals(variant)) == len(variant)


@pytest.mark.parametrize("change", [str.upper, str.lower, str])
def test_recasing_restores_ordinary_case(change):
    text = "Trains run in New York and in the USA."
    assert RECASER.recase(change(text)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("trains in portugal #GoByRail @Trains", "Trains in Portugal #GoByRail @Trains"),
        (
            "trains to new york https://example.org/Portugal/usa",
            "Trains to New York https://example.org/Portugal/usa",
        ),
        ("trains in the USA and portugal", "Trains in the USA and Portugal"),
        ("USA trains run to portugal", "USA trains run to portugal"),
        ("trains run to Lisbon. so do those to portugal", "trains run to Lisbon. so do those to portugal"),
    ],
)
def test_only_a_writer_who_skips_capitals_is_given_them(text, expected):
    assert RECASER.recase(text) == expected


@pytest.mark.parametrize(
    ("text", "usual"),
    [
        ("trains run to portugal", "Trains run to Portugal"),
        ("So the TRAINS run to portugal", "So the TRAINS run to Portugal"),
        ("trains run to Lisbon. so do those to portugal", "trains run to Lisbon. so do those to portugal"),
    ],
)
def test_a_word_without_its_capital_is_read_halfway_between_both_spellings(tmp_path, text, usual):
    tokenizer = WindowTokenizer(write_encoder(tmp_path) / "vocab.txt", lower_case=True)
    embeddings = np.random.default_rng(0).standard_normal((SHAPES, 4))
    (read,), (written,), (meant,) = (tokenizer.windows(text, RECASER), *map(tokenizer.windows, (text, usual)))
    assert (read.tokens % SHAPE_STEP == written.tokens % SHAPE_STEP).all()
    halfway = (embeddings[written.tokens // SHAPE_STEP] + embeddings[meant.tokens // SHAPE_STEP]) / 2
    assert with_blends(embeddings)[read.tokens // SHAPE_STEP] == pytest.approx(halfway)


def test_a_later_window_opens_with_the_start_of_its_document_but_reads_no_word_there(tokenizer):
    first, second = tokenizer.windows("Novik flooded. " + "Balan " * 300)
    lead = slice(0, 1 + tokenizer.lead_tokens)
    assert (second.tokens[lead] == first.tokens[lead]).all()
    assert second.word_tokens().min() > tokenizer.lead_tokens


def test_no_word_is_read_inside_a_mail_address(tokenizer):
    text = "Ask Balan.Novik@example.org or @Kedor"
    (window,) = tokenizer.windows(text)
    assert [text[start:end] for start, end in zip(*window.word_ranges(), strict=True)] == [
        "Ask",
        "or",
        "@",
        "Kedor",
    ]
