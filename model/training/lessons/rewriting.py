"""Rewrites edited prose into the text that people really send. The labels follow by rule."""

import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from deixis.index.wording import FUNCTION_WORDS
from deixis.model.text.casing import upper_case
from deixis.model.training.genres import Unlabelled
from deixis.model.training.lessons.lesson import Lesson, Role, Stretch

Text = list[Stretch]
PERSON = 0
# A full stop after an initial ends no sentence.
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b\w\.) +(?=[A-Z]|\Z)|\n")
SHORT_CHARACTERS = 300
STATES: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("scenes.toml").read_text("utf-8"))[
    "states"
]
SEPARATORS = ("\t", "    ", "  ", " | ", ", ", "; ", "\n", "\n", "\n- ", " / ")
# What a query or a headline leaves out.
FILLER = re.compile(r"\b(?:the|an?|is|was|are|were|which|that|has|had|been|also|its|his|her)\b ?", re.I)


def short_texts(lesson: Lesson, random: Random, sentences: int) -> Iterator[Text]:
    """Made of some sentences of a long lesson."""
    if len(lesson.text) > SHORT_CHARACTERS and lesson.genre.unlabelled is not Unlabelled.UNKNOWN:
        parts = _cut(lesson.stretches(), SENTENCE_END)
        named = [part for part in parts if any(item.role == Role.NAME for item in part)]
        count = min(
            len(named), sentences if lesson.genre.is_wiki else 1, len(lesson.text) // SHORT_CHARACTERS
        )
        yield from (_shortened(sentence, random) for sentence in random.sample(named, count))


def roughened(lesson: Lesson, random: Random) -> Text:
    """The whole lesson, most often as it is."""
    text = lesson.stretches()
    if lesson.genre.name == "aida" and random.random() < 0.5:
        text = _detokenised(text, random)
    if len(lesson.text) > SHORT_CHARACTERS and random.random() < 0.12:
        text = random.choice(list(_cut(text, re.compile("\n"))))
    if len(lesson.text) <= SHORT_CHARACTERS and lesson.genre.is_wiki and random.random() < 0.3:
        return _shortened(text, random)
    if lesson.genre.is_wiki and random.random() < 0.15:
        text = _short_names(text, random, keeps_first=True)
    for chance, change in (
        (0.07, _hard_wrapped),
        (0.15, _abbreviated_states),
        (0.1, _dashed),
        (0.05, _misspelt),
    ):
        text = change(text, random) if random.random() < chance else text
    return _recased(text, random, 0.25)


def _shortened(sentence: Text, random: Random) -> Text:
    """A sentence as it is, or as a query, a headline, a post or a list."""
    if random.random() < 0.45:
        sentence = _short_names(sentence, random, keeps_first=False)
    for chance, change in ((0.4, _abbreviated_states), (0.3, _dashed), (0.05, _misspelt)):
        sentence = change(sentence, random) if random.random() < chance else sentence
    forms: list[Callable[[Text, Random], Text]] = [_clause, _query, _headline, _hashtags, _listed]
    form = random.choices([None, *forms], [40, 20, 18, 8, 7, 7])[0]
    if form is None or not any(stretch.role == Role.NAME for stretch in sentence):
        return _recased(sentence, random, 0.35)
    return _recased(form(sentence, random), random, 0.85 if form is _query else 0.2)


def _cut(text: Text, border: re.Pattern[str]) -> Iterator[Text]:
    part: Text = []
    for stretch in text:
        first, *others = border.split(stretch.text) if stretch.role <= Role.UNSURE else [stretch.text]
        part.append(stretch.spelled(first))
        for other in others:
            if first == "." and len(part) > 1 and len(part[-2].text) <= 2 and "\n" not in stretch.text:
                part.append(stretch.spelled(f" {other}"))
                continue
            yield part
            part = [stretch.spelled(other)]
    if any(stretch.text for stretch in part):
        yield part


def _unlabelled(text: Text, change: Callable[[str], str]) -> Text:
    return [
        stretch.spelled(change(stretch.text)) if stretch.role <= Role.UNSURE else stretch for stretch in text
    ]


def _detokenised(text: Text, random: Random) -> Text:
    def closed(words: str) -> str:
        words = re.sub(r" (?=[.,;:!?)%]|'s\b|n't\b|' )|(?<=[($]) ", "", words)
        return re.sub(r"(?<=[.\"])\n", lambda _: random.choice([" ", " ", "\n", "\n\n"]), words)

    return _unlabelled(text, closed)


def _short_names(text: Text, random: Random, keeps_first: bool) -> Text:
    """People by one name, so that the context must tell who is meant."""
    seen: set[int] = set()
    place = -1 if random.random() < 0.9 else 0
    short = []
    for stretch in text:
        words = stretch.text.split()
        is_full_name = stretch.type == PERSON and 2 <= len(words) <= 3 and all(map(str.istitle, words))
        if (
            is_full_name
            and len(words[place]) > 3
            and (not keeps_first or stretch.entity in seen or random.random() < 0.3)
        ):
            stretch = stretch.spelled(words[place])
        seen.add(stretch.entity)
        short.append(stretch)
    return short


def _abbreviated_states(text: Text, random: Random) -> Text:
    style = random.randrange(3) // 2
    return [
        stretch.spelled(STATES[stretch.text][style])
        if stretch.text in STATES and before.text == ", "
        else stretch
        for before, stretch in zip([Stretch(""), *text], text, strict=False)
    ]


def _dashed(text: Text, random: Random) -> Text:
    dashed = list(text)
    for i in range(1, len(text) - 1):
        is_between = text[i - 1].role == text[i + 1].role == Role.NAME
        if is_between and text[i].text in (" and ", " to ", " with ", " against "):
            dashed[i] = Stretch(random.choice(["-", "-", "–", "/", " - ", "—"]))
    return dashed


def _misspelt(text: Text, random: Random) -> Text:
    def slip(name: str) -> str:
        i = random.randrange(2, len(name) - 2)
        slips = (
            name[:i] + name[i + 1 :],
            name[: i + 1] + name[i:],
            name[:i] + name[i + 1] + name[i] + name[i + 2 :],
        )
        return random.choice(slips)

    return [
        item.spelled(slip(item.text))
        if item.role == Role.NAME and len(item.text) > 8 and random.random() < 0.3
        else item
        for item in text
    ]


def _hard_wrapped(text: Text, random: Random) -> Text:
    width, column, wrapped = random.randint(25, 80), 0, []
    for stretch in text:
        words = stretch.text.split(" ")
        for i, word in enumerate(words):
            is_wrapped = i > 0 and column + len(word) + 4 > width
            column = len(word.rpartition("\n")[2]) + (0 if is_wrapped or "\n" in word else column + (i > 0))
            words[i] = word if i == 0 else "\n" + word if is_wrapped else " " + word
        wrapped.append(stretch.spelled("".join(words)))
    return wrapped


def _around_a_name(text: Text, random: Random, words_before: int, words_after: int) -> Text:
    centre = random.choice([i for i, stretch in enumerate(text) if stretch.role == Role.NAME])
    kept = [text[centre]]
    for step, budget in ((-1, words_before), (1, words_after)):
        i = centre + step
        while 0 <= i < len(text) and (budget > 0 or text[i].role != Role.PLAIN):
            words = re.findall(r"\s*\S+\s*|\s+", text[i].text)
            taken = words if text[i].role != Role.PLAIN else words[-budget:] if step < 0 else words[:budget]
            kept.insert(0 if step < 0 else len(kept), text[i].spelled("".join(taken)))
            budget -= len([word for word in taken if word.strip()])
            if len(taken) < len(words):
                break
            i += step
    return kept


def _clause(text: Text, random: Random) -> Text:
    return [*_around_a_name(text, random, random.choice([0, 0, 2, 5]), random.randint(3, 8)), Stretch(".")]


def _query(text: Text, random: Random) -> Text:
    kept = _around_a_name(text, random, random.choice([0, 0, 1, 3]), random.choice([0, 1, 2, 3, 4]))
    kept = _unlabelled(
        kept, lambda words: re.sub(r" +", " ", FILLER.sub("", re.sub(r"'s\b|[^\w\s]", " ", words)))
    )
    is_hasty = random.random() < 0.5
    return [item.spelled(re.sub(r"['’.:!,]", "", item.text)) if is_hasty else item for item in kept]


def _headline(text: Text, random: Random) -> Text:
    kept = _unlabelled(
        _around_a_name(text, random, random.randint(0, 6), 8), lambda words: FILLER.sub("", words)
    )
    return [stretch.spelled(_title_case(stretch.text)) for stretch in kept] if random.random() < 0.6 else kept


def _hashtags(text: Text, random: Random) -> Text:
    """Names turn into tags where they stand, or join a row of tags at the end."""
    is_lower, is_trailing = random.random() < 0.5, random.random() < 0.5
    body: list[Text] = []
    tags: list[Text] = []
    for stretch in _around_a_name(text, random, 7, 7):
        joined = re.sub(r"\W", "", stretch.text)
        is_word = stretch.role == Role.CONCEPT or (
            stretch.role == Role.PLAIN and stretch.text.strip() == joined
        )
        if (stretch.role == Role.NAME or is_word) and 3 < len(joined) < 24 and random.random() < 0.7:
            tag = [
                Stretch(" #" if is_trailing else "#"),
                stretch.spelled(joined.lower() if is_lower else joined),
            ]
            if is_trailing or stretch.role != Role.PLAIN:
                (tags if is_trailing else body).append(tag)
                continue
        body.append([stretch])
    random.shuffle(tags)
    return [stretch for part in (*body, *tags) for stretch in part]


def _listed(text: Text, random: Random) -> Text:
    """The names alone, as in a list, an index or the rows of a table."""
    separator, is_inverted = random.choice(SEPARATORS), random.random() < 0.35
    has_numbers, columns = random.random() < 0.4, random.choice([2, 3, 9])
    listed: Text = []
    for number, name in enumerate((stretch for stretch in text if stretch.role == Role.NAME), start=1):
        listed.append(inverted(name) if is_inverted and separator != ", " else name)
        if has_numbers:
            listed.append(Stretch(f"{random.choice([separator, ', '])}{random.randrange(400)}"))
        listed.append(Stretch("\n" if number % columns == 0 else separator))
    return listed[:-1]


def inverted(name: Stretch) -> Stretch:
    given, _, surname = name.text.rpartition(" ")
    return (
        name.spelled(f"{surname}, {given}") if name.type == PERSON and given and surname.isalpha() else name
    )


def _title_case(words: str) -> str:
    return " ".join(
        word if word in FUNCTION_WORDS else word[:1].upper() + word[1:] for word in words.split(" ")
    )


def _recased(text: Text, random: Random, chance: float) -> Text:
    if random.random() >= chance:
        return text
    style = random.choices(["lower", "upper", "title", "mixed"], [60, 6 if chance > 0.5 else 18, 5, 17])[0]
    if style == "mixed":
        keeps = random.choice([0, 0.3, 0.6])
        return [
            item.spelled(item.text.lower()) if item.role >= Role.NAME and random.random() >= keeps else item
            for item in text
        ]
    change = {"lower": str.lower, "upper": upper_case, "title": _title_case}[style]
    return [stretch.spelled(change(stretch.text)) for stretch in text]
