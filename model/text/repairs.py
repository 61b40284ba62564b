"""Repairs damaged names: mojibake, footnote marks, glued words, and unusual forms of known names."""

import numpy as np
import regex

from deixis._shared.arrays import Ints, overlaps
from deixis.model.text.addresses import without_addresses
from deixis.model.text.cleaning import CleanText, without_markup
from deixis.model.text.fused_words import footnotes, seams
from deixis.model.text.known_names import KnownNames
from deixis.model.text.name_forms import inverted_people, inverted_states, regnal_numbers

# Windows-1252's characters for the bytes from 0x80 on. It passes the five that it lacks through.
AS_BYTES = {ord(bytes([byte]).decode("cp1252", "ignore") or chr(byte)): byte for byte in range(0x80, 0x100)}
CONTINUATION = "[\x80-\xbf" + "".join(chr(code) for code in AS_BYTES if code > 0xFF) + "]"
# A word in capitals may end in one of those letters, as "UMEÅ" does, with punctuation after it.
CAPITALS_END = r"(?<=\p{Lu})[ÄÅÈ][\p{P}\s®™](?!\p{Lu}{2})"
# The UTF-8 of a Latin letter or of punctuation, read as Windows-1252 or Latin-1.
MOJIBAKE = regex.compile(rf"(?:(?!{CAPITALS_END})[ÂÃÄÅÈ]|â[€\x80„\x84]|á[º»]){CONTINUATION}")
FINDERS = (footnotes, seams, regnal_numbers, inverted_states, inverted_people)


def repaired(names: KnownNames, text: str, protected: Ints, given: Ints) -> CleanText:
    """The `protected` spans are the user's own names, which keep their digits and inner capitals.

    No repair runs over the border of a span that the caller has `given`.
    """
    clean = CleanText(text)
    # Twice, for text that was misread twice.
    for _ in range(0 if text.isascii() else 2):
        clean = clean.edited((*found.span(), _decoded(found[0])) for found in MOJIBAKE.finditer(clean.text))
    clean = without_markup(clean, names.is_word)
    readable = without_addresses(clean.text)
    edits = sorted(edit for find in FINDERS for edit in find(readable, names))
    spans = np.array([edit[:2] for edit in edits], np.int64).reshape(-1, 2)
    is_free = ~overlaps(spans, clean.spans_within(protected))
    borders = np.sort(clean.spans_within(given), axis=None)
    is_free &= borders.searchsorted(spans[:, 0], "right") >= borders.searchsorted(spans[:, 1])
    is_free[1:] &= spans[1:, 0] >= np.maximum.accumulate(spans[:-1, 1])
    return clean.edited(edit for edit, free in zip(edits, is_free, strict=True) if free)


def _decoded(mojibake: str) -> str:
    return mojibake.translate(AS_BYTES).encode("latin-1").decode(errors="replace")
