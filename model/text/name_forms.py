"""Rewrites a known name in its usual form: "Louis the Tenth", "Korea, Rep." and "Austen, Jane"."""

from collections.abc import Iterator

import regex
from text_to_num import alpha2digit

from deixis.index.names import name_key, roman_numeral
from deixis.model.text.cleaning import Edit
from deixis.model.text.fused_words import WORD_BEFORE
from deixis.model.text.known_names import MIN_LINKS, KnownNames

REGNAL = regex.compile(
    r" [Tt]he (?<=\b(?P<name>\p{Lu}\p{Ll}{2,20}) [Tt]he )"
    r"(?P<ordinal>(?:[Tt]wenty[- ])?(?i:first|second|third|[a-z]{3,9}th|\d\d?(?:st|nd|rd|th)))\b(?! \p{Lu})"
)
# "Gave John the fifth prize": an ordinal with no capital is an adjective if a noun may follow.
NOUN = regex.compile(r" (?!(?:\w{1,3}|\w+ed)\b)")
# The words of states' official names, and how statistics abbreviate them.
FULL_STATE_WORDS = """Arab Bolivarian Democratic Federal Federated Islamic Kingdom North People's
Plurinational Republic South State States United"""
STATE_WORDS = {word.lower(): word for word in FULL_STATE_WORDS.split()}
STATE_WORDS |= {"dem": "Democratic", "fed": "Federated", "rep": "Republic", "sts": "States"}
STATE_FORM = r"(?:the )?(?P<word>\L<words>)\b\.?+(?: (?P<word>\L<words>)\b\.?+){0,3}+(?P<of> of(?: the)?\b)?+"
INVERTED_STATE = regex.compile(
    rf"(?:, (?i:{STATE_FORM})(?! \p{{Lu}}[\p{{L}}.])| \((?i:{STATE_FORM})\))", words=list(STATE_WORDS)
)
LOWER_CASE_WORD = regex.compile(r" \p{Ll}")
NAME_WORD = r"\p{Lu}[\p{L}\p{M}'’-]{1,30}+"
PARTICLE = r"(?:v[ao]n|d(?:e[lnr]?|[aiu])|l[ae])\b"
# An entry of an index, a catalogue or a table. Within a sentence or a list, the two are usually two names.
INVERTED_PERSON = regex.compile(
    rf"(?<![\w'’-]|[\p{{L}},] )(?P<surname>(?:{NAME_WORD} )?{NAME_WORD}), "
    rf"(?P<given>\p{{Lu}}\.(?: ?\p{{Lu}}\.){{1,2}}+"
    rf"|{NAME_WORD}(?: (?:\p{{Lu}}\.|{NAME_WORD}|{PARTICLE})){{0,3}}+(?!(?<!\.) \p{{L}}))"
    r"(?:,? (?P<generation>[JS]r\b\.?))?"
)
GOES_ON = regex.compile(r", \p{L}|,? & ")
LINE_END = regex.compile(r"[.!]?[^\S\n]{0,9}$", regex.MULTILINE)


def regnal_numbers(text: str, names: KnownNames) -> Iterator[Edit]:
    for found in REGNAL.finditer(text):
        digits = alpha2digit(found["ordinal"].lower(), "en", threshold=0)[:-2]
        if not digits.isdigit() or int(digits) >= 40:
            continue
        numeral = roman_numeral(int(digits))
        is_adjective = found["ordinal"].islower() and NOUN.match(text, found.end())
        if not is_adjective and names.is_full_name(f"{found['name']} {numeral}"):
            yield found.start() + 1, found.end(), numeral


def inverted_states(text: str, names: KnownNames) -> Iterator[Edit]:
    for found in INVERTED_STATE.finditer(text):
        name, words = WORD_BEFORE.match(text, 0, found.start()), found.captures("word")
        if not name or name[0].islower() or words[0].islower():
            continue
        form = " ".join(STATE_WORDS[word.lower()] for word in words)
        if form in ("North", "South"):
            official = f"{form} {name[0].title()}"
            is_alone = not found["of"] and not LOWER_CASE_WORD.match(text, found.end())
            is_state = is_alone and names.score(official) >= MIN_LINKS
        else:
            official = f"{form}{(found['of'] or ' of').lower()} {name[0].title()}"
            # "Mexico, United States" is a list.
            is_inverted = found["of"] or form.endswith("Republic") or len(form) > len(" ".join(words))
            is_state = is_inverted and names.is_full_name(official)
        if is_state:
            yield name.start(), found.end(), official


def inverted_people(text: str, names: KnownNames) -> Iterator[Edit]:
    if not (entries := list(INVERTED_PERSON.finditer(text))):
        return
    usual = [" ".join(filter(None, found.group("given", "surname", "generation"))) for found in entries]
    for found, name, kind in zip(entries, usual, names.likeliest_types(usual), strict=True):
        if kind == "PERSON" and not _may_be_two(found, names):
            yield *found.span(), name


def _may_be_two(found: regex.Match[str], names: KnownNames) -> bool:
    """Whether the words may as well be a town and its state, a firm, a list or a sign-off."""
    written, surname, given = found.group(0, "surname", "given")
    whole, *parts = names.likeliest_types([written, surname, given])
    if whole in ("LOCATION", "ORGANIZATION") or parts == ["LOCATION", "LOCATION"]:
        return True
    if (" " in given and not given.isupper()) or found["generation"]:
        return False
    is_another_name = name_key(given) not in names.given_names and names.score(given) >= MIN_LINKS
    is_line = not found.start() or found.string[found.start() - 1] == "\n"
    is_sign_off = is_line and names.is_ordinary(surname) and LINE_END.match(found.string, found.end())
    return is_another_name or bool(is_sign_off or GOES_ON.match(found.string, found.end()))
