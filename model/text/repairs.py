"""Repairs damaged names: mojibake, footnote marks, glued words, and unusual forms of known names.

The alias table decides. "Kenya12" loses its digits and "Formula1" keeps them, since only that is a name.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import regex
from text_to_num import alpha2digit

from deixis._shared.arrays import Ints, overlaps
from deixis.index.aliases import LONGEST_ALIAS, Aliases, AliasSource, alias_score
from deixis.index.entities import NO_ENTITY
from deixis.index.names import roman_numeral
from deixis.model.text.addresses import without_addresses
from deixis.model.text.cleaning import CleanText, Edit, without_markup

# Windows-1252's characters for the bytes from 0x80 on. It passes the five that it lacks through.
AS_BYTES = {ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)): byte for byte in range(0x80, 0x100)}
CONTINUATION = "[\x80-\xbf" + "".join(chr(code) for code in AS_BYTES if code > 0xFF) + "]"
# A word in capitals may end in one of those letters, as "UMEÅ" does, with punctuation after it.
CAPITALS_END = r"(?<=\p{Lu})[ÄÅÈ][\p{P}\s®™](?!\p{Lu}{2})"
# The UTF-8 of a Latin letter or of punctuation, read as Windows-1252 or Latin-1.
MOJIBAKE = regex.compile(rf"(?:(?!{CAPITALS_END})[ÂÃÄÅÈ]|â[€\x80„\x84]|á[º»]){CONTINUATION}")
WORD_START = r"(?<![\w@#$/\\])"
FOOTNOTE = regex.compile(
    rf"{WORD_START}(?P<word>\p{{Lu}}[\p{{L}}\p{{M}}]{{1,40}}+)"
    r"(?P<mark>(?P<raised>[¹²³⁰⁴-⁹][¹²³⁰⁴-⁹˒,⁻]*+(?<!,))|[1-9]\d{0,2}(?:[,–-]\d{1,3})*+(?![\w%]|[.-]\w))"
)
SEAM = regex.compile(r"(?=\p{Lu})(?:(?<=\p{Ll}{2})|(?<=\p{Lu}{2}|\d)(?=.\p{Ll}))")
WORD_BEFORE, WORD_AFTER = regex.compile(r"(?r)[\w@#$/\\]{1,60}+"), regex.compile(r"\w{1,60}+")
MOST_WORDS = 6
# How often a name must be linked for a doubtful repair to be made for its sake.
MIN_LINKS = 20
REGNAL = regex.compile(
    r" [Tt]he (?<=\b(?P<name>\p{Lu}\p{Ll}{2,20}) [Tt]he )"
    r"(?P<ordinal>(?:[Tt]wenty[- ])?(?i:first|second|third|[a-z]{3,9}th|\d\d?(?:st|nd|rd|th)))\b(?! \p{Lu})"
)
# "Gave John the fifth prize": an ordinal with no capital is an adjective if a noun may follow.
NOUN = regex.compile(r" (?!(?:\w{1,3}|\w+ed)\b)")
# The words of states' official names, and how statistics abbreviate them.
FULL_STATE_WORDS = """Arab Bolivarian Democratic Federal Federated Islamic Kingdom North People's
Plurinational Republic South State States United"""
STATE_WORDS = {word.lower(): word for word in FULL_STATE_WORDS.split()}
STATE_WORDS |= {"dem": "Democratic", "fed": "Federated", "rep": "Republic", "sts": "States"}
STATE_FORM = r"(?:the )?(?P<word>\L<words>)\b\.?+(?: (?P<word>\L<words>)\b\.?+){0,3}+(?P<of> of(?: the)?\b)?+"
INVERTED_STATE = regex.compile(
    rf"(?:, (?i:{STATE_FORM})(?! \p{{Lu}}[\p{{L}}.])| \((?i:{STATE_FORM})\))", words=list(STATE_WORDS)
)
LOWER_CASE_WORD = regex.compile(r" \p{Ll}")
NAME_SOURCES = AliasSource.TITLE | AliasSource.BARE_TITLE | AliasSource.REDIRECT


@dataclass(frozen=True)
class Repairs:
    aliases: Aliases
    is_word: Callable[[str], bool]

    def clean(self, text: str, protected: Ints) -> CleanText:
        """The `protected` spans are the user's own names, which keep their digits and inner capitals."""
        clean = CleanText(text)
        # Twice, for text that was misread twice.
        for _ in range(0 if text.isascii() else 2):
            clean = clean.edited(
                (*found.span(), _decoded(found[0])) for found in MOJIBAKE.finditer(clean.text)
            )
        clean = without_markup(clean, self.is_word)
        readable = without_addresses(clean.text)
        finders = (self._footnotes, self._seams, self._regnal_numbers, self._inverted_states)
        edits = sorted(edit for find in finders for edit in find(readable))
        spans = np.array([edit[:2] for edit in edits], np.int64).reshape(-1, 2)
        is_free = ~overlaps(spans, clean.spans_within(protected))
        is_free[1:] &= spans[1:, 0] >= np.maximum.accumulate(spans[:-1, 1])
        return clean.edited(edit for edit, free in zip(edits, is_free, strict=True) if free)

    def _score(self, name: str) -> int:
        """Zero for no entity's name. Otherwise it grows with its best entity's capitalised links.

        Not with the sum over its entities: almost any short word has many obscure ones.
        """
        _, entries = self.aliases.lookup([name])
        entries = entries[entries["entity"] != NO_ENTITY]
        return int(np.maximum(alias_score(entries) - entries["lower_case"], 0).max(initial=0)) + bool(
            len(entries)
        )

    def _is_full_name(self, name: str) -> bool:
        _, entries = self.aliases.lookup([name])
        is_name = (entries["sources"] & NAME_SOURCES > 0) | (entries["links"] > 0)
        return bool((is_name & (entries["entity"] != NO_ENTITY)).any())

    def _footnotes(self, text: str) -> Iterator[Edit]:
        for found in FOOTNOTE.finditer(text):
            if found["raised"] or (self._ends_name(text, found) and not self._is_full_name(found[0])):
                yield *found.span("mark"), ""

    def _ends_name(self, text: str, found: regex.Match[str]) -> bool:
        """Whether a known name ends before the digits. After any other word they may be a product's."""
        word, end = found["word"], found.end("word")
        words = text[max(0, end - LONGEST_ALIAS) : end].split()[-MOST_WORDS:]
        longer = (" ".join(words[first:]) for first in range(len(words) - 1) if words[first][0].isupper())
        return len(word) > 2 and (self._score(word) >= MIN_LINKS or any(map(self._is_full_name, longer)))

    def _seams(self, text: str) -> Iterator[Edit]:
        """Puts back the line break that a scraper dropped. The model may still read a name across it."""
        done = 0
        for seam in SEAM.finditer(text):
            place = seam.start()
            before, after = WORD_BEFORE.match(text, 0, place), WORD_AFTER.match(text, place)
            if place < done or not (before and after):
                continue
            word, start, done = before[0] + after[0], before.start(), after.end()
            parts = SEAM.split(word)
            if word.isalnum() and len(parts) <= MOST_WORDS and not self._score(word):
                for part in self._glued(parts)[:-1]:
                    start += len(part)
                    yield start, start, "\n"

    def _glued(self, parts: list[str]) -> list[str]:
        """The words that these parts make, or one word if they are more likely a coined name."""
        words: list[str] = []
        while parts:
            # The longest known name first, since "YouTube" has a seam too.
            size = next(
                (n for n in range(len(parts) - 1 + bool(words), 1, -1) if self._score("".join(parts[:n]))), 1
            )
            words, parts = [*words, "".join(parts[:size])], parts[size:]
        scores = list(map(self._score, words))
        are_words = all(
            score or word.isdigit() or self.is_word(word) for word, score in zip(words, scores, strict=True)
        )
        is_glued = are_words and (words[0].islower() or max(scores) >= MIN_LINKS)
        return words if is_glued else ["".join(words)]

    def _regnal_numbers(self, text: str) -> Iterator[Edit]:
        for found in REGNAL.finditer(text):
            digits = alpha2digit(found["ordinal"].lower(), "en", threshold=0)[:-2]
            if not digits.isdigit() or int(digits) >= 40:
                continue
            numeral = roman_numeral(int(digits))
            is_adjective = found["ordinal"].islower() and NOUN.match(text, found.end())
            if not is_adjective and self._is_full_name(f"{found['name']} {numeral}"):
                yield found.start() + 1, found.end(), numeral

    def _inverted_states(self, text: str) -> Iterator[Edit]:
        for found in INVERTED_STATE.finditer(text):
            name, words = WORD_BEFORE.match(text, 0, found.start()), found.captures("word")
            if not name or name[0].islower() or words[0].islower():
                continue
            form = " ".join(STATE_WORDS[word.lower()] for word in words)
            if form in ("North", "South"):
                official = f"{form} {name[0].title()}"
                is_alone = not found["of"] and not LOWER_CASE_WORD.match(text, found.end())
                is_state = is_alone and self._score(official) >= MIN_LINKS
            else:
                official = f"{form}{(found['of'] or ' of').lower()} {name[0].title()}"
                # "Mexico, United States" is a list.
                is_inverted = found["of"] or form.endswith("Republic") or len(form) > len(" ".join(words))
                is_state = is_inverted and self._is_full_name(official)
            if is_state:
                yield name.start(), found.end(), official


def _decoded(mojibake: str) -> str:
    return mojibake.translate(AS_BYTES).encode("latin-1").decode(errors="replace")
