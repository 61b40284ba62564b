"""Augmentation: turns edited prose into queries, headlines, lists and noisy text, and keeps its labels."""

import re
import tomllib
from collections.abc import Callable, Iterator
from itertools import dropwhile
from pathlib import Path
from random import Random

from deixis.index.title_tokens import FUNCTION_WORDS
from deixis.model.text.casing import upper_case
from deixis.training.data.corpora import Unlabelled
from deixis.training.data.examples import Example, Role, Segment

Segments = list[Segment]
PERSON = 0
# A full stop after an initial ends no sentence.
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b\w\.) +(?=[A-Z]|\Z)|\n")
SHORT_CHARACTERS = 300
TEMPLATE_FILE = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))
STATES: dict[str, list[str]] = TEMPLATE_FILE["states"]
SEPARATORS = ("\t", "    ", "  ", " | ", ", ", "; ", "\n", "\n", "\n- ", " / ")
# Words that a query or a headline leaves out.
FILLER = re.compile(r"\b(?:the|an?|is|was|are|were|which|that|has|had|been|also|its|his|her)\b ?", re.I)


def short_texts(example: Example, random: Random, sentences: int) -> Iterator[Segments]:
    """Samples sentences with names from a long example, and augments each as a short text of its own."""
    if len(example.text) > SHORT_CHARACTERS and example.corpus.unlabelled is not Unlabelled.UNKNOWN:
        parts = _split_at(example.segments(), SENTENCE_END)
        named = [part for part in parts if any(item.role == Role.NAME for item in part)]
        limit = sentences if example.corpus.is_wiki else 1
        count = min(len(named), limit, len(example.text) // SHORT_CHARACTERS)
        yield from (_shortened(sentence, random) for sentence in random.sample(named, count))


def augment(example: Example, random: Random) -> Segments:
    """Applies a few random changes to a whole example. Most examples come back unchanged."""
    text = example.segments()
    if example.corpus.name == "aida" and random.random() < 0.5:
        text = _detokenised(text, random)
    if len(example.text) > SHORT_CHARACTERS and random.random() < 0.12:
        text = random.choice(list(_split_at(text, re.compile("\n"))))
    if len(example.text) <= SHORT_CHARACTERS and example.corpus.is_wiki and random.random() < 0.3:
        return _shortened(text, random)
    if example.corpus.is_wiki and random.random() < 0.15:
        text = _short_names(text, random, keeps_first=True)
    changes = ((0.07, _hard_wrapped), (0.15, _abbreviated_states), (0.1, _dashed), (0.05, _misspelt))
    for chance, change in changes:
        text = change(text, random) if random.random() < chance else text
    return _recased(text, random, 0.25)


def _shortened(sentence: Segments, random: Random) -> Segments:
    """Keeps a sentence whole, or turns it into a clause, a query, a headline, a post or a list."""
    if random.random() < 0.45:
        sentence = _short_names(sentence, random, keeps_first=False)
    for chance, change in ((0.4, _abbreviated_states), (0.3, _dashed), (0.05, _misspelt)):
        sentence = change(sentence, random) if random.random() < chance else sentence
    forms: list[Callable[[Segments, Random], Segments]] = [_clause, _query, _headline, _hashtags, _listed]
    form = random.choices([None, *forms], [40, 20, 18, 8, 7, 7])[0]
    if form is None or not any(segment.role == Role.NAME for segment in sentence):
        return _recased(sentence, random, 0.35)
    return _recased(form(sentence, random), random, 0.85 if form is _query else 0.2)


def _split_at(text: Segments, border: re.Pattern[str]) -> Iterator[Segments]:
    part: Segments = []
    for segment in text:
        first, *others = border.split(segment.text) if segment.role <= Role.UNSURE else [segment.text]
        part.append(segment.with_text(first))
        for other in others:
            if first == "." and len(part) > 1 and len(part[-2].text) <= 2 and "\n" not in segment.text:
                part.append(segment.with_text(f" {other}"))
                continue
            yield part
            part = [segment.with_text(other)]
    if any(segment.text for segment in part):
        yield part


def _unlabelled(text: Segments, change: Callable[[str], str]) -> Segments:
    return [item.with_text(change(item.text)) if item.role <= Role.UNSURE else item for item in text]


def _detokenised(text: Segments, random: Random) -> Segments:
    def close_gaps(words: str) -> str:
        words = re.sub(r" (?=[.,;:!?)%]|'s\b|n't\b|' )|(?<=[($]) ", "", words)
        return re.sub(r"(?<=[.\"])\n", lambda _: random.choice([" ", " ", "\n", "\n\n"]), words)

    return _unlabelled(text, close_gaps)


def _short_names(text: Segments, random: Random, keeps_first: bool) -> Segments:
    """Shortens people's full names to one word, so that the model must use the context."""
    seen: set[int] = set()
    index = -1 if random.random() < 0.9 else 0
    short = []
    for segment in text:
        words = segment.text.split()
        is_full_name = segment.type == PERSON and 2 <= len(words) <= 3 and all(map(str.istitle, words))
        can_shorten = is_full_name and len(words[index]) > 3
        if can_shorten and (not keeps_first or segment.entity in seen or random.random() < 0.3):
            segment = segment.with_text(words[index])
        seen.add(segment.entity)
        short.append(segment)
    return short


def _abbreviated_states(text: Segments, random: Random) -> Segments:
    style = random.randrange(3) // 2
    return [
        segment.with_text(STATES[segment.text][style])
        if segment.text in STATES and before.text == ", "
        else segment
        for before, segment in zip([Segment(""), *text], text, strict=False)
    ]


def _dashed(text: Segments, random: Random) -> Segments:
    dashed = list(text)
    for i in range(1, len(text) - 1):
        is_between = text[i - 1].role == text[i + 1].role == Role.NAME
        if is_between and text[i].text in (" and ", " to ", " with ", " against "):
            dashed[i] = Segment(random.choice(["-", "-", "–", "/", " - ", "—"]))
    return dashed


def _misspelt(text: Segments, random: Random) -> Segments:
    def typo(name: str) -> str:
        i = random.randrange(2, len(name) - 2)
        head, (first, second), tail = name[:i], (name[i], name[i + 1]), name[i + 2 :]
        typos = (head + second + tail, head + first + first + second + tail, head + second + first + tail)
        return random.choice(typos)

    return [
        item.with_text(typo(item.text))
        if item.role == Role.NAME and len(item.text) > 8 and random.random() < 0.3
        else item
        for item in text
    ]


def _hard_wrapped(text: Segments, random: Random) -> Segments:
    width, column, wrapped = random.randint(25, 80), 0, []
    for segment in text:
        words = segment.text.split(" ")
        for i, word in enumerate(words):
            is_wrapped = i > 0 and column + len(word) + 4 > width
            column = len(word.rpartition("\n")[2]) + (0 if is_wrapped or "\n" in word else column + (i > 0))
            words[i] = word if i == 0 else "\n" + word if is_wrapped else " " + word
        wrapped.append(segment.with_text("".join(words)))
    return wrapped


def _around_a_name(text: Segments, random: Random, words_before: int, words_after: int) -> Segments:
    centre = random.choice([i for i, segment in enumerate(text) if segment.role == Role.NAME])
    kept = [text[centre]]
    for step, budget in ((-1, words_before), (1, words_after)):
        i = centre + step
        while 0 <= i < len(text) and (budget > 0 or text[i].role != Role.PLAIN):
            words = re.findall(r"\s*\S+\s*|\s+", text[i].text)
            taken = words if text[i].role != Role.PLAIN else words[-budget:] if step < 0 else words[:budget]
            kept.insert(0 if step < 0 else len(kept), text[i].with_text("".join(taken)))
            budget -= len([word for word in taken if word.strip()])
            if len(taken) < len(words):
                break
            i += step
    return kept


def _clause(text: Segments, random: Random) -> Segments:
    """Its first word gets a capital, which teaches that an ordinary word may have one there."""
    kept = _around_a_name(text, random, random.choice([0, 0, 2, 5]), random.randint(3, 8))
    first, *rest = dropwhile(lambda segment: not segment.text.strip(), kept)
    opening = first.text.lstrip()
    opening = opening if first.role == Role.NAME else opening[:1].upper() + opening[1:]
    return [first.with_text(opening), *rest, Segment(".")]


def _query(text: Segments, random: Random) -> Segments:
    kept = _around_a_name(text, random, random.choice([0, 0, 1, 3]), random.choice([0, 1, 2, 3, 4]))
    kept = _unlabelled(
        kept, lambda words: re.sub(r" +", " ", FILLER.sub("", re.sub(r"'s\b|[^\w\s]", " ", words)))
    )
    is_bare = random.random() < 0.5
    return [item.with_text(re.sub(r"['’.:!,]", "", item.text)) if is_bare else item for item in kept]


def _headline(text: Segments, random: Random) -> Segments:
    kept = _around_a_name(text, random, random.randint(0, 6), 8)
    kept = _unlabelled(kept, lambda words: FILLER.sub("", words))
    return [item.with_text(_title_case(item.text)) for item in kept] if random.random() < 0.6 else kept


def _hashtags(text: Segments, random: Random) -> Segments:
    """Turns names into hashtags, either in place or in a row at the end."""
    is_lower, is_trailing = random.random() < 0.5, random.random() < 0.5
    body: list[Segments] = []
    tags: list[Segments] = []
    for segment in _around_a_name(text, random, 7, 7):
        joined = re.sub(r"\W", "", segment.text)
        is_one_plain_word = segment.role == Role.PLAIN and segment.text.strip() == joined
        is_word = segment.role == Role.CONCEPT or is_one_plain_word
        if (segment.role == Role.NAME or is_word) and 3 < len(joined) < 24 and random.random() < 0.7:
            tag = [
                Segment(" #" if is_trailing else "#"),
                segment.with_text(joined.lower() if is_lower else joined),
            ]
            if is_trailing or segment.role != Role.PLAIN:
                (tags if is_trailing else body).append(tag)
                continue
        body.append([segment])
    random.shuffle(tags)
    return [segment for part in (*body, *tags) for segment in part]


def _listed(text: Segments, random: Random) -> Segments:
    """Keeps only the names, laid out as a list, an index or the rows of a table."""
    separator, is_inverted = random.choice(SEPARATORS), random.random() < 0.35
    has_numbers, columns = random.random() < 0.4, random.choice([2, 3, 9])
    listed: Segments = []
    for number, name in enumerate((segment for segment in text if segment.role == Role.NAME), start=1):
        listed.append(inverted(name) if is_inverted and separator != ", " else name)
        if has_numbers:
            listed.append(Segment(f"{random.choice([separator, ', '])}{random.randrange(400)}"))
        listed.append(Segment("\n" if number % columns == 0 else separator))
    return listed[:-1]


def inverted(name: Segment) -> Segment:
    given, _, surname = name.text.rpartition(" ")
    is_full_name = name.type == PERSON and given and surname.isalpha()
    return name.with_text(f"{surname}, {given}") if is_full_name else name


def _title_case(words: str) -> str:
    return " ".join(
        word if word in FUNCTION_WORDS else word[:1].upper() + word[1:] for word in words.split(" ")
    )


def _recased(text: Segments, random: Random, chance: float) -> Segments:
    if random.random() >= chance:
        return text
    style = random.choices(["lower", "upper", "title", "mixed"], [60, 6 if chance > 0.5 else 18, 5, 17])[0]
    if style == "mixed":
        keeps = random.choice([0, 0.3, 0.6])
        return [
            item.with_text(item.text.lower()) if item.role >= Role.NAME and random.random() >= keeps else item
            for item in text
        ]
    change = {"lower": str.lower, "upper": upper_case, "title": _title_case}[style]
    return [segment.with_text(change(segment.text)) for segment in text]
