"""Prepares concepts for linking in a second pass, so that they cannot change any name's answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deixis._shared.arrays import overlaps
from deixis.model.detection.mentions import DETECTED, Mentions
from deixis.model.linking.calibration import Ranked, spans_of


def concepts_with_context(found: Mentions, shown: Sequence[Ranked]) -> Mentions:
    """The concepts that overlap no returned name, as given spans, with the names as context."""
    assert found.concepts is not None
    concepts = found.concepts[np.flatnonzero(~overlaps(_spans(found.concepts), spans_of(shown)))]
    context = found[np.flatnonzero(~overlaps(_spans(found), _spans(concepts)))]
    return Mentions.join([replace(concepts, given=np.arange(len(concepts))), context])


def _spans(mentions: Mentions) -> np.ndarray:
    return np.column_stack([mentions.starts, mentions.ends])


def as_concept(ranked: Ranked) -> Ranked:
    return replace(ranked, given=DETECTED, is_concept=True)
