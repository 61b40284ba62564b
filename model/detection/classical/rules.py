"""The five passes of Mikheev, Moens and Grover 1999."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from deixis.model.detection.classical.gazetteer import Gazetteer
from deixis.model.detection.classical.grammar import Grammar
from deixis.model.detection.classical.partial_match import NameIndex, PartialMatch, find_matches, match_at
from deixis.model.detection.classical.rule_document import RuleDocument, WordSpan
from deixis.model.detection.classical.tokens import TypedSpan
from deixis.model.runtime.steps import PauseStep, Task
from deixis.model.text.casing import Recaser

PASSES = ("sure-fire rules", "partial match 1", "relaxed rules", "partial match 2", "headlines")
LONGEST_HEADLINE_NAME = 5
WORDS_BETWEEN_PAUSES = 3000

# Decides whether to accept a partial match.
MatchClassifier = Callable[[RuleDocument, PartialMatch], bool]


@dataclass(frozen=True)
class MaximumEntropy:
    """With two outcomes, the model is a logistic regression: accept where the weights sum above zero."""

    weights: Mapping[str, float]

    def __call__(self, document: RuleDocument, match: PartialMatch) -> bool:
        return sum(self.weights.get(feature, 0) for feature in match.features) > 0


@dataclass(frozen=True)
class Rules:
    gazetteer: Gazetteer
    classifier: MatchClassifier
    recaser: Recaser
    grammar: Grammar = field(default_factory=Grammar)

    def find(self, text: str) -> Task[list[TypedSpan]]:
        for document in self.passes(text):
            if len(document.words) > WORDS_BETWEEN_PAUSES:
                yield PauseStep()
        return document.found()

    def passes(self, text: str) -> Iterator[RuleDocument]:
        """Yield the document after each pass."""
        document = RuleDocument(text, self.recaser.recase(text), self.recaser.is_ordinary, self.grammar)
        document.assign_symbols(self.gazetteer.first_names)
        document.apply(self.grammar.rules[1], PASSES[0])
        yield document
        self._match_parts(document, PASSES[1])
        yield document
        document.mark_known(self.gazetteer)
        document.apply(self.grammar.rules[3], PASSES[2])
        self._accept_known(document)
        yield document
        self._match_parts(document, PASSES[3])
        for first, (after, kind) in document.known.items():
            document.claim(WordSpan(first, after, kind, PASSES[3]))
        document.apply(self.grammar.rules[4], PASSES[3])
        yield document
        self._match_headlines(document)
        yield document

    def _match_parts(self, document: RuleDocument, found_by: str) -> None:
        for match in list(find_matches(document, self.gazetteer, found_by)):
            if self.classifier(document, match):
                document.claim(match.name)

    def _accept_known(self, document: RuleDocument) -> None:
        """Accept gazetteer matches. A word that is also a surname here waits for the next pass."""
        entries = [WordSpan(first, after, kind, PASSES[2]) for first, (after, kind) in document.known.items()]
        for name in entries:
            if name.after - name.first > 1:
                document.claim(name)
        surnames = {document.words[name.after - 1] for name in document.names if name.type == "PERSON"}
        for name in entries:
            if document.words[name.first] not in surnames:
                document.claim(name)

    def _match_headlines(self, document: RuleDocument) -> None:
        index = NameIndex(document)
        for indices in document.headlines:
            document.is_taken[indices.start : indices.stop] = [False] * len(indices)
            for first in indices:
                if not document.is_taken[first] and (
                    name := self._headline_name(document, first, indices.stop, index)
                ):
                    document.claim(name)

    def _headline_name(
        self, document: RuleDocument, first: int, stop: int, index: NameIndex
    ) -> WordSpan | None:
        length, kind = self.gazetteer.match(document.words, first)
        for after in range(min(stop, first + LONGEST_HEADLINE_NAME), first + max(length, 1) - 1, -1):
            if document.words[first][0].isalpha() and not self.grammar.bars_name(
                document.words[after - 1].lower()
            ):
                match = match_at(document, first, after, index, self.gazetteer, PASSES[4])
                if match and self.classifier(document, match):
                    return match.name
        is_plain_word = length == 1 and document.is_common(document.words[first])
        return WordSpan(first, first + length, kind, PASSES[4]) if length and not is_plain_word else None
