"""What the pipeline asks of a detector, and BERT's answer to it."""

from dataclasses import dataclass, replace
from typing import Protocol

from deixis._shared.arrays import Ints
from deixis.index.store import Store
from deixis.model.detection.mentions import Mentions
from deixis.model.runtime.shared_work import Read, Task
from deixis.model.text.passages import Passage
from deixis.model.text.windows import WindowCutter


class Reader(Protocol):
    """A detector, as the linker sees it."""

    def read(self, text: str, spans: Ints, hints: Ints) -> Task[Mentions]:
        """The caller's spans, and the names found beside them. `hints` are where own entities are named."""


@dataclass(frozen=True)
class BertReader:
    cutter: WindowCutter
    store: Store | None = None
    least_concept: float | None = None

    def read(self, text: str, spans: Ints, hints: Ints) -> Task[Mentions]:
        passages = [
            Passage(text, window, spans, hints, store=self.store, least_concept=self.least_concept)
            for window in self.cutter.cut(text)
        ]
        parts = yield Read(passages)
        concepts = None if self.least_concept is None else Mentions.join([part.concepts for part in parts])
        return replace(Mentions.join(parts), concepts=concepts)
