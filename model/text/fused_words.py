"""Parts a name from what is fused to it: a footnote mark, or the next block of a scraped page.

"Kenya12" loses its digits and "Formula1" keeps them, since only that is a name.
"""

from collections.abc import Iterator

import regex

from deixis.model.text.cleaning import Edit
from deixis.model.text.known_names import MIN_LINKS, MOST_WORDS, KnownNames

WORD_START = r"(?<![\w@#$/\\])"
# Superscript digits and letters.
RAISED = r"[¹²³⁰⁴-⁹ᵃᵇᶜᵈᵉᶠ]"
RAISED_MARK = rf"{RAISED}++(?:[˒,⁻]{RAISED}++)*+"
FOOTNOTE = regex.compile(
    rf"{WORD_START}(?P<word>(?:(?!{RAISED})[\p{{L}}\p{{M}}]){{2,41}}+)(?P<mark>(?P<raised>{RAISED_MARK})"
    r"|[1-9]\d{0,2}(?:[,–-]\d{1,3})*+(?![\w%]|[.-]\w)|\([1-9]\d?\))"
)
# A quick test for the marks above.
MAY_BE_MARK = regex.compile(rf"{RAISED}|(?<=[\p{{L}}\p{{M}}]\(?)[1-9]")
# A note's own number. An isotope, such as "¹⁴C", has fewer letters.
OPENING_MARK = regex.compile(rf"(?<!\S){RAISED_MARK}(?=\p{{Lu}}\p{{Ll}}{{2}})")
SEAM = regex.compile(r"(?=\p{Lu})(?:(?<=\p{Ll}{2})|(?<=\p{Lu}{2}|\d)(?=.\p{Ll}))")
WORD_BEFORE, WORD_AFTER = regex.compile(r"(?r)[\w@#$/\\]{1,60}+"), regex.compile(r"\w{1,60}+")


def footnotes(text: str, names: KnownNames) -> Iterator[Edit]:
    if not MAY_BE_MARK.search(text):
        return
    yield from ((*found.span(), "") for found in OPENING_MARK.finditer(text))
    for found in FOOTNOTE.finditer(text):
        word = found["word"]
        is_capitalised = word[0].isupper()
        if not (found["raised"] and is_capitalised):
            # After any word but a known name, the digits may be a product's or an exponent.
            is_known = is_capitalised and names.score(word) >= MIN_LINKS
            ends_name = len(word) > 2 and (is_known or names.ends_at(text, found.end("word")))
            if not ends_name or (not found["raised"] and names.is_full_name(found[0])):
                continue
        yield *found.span("mark"), ""


def seams(text: str, names: KnownNames) -> Iterator[Edit]:
    """Puts back the line break that a scraper dropped. The model may still read a name across it."""
    done = 0
    for seam in SEAM.finditer(text):
        place = seam.start()
        before, after = WORD_BEFORE.match(text, 0, place), WORD_AFTER.match(text, place)
        if place < done or not (before and after):
            continue
        word, start, done = before[0] + after[0], before.start(), after.end()
        parts = SEAM.split(word)
        if word.isalnum() and len(parts) <= MOST_WORDS and not names.score(word):
            words = _words(parts, names)
            if names.ends_at(text, start + len(words[0])) or _are_glued(words, names):
                for part in words[:-1]:
                    start += len(part)
                    yield start, start, "\n"


def _words(parts: list[str], names: KnownNames) -> list[str]:
    words: list[str] = []
    while parts:
        # The longest known name first, since "YouTube" has a seam too.
        sizes = range(len(parts) - 1 + bool(words), 1, -1)
        size = next((size for size in sizes if names.score("".join(parts[:size]))), 1)
        words, parts = [*words, "".join(parts[:size])], parts[size:]
    return words


def _are_glued(words: list[str], names: KnownNames) -> bool:
    """Otherwise they are more likely a coined name."""
    scores = list(map(names.score, words))
    are_words = all(
        score or word.isdigit() or names.is_word(word) for word, score in zip(words, scores, strict=True)
    )
    return are_words and (words[0].islower() or max(scores) >= MIN_LINKS)
