"""The JSON bodies of requests and replies."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    Tag,
    ValidationInfo,
    create_model,
    model_validator,
)
from pydantic.dataclasses import dataclass

from deixis._shared.languages import known_code, unknown_code_problem
from deixis._shared.limits import Limits
from deixis._shared.options import OPTION_FIELDS, Options
from deixis._shared.types import (
    CustomEntity,
    DetectorName,
    Document,
    Entity,
    Mention,
    SalientEntity,
    Span,
    UnlinkedName,
)
from deixis.app.errors import Error, Refusal
from deixis.index.entity_types import KNOWN_TYPES, check_types

CLOSED = ConfigDict(extra="forbid")
# An object with more fields than this is refused before they are validated.
MOST_FIELDS = 50
MOST_TYPES = 100


def _few_fields(value: object) -> object:
    """Pydantic would build an error for each unknown field."""
    if isinstance(value, dict) and len(value) > MOST_FIELDS:
        raise ValueError(f"has {len(value)} fields, and most of them are not known")
    return value


def _few_documents(value: object, info: ValidationInfo) -> object:
    """Count the documents before validating them, which is slow. The context is the server's limits."""
    if isinstance(value, list) and info.context and len(value) > (limit := info.context.batch_documents):
        raise Refusal("too_large", f"documents: {len(value)} documents are over the limit of {limit}")
    return value


def _text_or_integer(value: object) -> str | int:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be a string or an integer")
    # These are sent back, and a lone surrogate cannot be.
    if isinstance(value, str) and value != value.encode(errors="ignore").decode():
        raise ValueError("holds a lone surrogate, which is not a character")
    return value


def _iso_date(value: object) -> date:
    try:
        return date.fromisoformat(value if isinstance(value, str) else "")
    except ValueError:
        raise ValueError("must be a date such as 2026-12-31") from None


def _language(value: str) -> str:
    if code := known_code(value):
        return code
    raise ValueError(unknown_code_problem(value))


FEW_FIELDS = BeforeValidator(_few_fields)
FEW_DOCUMENTS = BeforeValidator(_few_documents)
# For offsets that are added up: Python refuses to print a sum of too many digits.
Offset = Annotated[StrictInt, Field(gt=-(2**53), lt=2**53)]
Identifier = Annotated[str | int, PlainValidator(_text_or_integer, json_schema_input_type=str | int)]
Candidate = Annotated[
    Annotated[Identifier, Tag("<reference>")] | Annotated[CustomEntity, FEW_FIELDS, Tag("<entity>")],
    Discriminator(lambda value: "<entity>" if isinstance(value, dict | CustomEntity) else "<reference>"),
]
CandidateList = Annotated[list[Candidate], Field(fail_fast=True)]
CandidateSets = Annotated[
    Annotated[CandidateList, Tag("<list>")]
    | Annotated[dict[str, CandidateList], Field(fail_fast=True), Tag("<object>")],
    Discriminator(lambda value: "<object>" if isinstance(value, dict) else "<list>"),
    Field(
        description="A list for the whole document, or an object from a mention's text to its list. "
        "A candidate is an id, title, redirect, Wikipedia or DBpedia URL or QID; an integer is a page id; "
        "an object is a custom entity, for this request only."
    ),
]
TypeName = Annotated[StrictStr, Field(json_schema_extra={"enum": list(KNOWN_TYPES)})]
Language = Annotated[StrictStr, AfterValidator(_language)]
SUMMARY = Field(description="Only with `summary`.")
LANGUAGE = Field(description="The code that was given or detected.")
WARNINGS = Field(description="Only if there is one: what was left out because of the language.")
CONTEXT = Field(description="Text that helps to link and is not linked: a title, the text so far, a chat.")
SPANS = Field(fail_fast=True, description="Link exactly these: one result each, in this order.")


@dataclass(config=CLOSED, slots=True)
class GivenSpan:
    """A stretch of the text, end exclusive."""

    start: StrictInt
    end: StrictInt


@dataclass(config=CLOSED, slots=True)
class FilteredSpan:
    """A stretch of the text, end exclusive. Its candidates replace the document's."""

    start: StrictInt
    end: StrictInt
    candidates: CandidateList | None = None


class Closed(BaseModel):
    model_config = CLOSED
    _has_few_fields = model_validator(mode="before")(_few_fields)


# How an option of each type is read from JSON. Lax types would take "1" for 1, and 1 for true.
JSON_TYPES: dict[object, Any] = {
    bool: StrictBool,
    int: StrictInt,
    float | None: StrictFloat | None,
    date | None: Annotated[date, BeforeValidator(_iso_date)] | None,
    Collection[str] | None: Annotated[list[TypeName], Field(fail_fast=True, max_length=MOST_TYPES)] | None,
}
if TYPE_CHECKING:
    _OptionFields = Closed
else:
    _OptionFields = create_model(
        "OptionFields",
        __base__=Closed,
        **{
            name: (Annotated[JSON_TYPES.get(kind, kind), OPTION_FIELDS[name]], getattr(Options, name))
            for name, kind in get_type_hints(Options).items()
        },
    )


class WithOptions(_OptionFields):
    def options(self) -> Options:
        given = {name: getattr(self, name) for name in OPTION_FIELDS}
        check_types(given["types"] or ())
        return Options(**given)


class LinkRequest(WithOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Marie Curie moved to Paris."}]})

    text: StrictStr
    spans: Annotated[list[Annotated[GivenSpan, FEW_FIELDS]], SPANS] | None = None
    context: Annotated[StrictStr | None, CONTEXT] = None

    def document(self) -> Document:
        spans = None if self.spans is None else [Span(span.start, span.end) for span in self.spans]
        return Document(self.text, spans, context=self.context)


class FilteredDocument(Closed):
    text: StrictStr
    spans: Annotated[list[Annotated[FilteredSpan, FEW_FIELDS]], SPANS] | None = None
    candidates: CandidateSets | None = None
    context: Annotated[StrictStr | None, CONTEXT] = None

    def document(self) -> Document:
        spans = [Span(span.start, span.end, span.candidates) for span in self.spans or ()]
        return Document(self.text, None if self.spans is None else spans, self.candidates, self.context)

    @property
    def is_filtered(self) -> bool:
        return self.candidates is not None or any(span.candidates is not None for span in self.spans or ())


class CandidatesRequest(WithOptions, FilteredDocument):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"text": "Mercury is toxic.", "candidates": ["Mercury (element)", "Mercury (planet)"]}
            ]
        }
    )

    @model_validator(mode="after")
    def _has_candidates(self) -> "CandidatesRequest":
        if not self.is_filtered:
            raise ValueError("needs candidates, for the document or for a span. POST /link needs none")
        return self


class BatchDocument(FilteredDocument):
    id: Identifier | None = Field(None, description="Comes back with the result. By default, its position.")
    language: Language | None = Field(None, description="Replaces the request's language for this document.")

    def document(self) -> Document:
        return replace(super().document(), language=self.language)


class BatchRequest(WithOptions):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"documents": [{"id": "a", "text": "Rain fell on Bergen."}, {"id": "b", "text": "NASA won."}]}
            ]
        }
    )

    documents: Annotated[list[BatchDocument], Field(fail_fast=True), FEW_DOCUMENTS]


class LinkReply(BaseModel):
    model: str
    language: Annotated[str, LANGUAGE]
    warnings: Annotated[list[str] | None, WARNINGS] = None
    mentions: list[Mention]
    entities: Annotated[list[SalientEntity] | None, SUMMARY] = None
    unlinked: Annotated[list[UnlinkedName] | None, SUMMARY] = None


class CandidatesReply(LinkReply):
    unknown_candidates: list[str | int]


class LinkedDocument(BaseModel):
    id: str | int
    language: Annotated[str, LANGUAGE]
    warnings: Annotated[list[str] | None, WARNINGS] = None
    mentions: list[Mention]
    entities: Annotated[list[SalientEntity] | None, SUMMARY] = None
    unlinked: Annotated[list[UnlinkedName] | None, SUMMARY] = None


class FilteredResult(LinkedDocument):
    unknown_candidates: list[str | int]


class FailedDocument(BaseModel):
    id: str | int
    error: Error


class BatchReply(BaseModel):
    model: str
    results: list[FilteredResult | LinkedDocument | FailedDocument]


class EntitiesReply(BaseModel):
    entities: list[Entity]


class Status(BaseModel):
    status: str


class IndexInfo(BaseModel):
    kind: str
    device: str


class Info(BaseModel):
    version: str
    model: str
    entities: int
    dump_date: str | None = Field(
        description="Of the Wikipedia dump, as YYYY-MM-DD, after `deixis index sync`."
    )
    layer_error: str | None = Field(description="Why a changed layer is not in use. The old one still is.")
    device: str = Field(description="Where the encoder runs.")
    runtime: str | None = Field(description="Null, like `index`, on a server that loads no encoder.")
    index: IndexInfo | None
    detectors: list[DetectorName] = Field(description="The default comes first.")
    types: list[str] = Field(description="The entities' types, by which a request may filter.")
    concepts: bool = Field(description="Whether a request may ask for them.")
    languages: list[str] = Field(description="Those that the default detector reads.")
    threshold: float
    threads: int
    batch_tokens: int
    limits: Limits
