"""Linking a document is a generator that yields the work which documents can share."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from deixis.model.windows import Window


@dataclass(frozen=True)
class Encode:
    """Answered with the states of at least the first window. The document then asks for the rest."""

    windows: Sequence[Window]


@dataclass(frozen=True)
class Lookup:
    """Answered with each query's neighbours. `mentions` is how many the document will then rank."""

    queries: torch.Tensor
    mentions: int


Outcome = TypeVar("Outcome")
Steps = Generator[Encode | Lookup, Any, Outcome]
