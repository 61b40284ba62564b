"""The JSON that the routes take and give."""

from datetime import date
from typing import Annotated

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    StrictBool,
    StrictInt,
    StrictStr,
    Tag,
    ValidationInfo,
    model_validator,
)
from pydantic.dataclasses import dataclass

from deixis._shared.options import Options
from deixis._shared.types import (
    CustomEntity,
    DetectorName,
    Document,
    Entity,
    Mention,
    OffsetUnit,
    Retrieval,
    SalientEntity,
    Span,
)
from deixis.app.errors import Error, Refusal
from deixis.app.settings import Limits
from deixis.index.entity_types import KNOWN_TYPES, check_types

CLOSED = ConfigDict(extra="forbid")
# More than any of these objects has.
MOST_FIELDS = 50
MOST_TYPES = 100


def _few_fields(value: object) -> object:
    """Pydantic would build an error for each unknown field."""
    if isinstance(value, dict) and len(value) > MOST_FIELDS:
        raise ValueError(f"has {len(value)} fields, and most of them are not known")
    return value


def _few_documents(value: object, info: ValidationInfo) -> object:
    """Counted first, since building each one's model is slow. The context is the server's limits."""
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
        "an object is an entity of your own, for this request only."
    ),
]
TypeName = Annotated[StrictStr, Field(json_schema_extra={"enum": list(KNOWN_TYPES)})]
SUMMARY = Field(description="Only with `summary`.")
SPANS = Field(fail_fast=True, description="Link exactly these: one result each, in this order.")


@dataclass(config=CLOSED, slots=True)
class GivenSpan:
    """A stretch of the text, end exclusive."""

    start: StrictInt
    end: StrictInt


@dataclass(config=CLOSED, slots=True)
class FilteredSpan:
    """A stretch of the text, end exclusive. Its own candidates win over the document's."""

    start: StrictInt
    end: StrictInt
    candidates: CandidateList | None = None


class Closed(BaseModel):
    model_config = CLOSED
    _has_few_fields = model_validator(mode="before")(_few_fields)


class LinkOptions(Closed):
    top_k: StrictInt = Field(0, ge=0, description="Also return up to this many ranked alternatives.")
    threshold: float | None = Field(
        None, ge=0, le=1, strict=True, description="Below it the entity is null. null means the model's own."
    )
    retrieval: Retrieval = Field(
        "hybrid", description="Where candidates come from: `dense` is the index alone, `aliases` the table."
    )
    offsets: OffsetUnit = Field("codepoint", description="The unit of every start and end, sent or returned.")
    detector: DetectorName | None = Field(None, description="By default, the server's own: usually `bert`.")
    expressions: StrictBool = Field(False, description="Add dates, times, money and percentages.")
    reference_date: Annotated[date, BeforeValidator(_iso_date)] | None = Field(
        None, description="Gives its year to dates that have none."
    )
    explain: StrictBool = Field(False, description="Say in `found_by` what found each mention.")
    types: Annotated[list[TypeName], Field(fail_fast=True, max_length=MOST_TYPES)] | None = Field(
        None, description="Return only mentions whose entity has one of these types. It never relinks."
    )
    concepts: StrictBool = Field(False, description="Also link common nouns and terms, as type CONCEPT.")
    summary: StrictBool = Field(False, description="Add `entities`: each one once, most salient first.")

    def options(self) -> Options:
        check_types(self.types or ())
        return Options(**{name: getattr(self, name) for name in LinkOptions.model_fields})


class LinkRequest(LinkOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"text": "Marie Curie moved to Paris."}]})

    text: StrictStr
    spans: Annotated[list[Annotated[GivenSpan, FEW_FIELDS]], SPANS] | None = None

    def document(self) -> Document:
        spans = None if self.spans is None else [Span(span.start, span.end) for span in self.spans]
        return Document(self.text, spans)


class FilteredDocument(Closed):
    text: StrictStr
    spans: Annotated[list[Annotated[FilteredSpan, FEW_FIELDS]], SPANS] | None = None
    candidates: CandidateSets | None = None

    def document(self) -> Document:
        spans = [Span(span.start, span.end, span.candidates) for span in self.spans or ()]
        return Document(self.text, None if self.spans is None else spans, self.candidates)

    @property
    def is_filtered(self) -> bool:
        return self.candidates is not None or any(span.candidates is not None for span in self.spans or ())


class CandidatesRequest(LinkOptions, FilteredDocument):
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


class BatchRequest(LinkOptions):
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
    mentions: list[Mention]
    entities: Annotated[list[SalientEntity] | None, SUMMARY] = None


class CandidatesReply(LinkReply):
    unknown_candidates: list[str | int]


class LinkedDocument(BaseModel):
    id: str | int
    mentions: list[Mention]
    entities: Annotated[list[SalientEntity] | None, SUMMARY] = None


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
    threshold: float
    threads: int
    batch_tokens: int
    limits: Limits
