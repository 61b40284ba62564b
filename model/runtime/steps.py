"""Linking a document is a task: a generator that yields the work which documents can share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from deixis.model.text.windows import Passage


@dataclass(frozen=True)
class EncodeStep:
    """Answered with each passage's mentions."""

    passages: Sequence[Passage]


class RankStep(ABC):
    """A block of mentions, answered with their ranked candidates. Only the backend knows what it holds."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of mentions."""


@dataclass(frozen=True)
class PauseStep:
    """Lets other documents go first, between two stretches of work that cannot be shared."""


Step = EncodeStep | RankStep | PauseStep
Outcome = TypeVar("Outcome")
Task = Generator[Step, Any, Outcome]


def finish(task: Task[Outcome], answer: Callable[[Step], object] = lambda step: None) -> Outcome:
    """Run one document's task by itself."""
    try:
        step = next(task)
        while True:
            step = task.send(answer(step))
    except StopIteration as finished:
        outcome: Outcome = finished.value
        return outcome
