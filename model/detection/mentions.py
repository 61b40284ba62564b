"""A document's mentions as columns, and the precedence among given, matched and detected spans."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from deixis._shared.arrays import Floats, Ints, overlaps
from deixis.index.entity_types import ENTITY_TYPES

# The norm of a query vector, so that its inner products with unit vectors serve as logits.
QUERY_NORM = 10

# Names are cut to this length, which no title exceeds. A given span can be as long as its document.
LONGEST_NAME = 255
DETECTED = -1
# What BERT's heads add to a mention. Other detectors leave zeros.
ATTRIBUTES = np.dtype(
    [
        # Whether the span is yet to be rescored, and whether it overlaps a likelier one.
        ("is_proposal", bool),
        ("is_outscored", bool),
        ("has_article", np.float32),
        ("entity_types", np.float32, len(ENTITY_TYPES)),
    ],
    align=True,
)
_columns = attrgetter("starts", "ends", "given", "span_probability", "types", "queries", "attributes")


@dataclass(frozen=True)
class Mentions:
    starts: Ints
    ends: Ints
    # The index of the caller's span, or DETECTED.
    given: Ints
    # The probability that the span is right. It is 1 for a given span.
    span_probability: Floats
    types: Floats
    queries: Floats
    attributes: np.ndarray
    # From a classical detector: each name's class and the pass that found it, by its (start, end),
    labels: dict[tuple[int, int], tuple[str, str]] = field(default_factory=dict)
    # and the (start, end, class) of what it found that is no name, such as a date.
    quantities: list[tuple[int, int, str]] = field(default_factory=list)
    # From BERT, if they were asked for.
    concepts: "Mentions | None" = None

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Ints) -> "Mentions":
        return Mentions(*(column[rows] for column in _columns(self)))

    def names(self, text: str) -> list[str]:
        return span_names(text, self.starts, self.ends)

    @classmethod
    def join(cls, parts: Sequence["Mentions"]) -> "Mentions":
        """Merge windows' mentions in text order. If two overlap and neither is a proposal, keep the first."""
        columns: list[Any] = list(map(np.concatenate, zip(*map(_columns, parts), strict=True)))
        joined = cls(*columns)
        ordered = joined[np.lexsort((joined.ends, joined.starts))]
        is_proposal = ordered.attributes["is_proposal"]
        is_clear = (
            ordered.starts >= np.maximum.accumulate(np.concatenate([[0], ordered.ends * ~is_proposal]))[:-1]
        )
        return ordered[np.flatnonzero(is_clear | is_proposal | (ordered.given != DETECTED))]


def span_names(text: str, starts: Ints, ends: Ints) -> list[str]:
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    return [" ".join(text[start : min(end, start + LONGEST_NAME)].split()) for start, end in spans]


def with_dictionary_matches(found: Floats, matches: Ints) -> Floats:
    """Add the dictionary matches to rows of (start, end, probability), replacing those they overlap."""
    if not len(matches):
        return found
    found, kept = found[np.argsort(found[:, 0])], kept_dictionary_matches(found, matches)
    return np.concatenate([found[~overlaps(found, kept)], np.column_stack([kept, np.ones(len(kept))])])


def kept_dictionary_matches(found: Floats, matches: Ints) -> Ints:
    """The dictionary matches that are not inside a longer detected name."""
    found, matches = found[np.argsort(found[:, 0])], np.unique(matches, axis=0)
    around = np.vstack([[-1, -1], found[:, :2]])[np.searchsorted(found[:, 0], matches[:, 0], side="right")]
    kept: Ints = matches[(around[:, 1] < matches[:, 1]) | (around == matches).all(axis=1)]
    return kept


def with_given_spans(found: Floats, spans: Ints, given_ids: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """The first four columns of `Mentions`: the given spans, then the found ones that overlap none."""
    found = found[~overlaps(found, spans)]
    starts, ends = np.concatenate([spans[given_ids], found[:, :2].astype(np.int64)]).T
    given = np.concatenate([given_ids, np.full(len(found), DETECTED)])
    return starts, ends, given, np.concatenate([np.ones(len(given_ids)), found[:, 2]])
