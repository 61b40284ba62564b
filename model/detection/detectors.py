"""The detector interface, and the BERT detector."""

from dataclasses import dataclass, replace
from typing import Protocol

from deixis._shared.arrays import Ints
from deixis._shared.languages import ENGLISH
from deixis.index.store import Store
from deixis.model.detection.mentions import Mentions
from deixis.model.runtime.steps import EncodeStep, Task
from deixis.model.text.casing import Recaser
from deixis.model.text.windows import Passage, WindowTokenizer


class Detector(Protocol):
    def detect(self, text: str, spans: Ints, dictionary_matches: Ints) -> Task[Mentions]:
        """Return the caller's spans and the detected mentions, which include the dictionary matches."""

    def in_language(self, language: str) -> "Detector":
        """The same detector, with that language's aliases if it uses any."""


@dataclass(frozen=True)
class BertDetector:
    tokenizer: WindowTokenizer
    store: Store | None = None
    concept_threshold: float | None = None
    # It knows the usual letter case of English words.
    recaser: Recaser | None = None

    def detect(self, text: str, spans: Ints, dictionary_matches: Ints) -> Task[Mentions]:
        store, threshold = self.store, self.concept_threshold
        passages = [
            Passage(text, window, spans, dictionary_matches, store=store, concept_threshold=threshold)
            for window in self.tokenizer.windows(text, self.recaser)
        ]
        parts = yield EncodeStep(passages)
        concepts = None if threshold is None else Mentions.join([part.concepts for part in parts])
        return replace(Mentions.join(parts), concepts=concepts)

    def in_language(self, language: str) -> "BertDetector":
        if language == ENGLISH:
            return self
        return replace(self, store=self.store and self.store.in_language(language), recaser=None)
