"""Truecasing: restores the usual letter case to text that is in capitals or in lower case."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path

import regex

from deixis.index.word_forms import read_word_forms
from deixis.model.text.addresses import URL

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
SENTENCE = regex.compile(r"(?:[^\n.!?]++|[.!?](?!\s))++[.!?]?")
LONGEST_ACRONYM = 4
# Lower-case forms count this many times, since Wikipedia's many titles capitalise common words.
LOWER_CASE_VOTES = 3
MIN_WORD_COUNT, MIN_PAIR_COUNT = 3, 4
QUOTED_TITLE = regex.compile(r'"\p{Lu}[^"\n]{0,60}"')
PRONOUNS = frozenset(
    ["I", "Me", "My", "You", "Your", "We", "Us", "Our", "He", "She", "It", "They", "This", "That"]
)
# Text in lower case may still hold capitals: a sentence's first letter, "I", and acronyms.
CAPITALISED = regex.compile(r"\p{Lu}\p{M}*\p{Ll}")
FIRST_WORD = regex.compile(r"^\P{L}*\p{L}")
# Hashtags, user names and URLs. Their case says nothing about the writer's, and is left alone.
HANDLE = regex.compile(rf"(?<!\w)[#@]\w++|{URL}")


class Recaser:
    """`forms` holds the usual spelling of words and of the word pairs that differ from their words."""

    def __init__(self, forms: Mapping[str, str]) -> None:
        self.forms = forms

    @classmethod
    def open(cls, path: Path) -> "Recaser":
        return cls(read_word_forms(path))

    def is_ordinary(self, word: str) -> bool:
        """Whether the word is usually in lower case."""
        return self.forms.get(word.lower(), "").islower()

    def recase(self, text: str) -> str:
        """Change only letter case, so that every offset still holds."""
        prose = HANDLE.sub(lambda handle: " " * len(handle[0]), text)
        writer_skips_capitals = skips_capitals(prose)
        recased = list(SENTENCE.sub(lambda found: self._sentence(found[0], writer_skips_capitals), prose))
        for handle in HANDLE.finditer(text):
            recased[handle.start() : handle.end()] = handle[0]
        return "".join(recased)

    def with_capitals(self, text: str) -> str:
        """Where the writer skips capitals, each word in lower case gets its usual ones. Offsets hold."""

        def capitalised(sentence: regex.Match[str]) -> str:
            words = WORD.findall(sentence[0])
            return self._respelt(sentence[0], words, [word.islower() for word in words])

        return SENTENCE.sub(capitalised, text) if skips_capitals(text) else text

    def _sentence(self, sentence: str, writer_skips_capitals: bool) -> str:
        words = WORD.findall(sentence)
        needs_recasing = self._in_capitals(words)
        if writer_skips_capitals and words and words[0].islower():
            needs_recasing = [
                is_upper or word.islower() for word, is_upper in zip(words, needs_recasing, strict=True)
            ]
        return self._respelt(sentence, words, needs_recasing)

    def _respelt(self, sentence: str, words: list[str], needs_recasing: list[bool]) -> str:
        if not any(needs_recasing):
            return sentence
        usual = self._usual_forms(words)
        usual[0] = usual[0][0].upper() + usual[0][1:]
        chosen = (
            form if is_needed and len(form) == len(word) else word
            for word, form, is_needed in zip(words, usual, needs_recasing, strict=True)
        )
        return WORD.sub(lambda _: next(chosen), sentence)

    def _in_capitals(self, words: list[str]) -> list[bool]:
        """Mark the words in capitals, except initials and lone short words, which are acronyms."""
        capitals = [word.isupper() for word in words]
        if all(capitals):
            return capitals
        is_long_upper = [
            False,
            *(upper and len(word) > 1 for word, upper in zip(words, capitals, strict=True)),
            False,
        ]
        return [
            is_long_upper[i + 1]
            and (
                len(word) > LONGEST_ACRONYM
                or is_long_upper[i]
                or is_long_upper[i + 2]
                or self._is_capitalised_name(word)
            )
            for i, word in enumerate(words)
        ]

    def _is_capitalised_name(self, word: str) -> bool:
        return len(word) == LONGEST_ACRONYM and self.forms.get(word.lower(), "").istitle()

    def _usual_forms(self, words: list[str]) -> list[str]:
        lowered = [word.lower() for word in words]
        usual = [self.forms.get(word) or _guess(word) for word in lowered]
        pairs = [self.forms.get(" ".join(pair), "") for pair in pairwise(lowered)]
        # Of two pairs that share a word, the one that is a name comes last and wins.
        for i in sorted(range(len(pairs)), key=lambda i: pairs[i].istitle()):
            if pairs[i]:
                usual[i : i + 2] = pairs[i].split(" ")
        return usual


def skips_capitals(text: str) -> bool:
    """Whether no word is capitalised but the first of a sentence."""
    return not any(CAPITALISED.search(FIRST_WORD.sub("", found[0])) for found in SENTENCE.finditer(text))


def upper_case(text: str) -> str:
    """Convert to upper case without changing the length, so that every offset still holds."""
    upper = text.upper()
    return (
        upper if len(upper) == len(text) else "".join(c.upper() if len(c.upper()) == 1 else c for c in text)
    )


def _guess(word: str) -> str:
    """A word that was never seen is most likely a name."""
    return word.upper() if len(word) <= 3 else word.capitalize()


def count_forms(weighted_texts: Iterable[tuple[str, int]]) -> list[str]:
    """Learn a `Recaser`'s forms from ordinary text."""
    words: Counter[str] = Counter()
    pairs: Counter[str] = Counter()
    for text, weight in weighted_texts:
        for sentence in SENTENCE.findall(QUOTED_TITLE.sub(" ", text)):
            if sentence.isupper():
                continue
            inner = WORD.findall(sentence)[1:]
            words.update(inner * weight)
            pairs.update(list(map(" ".join, pairwise(inner))) * weight)
    usual = _most_common(words, MIN_WORD_COUNT)
    exceptions = [
        pair
        for lowered, pair in _most_common(pairs, MIN_PAIR_COUNT).items()
        if pair != " ".join(usual.get(word) or _guess(word) for word in lowered.split(" "))
        and PRONOUNS.isdisjoint(pair.split(" "))
    ]
    # A capitalised word is what `_guess` gives anyway.
    kept = [form for word, form in usual.items() if form != _guess(word) or len(word) == LONGEST_ACRONYM]
    return sorted(kept + exceptions)


def _most_common(counts: Mapping[str, int], min_count: int) -> dict[str, str]:
    best: dict[str, tuple[int, str]] = defaultdict(lambda: (0, ""))
    for form, count in counts.items():
        if count >= min_count:
            votes = count * LOWER_CASE_VOTES if form.islower() else count
            best[form.lower()] = max(best[form.lower()], (votes, form))
    return {lowered: form for lowered, (_, form) in best.items()}
