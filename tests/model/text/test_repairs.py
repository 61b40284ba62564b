"""The repairs of damaged text, with the packaged model's aliases."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.model.text.windows import NO_SPANS


@pytest.fixture(scope="module")
def clean(linker):
    return lambda text: linker._engine.components().clean(text, NO_SPANS, NO_SPANS)


@pytest.mark.parametrize(
    ("damaged", "repaired"),
    [
        ("Farms in Uganda7 and Peru21,22 grew.", "Farms in Uganda and Peru grew."),
        ("by Cate Blanchett9 in KÃ–LN", "by Cate Blanchett in KÖLN"),
        ("says UNICEF14, and Oxfam³", "says UNICEF, and Oxfam"),
        ("as Kant², and Hume³˒⁴ say", "as Kant, and Hume say"),
        ("⁶Ghanaᵃ, Nepal(2) and Crohn's disease14", "Ghana, Nepal and Crohn's disease"),
        ("by Zadie SmithOn sale now", "by Zadie Smith\nOn sale now"),
        ("Orwell, George. Essays; Gogh, Vincent van, 12", "George Orwell. Essays; Vincent van Gogh, 12"),
        ("Lewis, C. S. The Four Loves\nDowney, Robert, Jr.", "C. S. Lewis The Four Loves\nRobert Downey Jr."),
        ("ErdoÄŸan met BjÃ¶rk in SÃ£o Paulo â€” twice", "Erdoğan met Björk in São Paulo — twice"),
        ("MedellÃ\xadn and CancÃƒÂºn", "Medellín and Cancún"),
        ("Top storiesBarack Obama", "Top stories\nBarack Obama"),
        ("Watch on YouTubeShare", "Watch on YouTube\nShare"),
        ("Henry the Eighth, Pius the twelfth and Ramesses the 2nd.", "Henry VIII, Pius XII and Ramesses II."),
        ("Iran (Islamic Republic of)\t4", "Islamic Republic of Iran\t4"),
        ("Congo, Dem. Rep.; MOLDOVA, REPUBLIC OF", "Democratic Republic of Congo; Republic of Moldova"),
    ],
)
def test_damage_is_repaired(clean, damaged, repaired):
    assert clean(damaged).text == repaired


@pytest.mark.parametrize(
    "text",
    [
        "Apollo11, Windows10, BRCA1, PS5 and Paris2024 keep their digits, as do @Maria92 and Python3.12.",
        "LinkedIn, DiCaprio, iPhone, ZorvexQuill and #PrayForParis stay whole.",
        "NÃO, Åland and Ärzte are no mojibake.",
        "We gave John the first prize on March the Fourteenth.",
        "Seoul, Republic of Korea. Dallas, United States. Sydney, South of the harbour.",
        "Canada, Mexico, United States. In Africa, north and south. In Texas, State officials met.",
        "In Texas, Rep. Ana Ruiz spoke. In Ohio, Rep. J. Hale did not.",
        "Skiing in “UMEÅ” and LULEÅ—the north.",
        "Auth0 and Trading212 have no footnotes.",
        "The genes Notch1, Sox2 and Oct4 have none, and neither have Cas12 and Room7.",
        "He handed John the 12th copy, and Charles the fifth prize.",
        "It has 40 km², ¹⁴C and x^2, and an mp3.",
        "We flew to London, Jack. London, Jack said, is far. Jordan, Michael Palin wrote, is hot.",
        "Present: James, Henry, Ana and Li. Hamilton, Victoria. Paris, Texas.",
        "Tesla, Nikola, and Rivian fell. Hotel: Hilton, Paris. Roberts, C. J., dissented. Morgan, Stanley.",
        "See you there.\nBest, George\nSent from my phone",
        "See https://example.org/Kenya12/newsToday.",
    ],
)
def test_whole_text_is_left_alone(clean, text):
    assert clean(text).text == text


def test_a_users_own_name_keeps_its_digits(linker):
    own = {"id": "p-1", "name": "Atlas7"}
    (mention,) = linker.link("We ship Atlas7 next week.", candidates=[own]).mentions
    assert (mention.text, mention.entity.id) == ("Atlas7", "p-1")


def test_a_reordered_name_is_one_mention_with_the_callers_spelling(linker):
    found = linker.link("Exports of Tanzania, United Republic of, rose.").mentions
    assert [(item.text, item.entity.title) for item in found] == [
        ("Tanzania, United Republic of", "Tanzania")
    ]


@pytest.mark.parametrize(
    ("given", "repaired"),
    [([(0, 12), (20, 27)], "Jane Austen; & Kenya"), ([(0, 6), (8, 12)], "Austen, Jane; & Kenya")],
)
def test_no_repair_runs_over_the_border_of_a_callers_span(linker, given, repaired):
    clean = linker._engine.components().clean
    assert clean("Austen, Jane; &amp; Kenya12", NO_SPANS, np.array(given)).text == repaired


PARTS = ["Kenya", "12", "²", "Ã©", "Ãƒ", "Â©", "news", "Berlin", " ", "&amp;", "-\n", " the Tenth", "Louis"]


@given(
    st.lists(st.sampled_from([*PARTS, "Austen", ", Jane", "Korea", ", Rep.", "\xad", "😀"]), max_size=12).map(
        "".join
    )
)
def test_every_character_maps_back_in_order(clean, text):
    cleaned = clean(text)
    places = [cleaned.original(i, i + 1) for i in range(len(cleaned.text))]
    assert all(0 <= start <= end <= len(text) for start, end in places)
    assert all(one == other or one[1] <= other[0] for one, other in pairwise(places))
    for i, (start, end) in enumerate(places):
        if end - start == 1 and places.count((start, end)) == 1:
            assert text[start] == cleaned.text[i]
    spans = np.array([(i, i + 1) for i in range(len(text))], np.int64).reshape(-1, 2)
    assert all(0 <= start < end <= len(cleaned.text) for start, end in cleaned.spans_within(spans))
