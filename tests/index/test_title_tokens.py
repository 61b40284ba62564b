import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.index.title_tokens import TitleFlag, title_tokens, word_hashes


def test_a_words_hash_is_the_one_that_bundles_store():
    assert word_hashes(["paris", "1999", "199"]).tolist() == [
        zlib.crc32(word) & ~1 | 2 | is_year for word, is_year in ((b"paris", 0), (b"1999", 1), (b"199", 0))
    ]


@pytest.mark.parametrize(
    ("title", "content", "bare_count", "length", "flags"),
    [
        ("The Bank of England", "bank england", 2, 4, 0),
        ("New York, New York (1977 film)", "new york 1977 film", 2, 4, 7),
        ("Émile's café (the café)", "emiles cafe", 2, 2, TitleFlag.QUALIFIED | TitleFlag.IS_PHRASE),
        ("B C D E F G H (1999)", "b c d e f g", 6, 7, TitleFlag.QUALIFIED),
        ("?", "", 1, 1, 0),
    ],
)
def test_content_words_are_distinct_and_the_qualifiers_come_last(title, content, bare_count, length, flags):
    (tokens,) = title_tokens([title])
    assert tokens["content"][tokens["content"] > 0].tolist() == word_hashes(content.split(" ")).tolist()
    assert (tokens["bare_count"], tokens["length"], tokens["shape"]) == (bare_count, length, flags)


@given(st.lists(st.lists(st.sampled_from(["Ab", "of", "c", " ", " ", ", ", " (", ")", "1999"])).map("".join)))
def test_a_names_tokens_do_not_depend_on_the_others(names):
    assert title_tokens(names).tobytes() == b"".join(title_tokens([name]).tobytes() for name in names)
