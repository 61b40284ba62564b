"""A document as the rules see it: its words, their symbols, and the names claimed so far."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from deixis.model.detection.classical.gazetteer import COUNTRY, Gazetteer, countries
from deixis.model.detection.classical.grammar import EDGE, Grammar, Rule
from deixis.model.detection.classical.tokens import TypedSpan, sentences

NO_SHAPE: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class WordSpan:
    first: int
    after: int
    type: str
    found_by: str


class RuleDocument:
    """A document's words, with an empty word before and after each sentence."""

    def __init__(self, text: str, recased: str, is_common: Callable[[str], bool], grammar: Grammar) -> None:
        self._grammar, self.is_common = grammar, is_common
        self.words, self._spans = [""], [(0, 0)]
        self.headlines: list[range] = []
        self._starts: set[int] = set()  # Of sentences and quotations.
        has_body = not text.isupper()
        for sentence in sentences(recased):
            indices = range(len(self.words), len(self.words) + len(sentence.words))
            if (
                has_body
                and text[sentence.spans[0][0] : sentence.spans[-1][1]].isupper()
                and _is_prose(sentence.words)
            ):
                self.headlines.append(indices)
            self._starts.add(indices[0] + (not sentence.words[0][0].isalnum()))
            self.words += [*(word.replace("’", "'") for word in sentence.words), ""]
            self._spans += [*sentence.spans, (0, 0)]
        self._starts.update(i + 1 for i, word in enumerate(self.words) if word in '"“:')
        self.lower_case_words = {word for word in self.words if word.islower()}
        self.names: list[WordSpan] = []
        self.known: dict[int, tuple[int, str]] = {}
        self._shapes = [NO_SHAPE] * len(self.words)
        self._symbols = [EDGE] * len(self.words)
        # Headlines are masked until the last pass.
        self.is_taken = [not word for word in self.words]
        for i in (i for indices in self.headlines for i in indices):
            self.is_taken[i] = True

    def assign_symbols(self, first_names: set[str]) -> None:
        """Give each word outside the headlines its symbol."""
        inner = {word for i, word in enumerate(self.words) if i not in self._starts and not self.is_taken[i]}
        symbols: dict[tuple[str, bool], tuple[frozenset[str], str]] = {}
        for i, word in enumerate(self.words):
            if not self.is_taken[i]:
                key = word, word in inner
                if key not in symbols:
                    shape = self._shape(*key, first_names)
                    symbols[key] = shape, self._grammar.symbol(word.lower(), shape, None)
                self._shapes[i], self._symbols[i] = symbols[key]

    def _shape(self, word: str, is_seen_inside: bool, first_names: set[str]) -> frozenset[str]:
        if not word[0].isupper() and not (word[0].isalpha() and word[1:] != word[1:].lower()):
            return frozenset(
                ["Number"] if word.lstrip(".")[:1].isdigit() else ["Word"] if word[0].isalpha() else []
            )
        is_common, is_first = self.is_common(word), word in first_names
        if self._grammar.bars_name(word.lower()) or (is_common and not is_seen_inside and not is_first):
            return NO_SHAPE
        form = ["Initial"] if len(word.rstrip(".")) == 1 else ["Capitals"] if word.isupper() else []
        return frozenset(["Name", *form, *["Common"] * is_common, *["First"] * is_first])

    def opens_sentence(self, index: int) -> bool:
        return index in self._starts

    def is_name_word(self, index: int) -> bool:
        return not self.is_taken[index] and "Name" in self._shapes[index]

    def mark_known(self, gazetteer: Gazetteer) -> None:
        """Tag the gazetteer matches that are not just a part of some longer name."""
        free = ["" if is_taken else word for word, is_taken in zip(self.words, self.is_taken, strict=True)]
        for first, after, kind in reversed(list(gazetteer.matches(free))):
            is_modifier = kind == "MISC" or (kind == "LOCATION" and after in self.known)
            if self.is_name_word(after) and not (is_modifier and self._can_follow_modifier(after)):
                continue
            if (
                self.is_name_word(first - 1)
                and after - first == 1
                and not self._is_modifier(first - 1, gazetteer)
            ):
                continue
            self.known[first] = after, kind
            mark = COUNTRY if kind == "LOCATION" and " ".join(free[first:after]) in countries() else kind
            for i in range(first, after):
                self._symbols[i] = self._grammar.symbol(
                    free[i].lower(), self._shapes[i], mark if i == first else "inside"
                )

    def _can_follow_modifier(self, index: int) -> bool:
        """As in "Italian Marco Rossi" and "Iranian Kurds", but not in "Italian Football Federation"."""
        return index in self.known or "Common" not in self._shapes[index] or "First" in self._shapes[index]

    def _is_modifier(self, index: int, gazetteer: Gazetteer) -> bool:
        return gazetteer.types.get(self.words[index]) == "MISC"

    def apply(self, rules: list[Rule], found_by: str) -> None:
        symbols, count = "".join(self._symbols), len(self.names)
        for rule in rules:
            if len(self.names) > count:
                symbols, count = "".join(self._symbols), len(self.names)
            for match in rule.pattern.finditer(symbols):
                self.claim(WordSpan(*match.span("name"), rule.type, found_by))

    def claim(self, name: WordSpan) -> None:
        if not any(self.is_taken[name.first : name.after]):
            self.names.append(name)
            self.is_taken[name.first : name.after] = [True] * (name.after - name.first)
            self._symbols[name.first : name.after] = self._grammar.claimed(name.type, name.after - name.first)

    def unclaimed_runs(self) -> Iterator[tuple[int, int]]:
        """Each run of capitalised words that nothing has claimed."""
        first = 0
        for i in range(len(self.words)):
            if not self.is_name_word(i):
                if first < i:
                    yield first, i
                first = i + 1

    def span(self, name: WordSpan) -> tuple[int, int]:
        return self._spans[name.first][0], self._spans[name.after - 1][1]

    def found(self) -> list[TypedSpan]:
        names = sorted(self.names, key=lambda name: name.first)
        return [TypedSpan(*self.span(name), name.type, name.found_by) for name in names]


def _is_prose(words: list[str]) -> bool:
    """A row of figures is no headline."""
    return sum(word[0].isdigit() for word in words) < 2
