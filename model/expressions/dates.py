"""Absolute dates. A part that the text leaves open is X in the value."""

from collections.abc import Callable, Iterator
from datetime import date

import regex
from dateutil.parser import parserinfo

from deixis.model.expressions.numbers import END, GAP, JOINT, ORDINAL, START, Expression, ordinal_value

NAMES = parserinfo()
MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
SHORT_MONTHS = "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept|Sep|Oct|Nov|Dec"
MONTH = rf"(?<month>(?i:{MONTHS})\b|(?:{SHORT_MONTHS}|{SHORT_MONTHS.upper()})\b\.?)"
DAYS = "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday"
WEEKDAY = rf"(?<weekday>(?i:{DAYS})|(?:Mon|Tues?|Thu(?:rs?)?|Fri)\.)"
DAY = rf"(?<day>{ORDINAL}|[0-3]?\d){END}"
YEAR = r"(?<year>[12]\d{3})"
OF_YEAR = rf"(?:\ ?,?{GAP}(?:of{GAP})?{YEAR})"
MONTH_AND_DAY = rf"(?:{MONTH}{GAP}{DAY}|{DAY}{GAP}(?:of{GAP})?{MONTH}){OF_YEAR}?"
BEFORE_A_DATE = (
    r"(?<=\b(?i:in|since|until|till|by|from|of|to|for|through|during|before|after|between|and|last|next|this"
    r"|early|late|mid|every|each|until|circa)[\s-]{1,12})"
)
# A plural, as in "2000 soldiers".
COUNTED = r"\s{1,12}(?:GMT|people|\p{Ll}{2,20}(?<![sui]|wa|ha)s)\b"
SEASONS = {"spring": "SP", "summer": "SU", "autumn": "FA", "fall": "FA", "winter": "WI"}
HOLIDAYS = {
    "christmas eve": "12-24",
    "christmas day": "12-25",
    "christmas": "12-25",
    "boxing day": "12-26",
    "new year's eve": "12-31",
    "new year's day": "01-01",
    "valentine's day": "02-14",
    "halloween": "10-31",
}
# Any leap year, to check a day that has none.
LEAP_YEAR = 2000

Match = regex.Match[str]


def _year(match: Match, usual: str) -> str:
    return match.groupdict().get("year") or usual


def _calendar(match: Match, usual_year: str) -> str | None:
    month = NAMES.month(match["month"].rstrip(".")) if not match["month"].isdigit() else int(match["month"])
    year, day = _year(match, usual_year), match.groupdict().get("day")
    # "may" and "march" are verbs, and text in lower case gives no way to tell.
    if match["month"] in ("may", "march") and not (day and match["year"]):
        return None
    return _checked(year, month or 0, ordinal_value(day)) if day else f"{year}-{month:02}"


def _checked(year: str, month: int, day: int) -> str | None:
    try:
        date(int(year) if year.isdigit() else LEAP_YEAR, month, day)
    except ValueError:
        return None
    return f"{year}-{month:02}-{day:02}"


def _in_figures(match: Match, _: str) -> str | None:
    """Where day and month could be either way round, only the year is certain."""
    year, one, other = match["year"].rjust(4, "X"), int(match["one"]), int(match["other"])
    readings = {_checked(year, one, other), _checked(year, other, one)} - {None}
    return readings.pop() if len(readings) == 1 else f"{year}-XX-XX" if readings else None


def _part_of_year(match: Match, usual_year: str) -> str | None:
    if match.groupdict().get("month") and not match["year"]:
        usual_year = usual_year if _calendar(match, usual_year) else "XXXX"
    letter, number = match["part"][0].upper(), ordinal_value(match["number"])
    return (
        f"{_year(match, usual_year)}-{letter}{number}" if 1 <= number <= (4 if letter == "Q" else 2) else None
    )


def _weekday(match: Match, _: str) -> str:
    return f"XXXX-WXX-{1 + (NAMES.weekday(match['weekday'][:3]) or 0)}"


def _holiday(match: Match, usual_year: str) -> str:
    name = " ".join(match["name"].lower().replace("’", "'").split())
    return f"{_year(match, usual_year)}-{HOLIDAYS[name]}"


HOLIDAY = "|".join(name.replace(" ", GAP).replace("'", "['’]") for name in HOLIDAYS)
FORMS: list[tuple[str, Callable[[Match, str], str | None]]] = [
    (rf"{YEAR}-(?<month>\d\d)-(?<day>\d\d)", _calendar),
    (r"(?<one>\d\d?)(?<mark>[/.])(?<other>\d\d?)(?P=mark)(?<year>[12]\d{3}|(?<=/)\d\d)", _in_figures),
    (rf"(?:{WEEKDAY}\ ?,?{GAP}(?:the{GAP})?)?{MONTH_AND_DAY}", _calendar),
    (rf"{MONTH}{OF_YEAR}", _calendar),
    (
        rf"(?:{BEFORE_A_DATE}|(?!(?i:May|March|August)\b))(?=(?i:{MONTHS})\b){MONTH}(?!\ \p{{Lu}}\p{{Ll}})",
        _calendar,
    ),
    (WEEKDAY, _weekday),
    (
        rf"(?i:fiscal{GAP})?(?<number>{ORDINAL}){JOINT}(?<part>(?i:quarter|half(?={OF_YEAR})))"
        rf"(?:{GAP}(?:of{GAP})?(?i:fiscal{GAP})?{YEAR}|\ ?,?{GAP}(?i:end(?:ed|ing)){GAP}{MONTH_AND_DAY})?",
        _part_of_year,
    ),
    (rf"(?<part>[QH])(?<number>\d){OF_YEAR}|(?<part>Q)(?<number>\d)", _part_of_year),
    (
        rf"(?<name>(?i:spring|fall)(?={OF_YEAR})|(?i:summer|autumn|winter)(?!\ \p{{Lu}}\p{{Ll}})"
        rf"|(?<=\b(?i:this|last|next|in\ the|since\ the)\s)(?:spring|fall)(?!\ (?:of|in)\b)){OF_YEAR}?",
        lambda match, year: f"{_year(match, year)}-{SEASONS[match['name'].lower()]}",
    ),
    (rf"(?<name>(?i:{HOLIDAY})){OF_YEAR}?", _holiday),
    (
        r"(?<decade>[12]\d\d|['’]\d)0['’]?s",
        lambda match, _: f"{match['decade'].lstrip('’' + chr(39)).rjust(3, 'X')}X",
    ),
    (
        rf"(?<number>{ORDINAL}){JOINT}(?i:century)",
        lambda match, _: f"{max(ordinal_value(match['number']) - 1, 0):02}XX",
    ),
    # Four digits are a year after a word that leads to one. Recent ones also are unless they count something.
    (
        rf"(?i:fiscal{GAP}(?:year{GAP})?){YEAR}|{BEFORE_A_DATE}(?<year>1\d{{3}}|20\d\d)(?!{COUNTED})"
        rf"|(?<!\d-|[#+]|No\.\ )(?<year>1[89]\d\d|20[0-4]\d)(?!-\d{{3}}\b|(?<=00){COUNTED})",
        lambda match, _: match["year"],
    ),
    (
        r"(?<=\b(?<century>[12]\d)\d\d[-–])(?<end>\d\d)(?![-–]\d)",
        lambda match, _: match["century"] + match["end"],
    ),
]
PATTERNS = [(regex.compile(rf"{START}(?:{pattern}){END}"), value) for pattern, value in FORMS]


def find_dates(text: str, start: int, end: int, reference: date | None) -> Iterator[Expression]:
    """Matches of different forms may overlap."""
    usual_year = f"{reference.year:04}" if reference else "XXXX"
    for pattern, value_of in PATTERNS:
        for match in pattern.finditer(text, start, end):
            if value := value_of(match, usual_year):
                yield Expression(*match.span(), "DATE", value)
