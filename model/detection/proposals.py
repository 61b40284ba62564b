"""Proposes the spans that are worth ranking. They may overlap, which is resolved after ranking."""

import numpy as np

from deixis._shared.arrays import Bools, Floats, overlaps
from deixis.index.aliases import alias_score
from deixis.index.entities import NO_ENTITY
from deixis.model.detection.mentions import ATTRIBUTES, DETECTED, Mentions, kept_dictionary_matches
from deixis.model.detection.span_head import likely_spans
from deixis.model.text.windows import Passage

# A span needs this probability to be proposed, or the lower one if it is in the alias table.
MIN_PROBABILITY, MIN_PROBABILITY_IF_ALIAS = 0.06, 0.012
MIN_KNOWN_ALIAS_SCORE = 5
# A likelier span serves as context for others, and wins over a dictionary match inside it.
CONFIDENT_PROBABILITY = 0.3


def propose(passage: Passage, probabilities: Floats) -> tuple[np.ndarray, ...]:
    """The columns of a window's given, matched and proposed mentions, without types and queries."""
    window = passage.window
    found = likely_spans(window, probabilities, MIN_PROBABILITY_IF_ALIAS)
    found = found[_is_worth_ranking(passage, found)]
    is_outscored = _is_outscored(found)
    is_confident = ~is_outscored & (found[:, 2] > CONFIDENT_PROBABILITY)
    is_kept = window.in_core(found[:, 0].astype(np.int64))

    matches = passage.dictionary_matches[window.in_core(passage.dictionary_matches[:, 0])]
    if len(matches):
        matches = kept_dictionary_matches(found[is_confident], matches)
        is_kept &= ~overlaps(found, matches)
    spans = passage.spans if len(passage.spans) else passage.extra_spans
    given_ids = np.flatnonzero(window.in_core(spans[:, 0]))
    if len(passage.spans):
        # Beside the caller's spans, other names are only context.
        is_kept &= is_confident & ~overlaps(found, spans)
        matches = matches[~overlaps(matches, spans)]
    elif len(given_ids):
        given_ids = given_ids[~(spans[given_ids, None] == found[is_kept, :2]).all(axis=2).any(axis=1)]

    starts, ends = np.concatenate([spans[given_ids], matches, found[is_kept, :2].astype(np.int64)]).T
    fixed = len(given_ids) + len(matches)
    attributes = np.zeros(len(starts), ATTRIBUTES)
    attributes["is_proposal"][fixed:], attributes["is_outscored"][fixed:] = True, is_outscored[is_kept]
    given = np.append(given_ids, np.full(len(starts) - len(given_ids), DETECTED))
    return starts, ends, given, np.append(np.ones(fixed), found[is_kept, 2]), attributes


def propose_concepts(passage: Passage, probabilities: Floats) -> tuple[np.ndarray, ...]:
    """As `propose`, for the likeliest non-overlapping spans that are in the alias table."""
    found = likely_spans(passage.window, probabilities, passage.concept_threshold or 1)
    names = [passage.text[int(start) : int(end)] for start, end, _ in found.tolist()]
    is_known = np.array([any(map(str.isalpha, name)) for name in names], bool)
    if passage.store:
        name_ids, entries = passage.store.aliases.lookup(names)
        is_known &= np.isin(np.arange(len(names)), name_ids[entries["entity"] != NO_ENTITY])
    found = found[is_known]
    starts, ends = found[~_is_outscored(found), :2].astype(np.int64).T
    in_core = passage.window.in_core(starts)
    count = int(in_core.sum())
    return (
        starts[in_core],
        ends[in_core],
        np.full(count, DETECTED),
        np.ones(count),
        np.zeros(count, ATTRIBUTES),
    )


def _is_worth_ranking(passage: Passage, found: Floats) -> Bools:
    names = [passage.text[int(start) : int(end)] for start, end, _ in found.tolist()]
    is_kept = found[:, 2] > MIN_PROBABILITY
    if passage.store and len(unlikely := np.flatnonzero(~is_kept)):
        name_ids, entries = passage.store.aliases.lookup([names[i] for i in unlikely])
        is_kept[unlikely[name_ids[alias_score(entries) >= MIN_KNOWN_ALIAS_SCORE]]] = True
    is_worth: Bools = is_kept & np.array(list(map(_may_be_name, names)), bool)
    return is_worth


def _may_be_name(words: str) -> bool:
    """It has a letter, and does not take in the ellipsis before it."""
    return any(map(str.isalpha, words)) and not words.startswith(("..", "…"))


def _is_outscored(found: Floats) -> Bools:
    """Non-maximum suppression: whether a span overlaps a likelier kept one. Spans come likeliest first."""
    overlapping = (found[:, None, 0] < found[:, 1]) & (found[:, 0] < found[:, None, 1])
    is_outscored = np.zeros(len(found), bool)
    for i in np.flatnonzero(overlapping.sum(axis=1) > 1).tolist():
        is_outscored[i] = (overlapping[i, :i] & ~is_outscored[:i]).any()
    return is_outscored


def is_context(mentions: Mentions) -> Bools:
    """Whether a mention is confident enough to be another's antecedent."""
    is_confident = (mentions.span_probability > CONFIDENT_PROBABILITY) | ~mentions.attributes["is_proposal"]
    is_usable: Bools = is_confident & ~mentions.attributes["is_outscored"]
    return is_usable
