"""The other ways to write a name: a surname, a short form, an acronym, a ticker, a place's adjective."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import regex

from deixis.index.aliases import LEGAL_FORM, trim, uninverted
from deixis.index.names import name_words
from deixis.index.title_tokens import FUNCTION_WORDS
from deixis.model.detection.mentions import LONGEST_NAME
from deixis.model.linking.honorifics import without_honorifics

GENERATIONS = frozenset(["jr", "sr", "ii", "iii", "iv"])
ACRONYM = regex.compile(r"\$?\p{Lu}(?:[.&]?\p{Ll}?\p{Lu}){1,6}\.?")
ADJECTIVE_ENDINGS = ("n", "an", "ian", "ese", "ish", "i")
PLACE_ENDINGS = ("", "a", "e", "o", "y", "ia", "ium", "ey", "and", "land", "istan")
SHORTEST_STEM = 3


@dataclass(frozen=True)
class ParsedName:
    written: str
    # In lower case, without an article, an honorific, a possessive or a legal form.
    words: tuple[str, ...]
    # Equal for names that differ only in those, or in accents, spacing or punctuation.
    key: str
    is_acronym: bool
    has_legal_form: bool

    @cached_property
    def initials(self) -> frozenset[str]:
        """With and without its legal form and its function words."""
        spellings = [list(self.words), name_words(self.written)]
        spellings += [[word for word in words if word not in FUNCTION_WORDS] for words in spellings]
        return frozenset("".join(word[0] for word in words) for words in spellings if len(words) >= 2)

    @property
    def has_generation(self) -> bool:
        return not GENERATIONS.isdisjoint(self.words)

    @property
    def fullness(self) -> tuple[int, int]:
        """Sorts a name after its short forms."""
        return len(self.words), len(self.key)


def parse_name(text: str, kind: str) -> ParsedName:
    written = " ".join(text[:LONGEST_NAME].split())
    return _parse(uninverted(written) if kind == "PERSON" and "," in written else written)


@lru_cache(maxsize=4096)
def _parse(written: str) -> ParsedName:
    bare = without_honorifics(written)
    while (shorter := trim(bare)) and shorter != bare:
        bare = shorter
    words = tuple(name_words(bare)) or (written,)
    has_legal_form = bare != written and bool(LEGAL_FORM.search(written))
    return ParsedName(written, words, "".join(words), bool(ACRONYM.fullmatch(bare)), has_legal_form)


def is_same_person(short: ParsedName, full: ParsedName) -> bool:
    """Whether `short` is `full` with words left out or cut short, as "J. Smith" is of "John Paul Smith"."""
    *given_names, last = short.words
    if short.has_legal_form or not given_names:
        return last in full.words and last not in GENERATIONS and not short.has_legal_form
    if GENERATIONS.intersection(short.words) != GENERATIONS.intersection(full.words):
        return False
    rest = iter(full.words)
    return all(any(word in (other, other[0]) for other in rest) for word in given_names) and last in rest


def is_short_form(short: ParsedName, full: ParsedName) -> bool:
    """Whether it is the start or the end of the other. "Israel" is no short form of "Bank of Israel"."""
    count = len(short.words)
    if count >= len(full.words):
        return False
    is_end = full.words[-count:] == short.words and full.words[-count - 1] not in FUNCTION_WORDS
    return is_end or full.words[:count] == short.words


def is_abbreviation(short: ParsedName, full: ParsedName) -> bool:
    """Whether its letters are the other's first and then later ones, in their order, as in most tickers."""
    rest = iter(full.key)
    return short.key[0] == full.key[0] and all(letter in rest for letter in short.key)


def place_keys(adjective: ParsedName) -> list[str]:
    """The keys of the places that this may be the adjective of. A linked "Kenyan" means Kenya, too."""
    key = adjective.key.removesuffix("s") if adjective.key.endswith(("ans", "is")) else adjective.key
    keys = _with_other_endings(key, ADJECTIVE_ENDINGS, PLACE_ENDINGS)
    return [*keys, f"{key}y", f"{key}istan"] if keys else []


def adjective_keys(place: ParsedName) -> list[str]:
    return _with_other_endings(place.key, PLACE_ENDINGS, ADJECTIVE_ENDINGS)


def _with_other_endings(key: str, old: tuple[str, ...], new: tuple[str, ...]) -> list[str]:
    stems = [key.removesuffix(ending) for ending in old if key.endswith(ending)]
    return [stem + end for stem in stems if len(stem) >= SHORTEST_STEM for end in new if stem + end != key]
