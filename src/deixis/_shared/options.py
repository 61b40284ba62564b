"""The options of one request. The HTTP API's fields and the flags of `deixis link` are made from them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from numbers import Integral, Real
from typing import Annotated, TypedDict, get_args

from pydantic import Field
from pydantic.fields import FieldInfo

from deixis._shared.errors import InputError
from deixis._shared.languages import AUTO, language_code
from deixis._shared.types import DetectorName, OffsetUnit, Retrieval


@dataclass(frozen=True)
class Options:
    top_k: Annotated[int, Field(ge=0, description="Also give up to this many ranked alternatives.")] = 0
    threshold: Annotated[
        float | None,
        Field(ge=0, le=1, description="Below this score the entity is null. By default, the model's."),
    ] = None
    retrieval: Annotated[
        Retrieval,
        Field(description="Where candidates come from: the vector index (dense), the alias table, or both."),
    ] = "hybrid"
    offsets: Annotated[OffsetUnit, Field(description="The unit of every start and end.")] = "codepoint"
    detector: Annotated[
        DetectorName | None,
        Field(description="What finds the mentions. By default the server's: usually bert."),
    ] = None
    expressions: Annotated[bool, Field(description="Also find dates, times, money and percentages.")] = False
    reference_date: Annotated[date | None, Field(description="Gives its year to dates that have none.")] = (
        None
    )
    explain: Annotated[bool, Field(description="Say in found_by what found each mention.")] = False
    types: Annotated[
        Collection[str] | None,
        Field(description="Keep only the mentions whose entity has one of these types, such as Person."),
    ] = None
    concepts: Annotated[bool, Field(description="Also link terms, such as inflation, as type CONCEPT.")] = (
        False
    )
    summary: Annotated[
        bool, Field(description="Also list each entity and unlinked name once, by salience.")
    ] = False
    language: Annotated[
        str, Field(description="The text's language, as a code such as de. With auto, it is detected.")
    ] = AUTO

    def __post_init__(self) -> None:
        if not isinstance(self.top_k, Integral) or self.top_k < 0:
            raise InputError(f"top_k: must be a whole number from 0, not {self.top_k!r}")
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(f"threshold: must be from 0 to 1, not {self.threshold!r}")
        language_code(self.language)
        check_choice("retrieval", self.retrieval, Retrieval)
        check_choice("offsets", self.offsets, OffsetUnit)
        if self.detector is not None:
            check_choice("detector", self.detector, DetectorName)
        if not isinstance(self.reference_date, date | None):
            raise InputError(f"reference_date: must be a datetime.date, not {self.reference_date!r}")
        if self.types is not None:
            is_list = isinstance(self.types, Collection) and not isinstance(self.types, str)
            if not (is_list and self.types and all(isinstance(name, str) for name in self.types)):
                raise InputError('types: must list at least one type, such as ["Person"], or be left out')


class LinkOptions(TypedDict, total=False):
    """`Options` as the keywords of `link` and `link_many`. Type checkers need it written out."""

    top_k: int
    threshold: float | None
    retrieval: Retrieval
    offsets: OffsetUnit
    detector: DetectorName | None
    expressions: bool
    reference_date: date | None
    explain: bool
    types: Collection[str] | None
    concepts: bool
    summary: bool
    language: str


# Each option's description and bounds.
OPTION_FIELDS: dict[str, FieldInfo] = {
    name: get_args(hint)[1] for name, hint in Options.__annotations__.items()
}


def check_choice(name: str, value: object, choices: object) -> None:
    if value not in get_args(choices):
        raise InputError(f"{name}: must be one of {', '.join(get_args(choices))}, not {value!r}")
