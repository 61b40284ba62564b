"""Finds where a text defines an acronym or a ticker: "Acme Freight (AF)", "Acme (NYSE: ACM)"."""

from dataclasses import dataclass

import regex

from deixis.index.names import name_key

TICKER = r"(?P<ticker>(?i:ticker(?: symbol)?|symbol):? )"
HEREAFTER = r"(?:(?:here(?:in)?after|henceforth)(?: referred to as| called)?,? )?(?:the )?"
OPENING = regex.compile(
    rf"(?r)(?:\s*[(\[]\s*(?:{TICKER}|(?P<label>[\w ]{{2,16}}):\s*|{HEREAFTER})|,? {TICKER}|,? or )"
    r"[\"“$]?$"
)
CLOSING = regex.compile(r"[\"”]?\s*[)\],;.]")
LONGEST_OPENING, LONGEST_NAME = 40, 120
# An acronym may leave out a word this short, such as "of" or "for".
LONGEST_FUNCTION_WORD = 3


@dataclass(frozen=True)
class Definition:
    # Where the full name ends, if there is one.
    name_end: int
    # The words before it whose initials spell the acronym, or empty.
    spelled_out: str
    # Whether the text calls it a ticker.
    is_ticker: bool
    # Where the words before a colon end, if there are any. They may name an exchange, or be "Source".
    label_end: int | None
    is_in_brackets: bool


def definition_at(text: str, start: int, end: int) -> Definition | None:
    """What may define the acronym in this span."""
    opening = OPENING.search(text, max(0, start - LONGEST_OPENING), start)
    if not (opening and CLOSING.match(text, end)):
        return None
    before = text[max(0, opening.start() - LONGEST_NAME) : opening.start()]
    spelled_out = _spelled_out(name_key(text[start:end]), before)
    label_end = opening.end("label") if opening["label"] else None
    return Definition(
        opening.start(), spelled_out, bool(opening["ticker"]), label_end, " or " not in opening[0]
    )


def _spelled_out(acronym: str, before: str) -> str:
    letters = list(acronym)
    words: list[str] = []
    for word in reversed(before.replace("-", " ").split()) if letters else ():
        if name_key(word)[:1] == letters[-1]:
            letters.pop()
        elif not words or len(word) > LONGEST_FUNCTION_WORD or word.isupper():
            break
        words.insert(0, word)
        if not letters:
            return " ".join(words)
    return ""
