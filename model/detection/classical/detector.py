"""Wraps the HMM or the rules as a detector for the pipeline."""

import json
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Protocol

import numpy as np

from deixis._formats.muc import QUANTITY_TYPES
from deixis._shared.arrays import Ints
from deixis.index.entity_types import MENTION_TYPES
from deixis.index.names import name_vectors
from deixis.index.tables import read_table
from deixis.model.detection.classical.gazetteer import Gazetteer, read_gazetteer
from deixis.model.detection.classical.hmm import Hmm
from deixis.model.detection.classical.rules import MaximumEntropy, Rules
from deixis.model.detection.classical.tokens import TypedSpan
from deixis.model.detection.mentions import (
    ATTRIBUTES,
    QUERY_NORM,
    Mentions,
    span_names,
    with_dictionary_matches,
    with_given_spans,
)
from deixis.model.runtime.steps import Task
from deixis.model.text.addresses import without_addresses
from deixis.model.text.casing import Recaser

HMM = "hmm.parquet"
GAZETTEER = "gazetteer.parquet"
PARTIAL_MATCH = "partial_match.json"
MISC = len(MENTION_TYPES) - 1


class NameFinder(Protocol):
    def find(self, text: str) -> Task[list[TypedSpan]]:
        """Return spans that do not overlap, in text order."""


@dataclass(frozen=True)
class ClassicalDetector:
    finder: NameFinder

    def detect(self, text: str, spans: Ints, dictionary_matches: Ints) -> Task[Mentions]:
        found = yield from self.finder.find(without_addresses(text))
        return as_mentions(text, found, spans, dictionary_matches)

    def in_language(self, language: str) -> "ClassicalDetector":
        return self


def as_mentions(text: str, found: list[TypedSpan], spans: Ints, matches: Ints) -> Mentions:
    """With no encoder, a mention's query is its name vector, and the context half is zero."""
    names = [item for item in found if item.type not in QUANTITY_TYPES]
    name_spans = np.array([(name.start, name.end, 1) for name in names], float).reshape(-1, 3)
    starts, ends, given, span_probability = with_given_spans(
        with_dictionary_matches(name_spans, matches), spans, np.arange(len(spans))
    )
    # A span gets the type of the first name that it overlaps, or else MISC with a low probability.
    touched = np.searchsorted(name_spans[:, 1], starts, side="right")
    is_touching = np.append(name_spans[:, 0], np.inf)[touched] < ends
    kinds = np.array(
        [*(MENTION_TYPES.index(name.type) if name.type in MENTION_TYPES else MISC for name in names), MISC]
    )
    types = (
        np.eye(len(MENTION_TYPES))[np.where(is_touching, kinds[touched], MISC)]
        * np.where(is_touching, 1, 0.1)[:, None]
    )
    vectors = QUERY_NORM * name_vectors(span_names(text, starts, ends))
    queries = np.concatenate([np.zeros_like(vectors), vectors], axis=1)
    mentions = Mentions.join(
        [Mentions(starts, ends, given, span_probability, types, queries, np.zeros(len(starts), ATTRIBUTES))]
    )
    mentions.labels.update({(name.start, name.end): (name.type, name.found_by) for name in names})
    if not len(spans):
        mentions.quantities.extend(
            (item.start, item.end, item.type) for item in found if item.type in QUANTITY_TYPES
        )
    return mentions


def load_hmm(events: bytes, recaser: Recaser) -> Hmm:
    return Hmm(read_table(BytesIO(events)), recaser)


def load_rules(
    gazetteer: Path, partial_match: Path, recaser: Recaser, custom_gazetteer: Path | None
) -> Rules:
    listed = read_table(gazetteer)
    types = dict(zip(listed["name"].to_pylist(), listed["type"].to_pylist(), strict=True))
    types |= read_gazetteer(custom_gazetteer) if custom_gazetteer else {}
    return Rules(Gazetteer(types), MaximumEntropy(json.loads(partial_match.read_bytes())), recaser)
