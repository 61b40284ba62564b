"""Turns the scores of a block's candidates into each mention's probabilities, best first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deixis._shared.arrays import Floats, Ints
from deixis.model.detection.mentions import DETECTED
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import Pairs, best_first
from deixis.model.linking.scorers import Scores

# Rounding can make a probability one, which would then pass a threshold of one.
MAX_SCORE = 1 - 1e-6


@dataclass(frozen=True)
class Ranked:
    start: int
    end: int
    given: int
    type: int
    span_probability: float
    # Whether the words are more likely a name than not, even if the boundaries are wrong.
    is_name: bool
    # Candidates, best first.
    rows: Ints
    scores: Floats
    # Whether a user's correction changed the answer.
    is_corrected: bool = False
    is_concept: bool = False


def calibrated(
    block: Block, pairs: Pairs, scored: Scores, span_exponent: float, inverse_temperature: float
) -> list[list[Ranked]]:
    """The wanted mentions of each of the joined blocks."""
    scores = scored.pairs * scored.spans[pairs.mentions] ** span_exponent
    order = best_first(pairs.mentions, scores)
    rows = pairs.entities[order]
    scores = temperature_scaled(scores[order].clip(0, MAX_SCORE), inverse_temperature)
    offsets = np.searchsorted(pairs.mentions, np.arange(len(block) + 1))
    facts = (block.starts, block.ends, block.given, block.types.argmax(1), scored.spans, scored.names >= 0.5)
    columns = (
        column[block.is_wanted].tolist() for column in (block.block_ids, offsets[:-1], offsets[1:], *facts)
    )
    ranked: list[list[Ranked]] = [[] for _ in block.firsts]
    for block_id, low, high, start, end, given, kind, probability, is_name in zip(*columns, strict=True):
        ranked[block_id].append(
            Ranked(start, end, given, kind, probability, is_name, rows[low:high], scores[low:high])
        )
    return ranked


def spans_of(ranking: Sequence[Ranked]) -> Ints:
    return np.array([(item.start, item.end) for item in ranking], np.int64).reshape(-1, 2)


def resolve_overlaps(ranking: Sequence[Ranked], threshold: float) -> list[Ranked]:
    """Keep the mentions that are names or have a link. Of overlapping ones, keep the best scored."""
    shown = [item for item in ranking if item.is_name or _best_score(item) >= threshold]
    detected = [item for item in shown if item.given == DETECTED]
    is_taken = bytearray(max((item.end for item in detected), default=0))
    suppressed = set()
    for item in sorted(detected, key=lambda item: -item.span_probability - _best_score(item)):
        if any(is_taken[item.start : item.end]):
            suppressed.add(id(item))
        else:
            is_taken[item.start : item.end] = b"\1" * (item.end - item.start)
    return [item for item in shown if id(item) not in suppressed]


def _best_score(item: Ranked) -> float:
    return item.scores.item(0) if len(item.scores) else 0


def temperature_scaled(scores: Floats, inverse_temperature: float) -> Floats:
    """Soften scores over 0.5, which are overconfident. Only the best can be, so no order changes."""
    odds_for, odds_against = scores**inverse_temperature, (1 - scores) ** inverse_temperature
    return np.where(scores > 0.5, odds_for / (odds_for + odds_against), scores)
