"""The options of one call, checked."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from numbers import Integral, Real
from typing import TypedDict, get_args

from deixis._shared.errors import InputError
from deixis._shared.types import DetectorName, OffsetUnit, Retrieval


class LinkOptions(TypedDict, total=False):
    """The keywords of `link` and `link_many`. docs/api.md describes them."""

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


@dataclass(frozen=True)
class Options:
    top_k: int = 0
    threshold: float | None = None
    retrieval: Retrieval = "hybrid"
    offsets: OffsetUnit = "codepoint"
    detector: DetectorName | None = None
    expressions: bool = False
    reference_date: date | None = None
    explain: bool = False
    types: Collection[str] | None = None
    concepts: bool = False
    summary: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.top_k, Integral) or self.top_k < 0:
            raise InputError(f"top_k: must be a whole number from 0, not {self.top_k!r}")
        if self.threshold is not None and not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(f"threshold: must be from 0 to 1, not {self.threshold!r}")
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


def check_choice(name: str, value: object, choices: object) -> None:
    if value not in get_args(choices):
        raise InputError(f"{name}: must be one of {', '.join(get_args(choices))}, not {value!r}")
