"""Removes HTML escapes and end-of-line hyphenation, and maps offsets back to the original text."""

import html
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import regex

from deixis._shared.arrays import Ints

ESCAPE = r"&(?:amp;)?(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
LINE_END = r"[ \t]{0,4}\r?\n[ \t]{0,12}"
NOISE = regex.compile(
    rf"(?P<escape>{ESCAPE})|\u00ad(?:{LINE_END})?"
    rf"|(?<=(?P<head>\p{{L}}{{1,40}}))[-\u2010]{LINE_END}(?=(?P<tail>\p{{L}}{{1,40}}))"
)

# A start, an end, and what replaces the text between them.
Edit = tuple[int, int, str]


@dataclass(frozen=True)
class CleanText:
    text: str
    # For each character, where it starts and ends in the caller's text. None if nothing changed.
    origins: Ints | None = None

    def spans_within(self, spans: Ints) -> Ints:
        """Map original spans into the clean text. One that was wholly removed takes the next character."""
        if self.origins is None:
            return spans
        starts = np.searchsorted(self.origins[:, 1], spans[:, 0], side="right").clip(max=len(self.text) - 1)
        return np.column_stack(
            [starts, np.maximum(starts + 1, np.searchsorted(self.origins[:, 0], spans[:, 1]))]
        )

    def original(self, start: int, end: int) -> tuple[int, int]:
        if self.origins is None:
            return start, end
        return int(self.origins[start, 0]), int(self.origins[end - 1, 1])

    def phrases(self) -> Ints:
        """The spans of the replacements that have several words. Each must stay one mention."""
        if self.origins is None:
            return np.zeros((0, 2), np.int64)
        borders = np.flatnonzero(np.diff(self.origins, axis=0, prepend=-1, append=-1).any(axis=1))
        runs = np.column_stack([borders[:-1], borders[1:]])[np.diff(borders) > 2]
        phrases: Ints = runs[np.array([" " in self.text[start:end] for start, end in runs.tolist()], bool)]
        return phrases

    def edited(self, edits: Iterable[Edit]) -> "CleanText":
        """`edits` are in text order, and do not overlap."""
        text, done = self.text, 0
        parts: list[str] = []
        # For each part: its start in the text, and how many characters there each of its own covers.
        starts: list[int] = []
        widths: list[int] = []
        for start, end, replacement in edits:
            if replacement != text[start:end]:
                parts += text[done:start], replacement
                starts += done, start
                widths += 1, end - start
                done = end
        cleaned = "".join([*parts, text[done:]])
        if not (parts and cleaned):
            return self
        lengths = np.array([*map(len, parts), len(text) - done])
        # Only copied parts advance: all the characters of a replacement share one start.
        is_copied = np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)
        within = np.arange(len(cleaned)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        firsts = np.repeat([*starts, done], lengths) + within * is_copied
        afters = firsts + np.repeat([*widths, 1], lengths)
        if self.origins is not None:
            lasts = self.origins[afters - 1, 1]
            # An inserted character covers nothing.
            firsts, afters = np.where(firsts < afters, self.origins[firsts, 0], lasts), lasts
        return CleanText(cleaned, np.column_stack([firsts, afters]))


def clean_text(text: str, is_word: Callable[[str], bool]) -> CleanText:
    return without_markup(CleanText(text), is_word)


def without_markup(clean: CleanText, is_word: Callable[[str], bool]) -> CleanText:
    return clean.edited((*found.span(), _plain(found, is_word)) for found in NOISE.finditer(clean.text))


def _plain(found: regex.Match[str], is_word: Callable[[str], bool]) -> str:
    if found["escape"]:
        # Text that was escaped twice is common in feeds.
        plain = html.unescape(html.unescape(found[0]))
        return plain if len(plain) <= 2 else found[0]
    if not found["head"]:
        return ""
    head, tail = found["head"], found["tail"]
    is_compound = tail[0].isupper() and not (head.isupper() and tail.isupper())
    # "London-based" keeps its hyphen, and "Switzer-land" loses it.
    return "-" if is_compound or (is_word(head) and is_word(tail) and not is_word(head + tail)) else ""
