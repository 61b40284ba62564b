"""How names are compared: by an exact key, and by a vector of character trigrams."""

import hashlib
import re
import string
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import xxhash
from anyascii import anyascii
from numpy.typing import NDArray

from deixis._shared.arrays import Floats, unit

NAME_DIMENSIONS = 128
TRIGRAM_BUCKETS = 32749
# The trigrams of this many names fit in a processor's cache.
NAMES_AT_ONCE = 128
# Trigrams are counted in 16 bits.
LONGEST_SPELLING = 2**16 - 1
QUALIFIER = re.compile(r" \([^()]*\)$")
NOT_IN_KEY = bytes(
    byte for byte in range(256) if chr(byte) not in string.ascii_lowercase + string.digits + "+#"
)
WORD = re.compile(r"[a-z0-9+#]+")
NOT_IN_WORD_TO_SPACE = bytes.maketrans(NOT_IN_KEY, b" " * len(NOT_IN_KEY))
NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
ROMAN_UNITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")


def folded(name: str) -> str:
    # anyascii loops in Python, so it gets only the characters that it changes.
    plain = name if name.isascii() else NOT_ASCII.sub(lambda run: anyascii(run[0]), name)
    return plain.lower().replace("&", " and ")


def name_key(name: str) -> str:
    """One key for spellings that differ in case, accents, spacing or punctuation."""
    return folded(name).encode().translate(None, NOT_IN_KEY).decode()


def name_words(name: str) -> list[str]:
    return folded(name).encode().translate(NOT_IN_WORD_TO_SPACE, b".'").decode().split()


def spaced(name: str) -> str:
    """The name's words joined by spaces, with a trailing space if the last word is complete."""
    return " ".join(name_words(f"{name}0"))[:-1]


def bare_title(title: str) -> str:
    """The title without its bracketed qualifier."""
    return QUALIFIER.sub("", title) if title.endswith(")") else title


def hash_keys(keys: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter((xxhash.xxh3_64_intdigest(key.encode()) for key in keys), np.uint64)


def name_vectors(names: Sequence[str]) -> Floats:
    """Unit vectors whose inner product approximates the share of trigrams that two names have in common."""
    sums = np.empty((len(names), NAME_DIMENSIONS), np.float32)
    for low in range(0, len(names), NAMES_AT_ONCE):
        sums[low : low + NAMES_AT_ONCE] = _summed_signs(names[low : low + NAMES_AT_ONCE])
    return unit(sums)


def _summed_signs(names: Sequence[str]) -> Floats:
    padded = [f" {' '.join(name_words(name))[:LONGEST_SPELLING].rstrip() or '?'} " for name in names]
    letters = np.frombuffer("".join(padded).encode(), np.uint8).astype(np.int64)
    # Trigrams that straddle two names hold a double space, and are left out.
    straddles = (letters[1:-1] == 32) & ((letters[:-2] == 32) | (letters[2:] == 32))
    trigrams = (letters[:-2] * 65599 + letters[1:-1]) * 65599 + letters[2:]
    counts = np.array([len(name) - 2 for name in padded], np.int64)
    bits = _trigram_bits().take(trigrams[~straddles] % TRIGRAM_BUCKETS, axis=0)
    ones = np.add.reduceat(bits, np.cumsum(counts) - counts).view(np.uint16)
    sums: Floats = np.float32(2) * ones - counts[:, None].astype(np.float32)
    return sums


@cache
def _trigram_bits() -> NDArray[np.uint64]:
    """A random ±1 vector for each bucket, as bits. Four share an integer, so one addition sums four."""
    # From a hash, since a seeded generator's stream may change with the numpy version.
    noise = hashlib.shake_256(b"deixis trigrams").digest(TRIGRAM_BUCKETS * NAME_DIMENSIONS // 8)
    bits = np.unpackbits(np.frombuffer(noise, np.uint8)).reshape(TRIGRAM_BUCKETS, NAME_DIMENSIONS)
    return bits.astype(np.uint16).view(np.uint64)


def roman_numeral(number: int) -> str:
    """For a number below 100."""
    units = ROMAN_UNITS[number % 10]
    return ROMAN_UNITS[number // 10].translate(str.maketrans("IVX", "XLC")) + units
