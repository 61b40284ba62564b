"""What goes into the linker and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

# An id, title, redirect, Wikipedia or DBpedia URL or QID; an integer is a page id.
Candidate = str | int
Candidates = Sequence[Candidate] | Mapping[str, Sequence[Candidate]]
Retrieval = Literal["hybrid", "dense", "aliases"]
OffsetUnit = Literal["codepoint", "utf16", "utf8"]


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of text to link, end exclusive. Its own candidates win over the document's."""

    start: int
    end: int
    candidates: Sequence[Candidate] | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """A text with the spans to link, if they are known, and the entities to choose from, if limited."""

    text: str
    spans: Sequence[Span | tuple[int, int]] | None = None
    candidates: Candidates | None = None


@dataclass(frozen=True, slots=True)
class Entity:
    """A Wikipedia article. `page_id` and `wikidata_id` are null where the model lacks them."""

    id: str
    title: str
    url: str
    page_id: int | None
    wikidata_id: str | None


@dataclass(frozen=True, slots=True)
class Alternative:
    """A candidate other than the chosen entity, with the probability that it is the right one."""

    entity: Entity
    score: float


@dataclass(frozen=True, slots=True)
class Mention:
    """A name in the text. `score` is the probability that its best candidate is right."""

    start: int
    end: int
    text: str
    type: str
    score: float
    entity: Entity | None
    alternatives: list[Alternative]


@dataclass(frozen=True, slots=True)
class Result:
    """One document's mentions, and the candidates given for it that the model does not know."""

    model: str
    mentions: list[Mention]
    unknown_candidates: list[Candidate]
