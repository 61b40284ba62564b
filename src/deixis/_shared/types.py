"""What goes into the linker and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import pydantic.dataclasses
from pydantic import ConfigDict, Field, StringConstraints

Retrieval = Literal["hybrid", "dense", "aliases"]
OffsetUnit = Literal["codepoint", "utf16", "utf8"]
DetectorName = Literal["bert", "hmm", "rules"]
SearchLibrary = Literal["faiss", "flat", "torch"]

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255)]
OMITTED_IF_NULL = Field(exclude_if=lambda value: value is None)


@pydantic.dataclasses.dataclass(frozen=True, config=ConfigDict(extra="forbid", coerce_numbers_to_str=True))
class CustomEntity:
    """An entity that you add. Its `type` and `description` tell it from others of the same name."""

    id: Name
    name: Name
    aliases: Annotated[tuple[Name, ...], Field(fail_fast=True)] = ()
    description: Annotated[str, StringConstraints(max_length=100_000)] | None = None
    type: Name | None = None
    url: Annotated[str, StringConstraints(max_length=2000)] | None = None
    # The title, URL or QID of the article that is the same thing. Its mentions then get this id.
    same_as: Annotated[str, StringConstraints(max_length=2000)] | None = None


# A string is an id, title, redirect, Wikipedia or DBpedia URL or QID; an integer is a page id.
Candidate = str | int | CustomEntity
Candidates = Sequence[Candidate] | Mapping[str, Sequence[Candidate]]


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of text to link, end exclusive. Its candidates replace the document's."""

    start: int
    end: int
    candidates: Sequence[Candidate] | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """A text with the spans to link, if they are known, and the entities to choose from, if limited."""

    text: str
    spans: Sequence[Span | tuple[int, int]] | None = None
    candidates: Candidates | None = None
    # Text that helps to link and is not itself linked: a title, the paragraphs before, a chat so far.
    context: str | None = None
    # A code such as "de", or "auto". It replaces the language that is given for all the documents.
    language: str | None = None


@dataclass(frozen=True, slots=True)
class Entity:
    """A Wikipedia article or a custom entity. A field is null where the model lacks it."""

    id: str
    title: str
    url: str | None
    page_id: int | None
    wikidata_id: str | None
    # schema.org names, narrowest first. Neither of these two tells one entity from another.
    types: tuple[str, ...] = field(default=(), compare=False)
    description: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class SalientEntity:
    """An entity's share in what a document is about, and the positions of its mentions in their list."""

    entity: Entity
    salience: float
    mentions: list[int]


@dataclass(frozen=True, slots=True)
class UnlinkedName:
    """A cluster that has no entity: its fullest name, its salience, and the positions of its mentions."""

    name: str
    type: str
    salience: float
    mentions: list[int]


@dataclass(frozen=True, slots=True)
class Alternative:
    """A candidate other than the chosen entity, with the probability that it is the right one."""

    entity: Entity
    score: float


@dataclass(frozen=True, slots=True)
class Money:
    """`currency` is an ISO 4217 code, or the text's own word. "Several million" has no `amount`."""

    amount: float | None
    currency: str


@pydantic.dataclasses.dataclass(frozen=True, slots=True)
class Mention:
    """A name or an expression. `score` is the probability that its best candidate is right."""

    start: int
    end: int
    text: str
    type: str
    score: float
    entity: Entity | None
    alternatives: list[Alternative]
    value: Annotated[str | float | Money | None, OMITTED_IF_NULL] = None
    found_by: Annotated[str | None, OMITTED_IF_NULL] = None
    # Equal for the names of one thing in this document, linked or not. Concepts and expressions have none.
    cluster: Annotated[int | None, OMITTED_IF_NULL] = None
