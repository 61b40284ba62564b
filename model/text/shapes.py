"""Token shapes: the letter case and preceding whitespace, which an uncased tokenizer discards."""

from functools import cache

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints

# No letters, lower case, capitalised, upper case, mixed.
CASES = 5
# None, a space, several or a tab, a line break, an empty line.
GAPS = 5
SHAPES = CASES * GAPS
# Each input id is a token's vocabulary id, plus this times its shape.
SHAPE_STEP = 1 << 20
LINE_BREAKS = "\n\u2028\u2029"


def token_shapes(text: str, starts: Ints, ends: Ints) -> Ints:
    # The leading space makes the cumulative sums start at zero.
    characters = np.frombuffer(f" {text}".encode("utf-32-le", "replace"), "<u4")
    kinds = _character_kinds().take(characters, axis=0, mode="clip")
    sums = kinds.cumsum(axis=0, dtype=np.int32)
    before = np.minimum(np.concatenate([starts[:1], ends[:-1]]), starts)
    lower, upper, _, _ = (sums[ends] - sums[starts]).T
    _, _, breaks, tabs = (sums[starts] - sums[before]).T
    is_capitalised = (upper == 1) & kinds[starts + 1, 1]
    case = np.where(upper == 0, lower > 0, np.where(is_capitalised, 2, 3 + (lower > 0)))
    gap = np.where(breaks > 0, 2 + np.minimum(breaks, 2), np.minimum(starts - before + tabs, 2))
    shapes: Ints = case * GAPS + gap
    return shapes


def blended(inputs: Ints, other_shapes: Ints) -> Ints:
    """Input ids whose tokens are read as halfway between their own shapes and these."""
    return inputs + SHAPE_STEP * SHAPES * (1 + other_shapes)


def with_blends(embeddings: Floats) -> Floats:
    """The shapes' embeddings, and then the mean of each two, in the rows that `blended` refers to."""
    return np.concatenate([embeddings, *((embeddings + other) / 2 for other in embeddings)])


@cache
def _character_kinds() -> Bools:
    """For each code point: whether it is lower case, upper case, a line break and a tab."""
    return np.array(
        [(c.islower(), c.isupper(), c in LINE_BREAKS, c == "\t") for c in map(chr, range(0x10000))]
    )
