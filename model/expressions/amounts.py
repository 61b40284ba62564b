"""Money and percentages."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import regex
from babel import Locale
from babel.numbers import get_currency_name, get_currency_precision, get_territory_currencies

from deixis._shared.types import Money
from deixis.model.expressions.numbers import (
    DIGITS,
    END,
    GAP,
    JOINT,
    NUMBER,
    POWERS,
    QUANTITY,
    SCALE,
    SPACE,
    START,
    VAGUE_NUMBER,
    Expression,
    number_value,
)

# The currency that each of these words means in English prose, unless it is qualified.
DEFAULTS = dict.fromkeys(["dollar", "dollars", "dlrs", "bucks", "u.s. dollar", "u.s. dollars"], "USD")
DEFAULTS |= dict.fromkeys(["pound", "pounds", "pounds sterling", "stg"], "GBP")
DEFAULTS |= {"yuan": "CNY", "won": "KRW", "renminbi": "CNY", "euro": "EUR", "euros": "EUR"}
HUNDREDTHS = {"cent": "USD", "cents": "USD", "pence": "GBP", "euro cents": "EUR"}
PREFIXES = {"U.S.$": "USD", "US$": "USD", "C$": "CAD", "S$": "SGD", "RM": "MYR", "DM": "DEM", "dlrs": "USD"}
PREFIXES |= {"¥": "JPY", "₽": "RUB", "₦": "NGN", "₺": "TRY", "₴": "UAH", "Rs": "Rs", "Rs.": "Rs"}
COUNTRY_IN_SYMBOL = regex.compile(r"(?:U\.?S\.?|HK|NZ)(?=\s?\$)")
# Also everyday words or weights, so the context must be about money.
AMBIGUOUS_UNITS = frozenset(
    ["pound", "pounds", "won", "mark", "marks", "real", "reals", "sol", "soles", "dram", "drams"]
)
NOT_UNITS = regex.compile(
    r"unit|right|fund|currenc|gold|silver|platinum|palladium|^(?:som|ley|leone|kip)$|\W"
)
MONEY_WORDS = regex.compile(
    r"(?i)\b(?:costs?|pays?|paid|worth|priced?|fees?|fined?|spen[dt]|earn(?:s|ed)?|sold|salary)\b"
)
CONTEXT_CHARACTERS = 50
# A quotation, or a text too short to tell, may have an amount as German, French or Spanish writes it.
FOREIGN_SCALE = regex.compile(
    r"(?i)\s(?:mi[oa]|mrd|mds?|tsd|mill?|[mb]ill(?:ionen|iarden?|iards?|ón|ones|ions))\b"
)
THOUSANDS_OR_DECIMALS = regex.compile(r"[1-9]\d{0,2}\.\d{3}")

PER_CENT = rf"(?:{SPACE}?%|{JOINT}?(?i:percent(?:age{GAP}points?)?|per{GAP}cent|pct)\b)"
DASHES = "-–‐‑‒－"
# Plus or minus. Not a dash that touches the word before it, nor the "minus" of "plus or minus" or a sum.
SIGN = (
    rf"(?<sign>−|(?<![^\s(\[{{=:,;|>~≈\"'“‘])[{DASHES}+]"
    rf"|(?<!(?i:plus{GAP}or|\d|{SCALE}){GAP})(?i:minus|negative){GAP})?"
)
# "12 100%" is two cells of a table.
PERCENT = regex.compile(rf"{START}{SIGN}(?!\d{{1,3}}\ [1-9]\d\d(?!\ \d))(?<number>{QUANTITY}){PER_CENT}")
RANGE_WORD = rf"(?:\s?[-–]\s?|{GAP}(?:to|or){GAP})"
SIGNED = rf"(?<signed>{SIGN}(?<number>{NUMBER}))"
# Searched backwards from an amount. A year opens no range.
RANGE_START = regex.compile(
    rf"(?r)(?:{START}{SIGNED}(?<!\d{{4}}){RANGE_WORD}|\b(?i:between){GAP}{SIGNED}{GAP}and{GAP})"
)
RANGE_END = regex.compile(
    rf"[-–](?<number>{NUMBER}){END}|{GAP}to{GAP}(?={SIGN}\p{{Sc}}?(?<later>{NUMBER}){END})"
)


class Currencies:
    """Currency names, symbols and codes, from Unicode's locale data."""

    def __init__(self) -> None:
        english = Locale("en")
        current = {code for country in english.territories for code in get_territory_currencies(str(country))}
        self.names: dict[str, str] = {}
        by_unit: dict[str, set[str]] = defaultdict(set)
        for code in sorted(english.currencies, key=lambda code: code in current):
            for count in (1, 2):
                name = get_currency_name(code, count, english).lower()
                if not NOT_UNITS.search(unit := name.split()[-1]):
                    self.names[name] = code
                    by_unit[unit].add(code)
        # A unit that several countries share stays as it is written.
        self.names |= {unit: min(codes) if len(codes) == 1 else "" for unit, codes in by_unit.items()}
        self.names |= DEFAULTS
        self.names |= {
            unit: min(live)
            for unit, codes in by_unit.items()
            if len(live := codes & current) == 1 and unit in ("yen", "ringgit", "ringgits", "rand", "baht")
        }
        self.symbols = {mark: code for code, mark in english.currency_symbols.items() if not mark.isalpha()}
        # Three capitals before a number are too often a word: "ALL 12", "TOP 10".
        self.symbols |= {
            code: code
            for code in current
            - {"ALL", "TOP", "CUP", "TRY", "MAD", "BOB", "SOS", "GEL", "PHP", "AMD", "COP", "PEN"}
        } | PREFIXES
        units = [*by_unit, *DEFAULTS, *HUNDREDTHS, *(name for name in self.names if name.count(" ") > 1)]
        self.pattern = regex.compile(
            rf"{START}{SIGN}(?:(?<symbol>\L<symbols>|[A-Z]{{1,2}}\$)"
            # "USD-5" is a label more often than a debt.
            rf"(?:\s?(?<sign>(?<!\p{{L}})[{DASHES}−+])|\s?)(?<number>(?=[\d.]){NUMBER})"
            rf"|(?:(?<number>{QUANTITY})|{VAGUE_NUMBER}){JOINT}"
            rf"(?<unit>(?:(?:U\.S\.|\p{{Lu}}\p{{L}}{{1,20}}|new){GAP}){{0,2}}?(?i:\L<units>)|\L<codes>)"
            rf"|(?<number>{DIGITS}){SPACE}?(?<symbol>€)(?!\ ?\d)){END}",
            symbols=list(self.symbols),
            units=units,
            codes=[symbol for symbol in self.symbols if len(symbol) == 3 and symbol.isupper()],
        )


currencies = cache(Currencies)


def find_amounts(text: str, start: int, end: int) -> Iterator[Expression]:
    for match in PERCENT.finditer(text, start, end):
        if (value := number_value(match["number"])) is not None:
            if opening := _range_start(match):
                yield Expression(*opening[0], "PERCENT", opening[1])
            yield Expression(*match.span(), "PERCENT", _signed(match, value))
    known = currencies()
    for match in known.pattern.finditer(text, start, end):
        amount = number_value(match["number"]) if match["number"] else None
        if match["number"] and amount is None:
            continue
        written = " ".join((match["symbol"] or match["unit"]).split())
        unit = written.lower()
        if unit in AMBIGUOUS_UNITS and not _is_about_money(match):
            continue
        currency = HUNDREDTHS.get(unit) or known.symbols.get(written) or known.names.get(unit) or written
        if match["number"] and _may_be_foreign(match, currency):
            continue
        for span, value in _money_range(match, amount):
            money = Money(round(value / 100, 11) if value and unit in HUNDREDTHS else value, currency)
            country = COUNTRY_IN_SYMBOL.search(text, *span) if match["symbol"] else None
            yield Expression(*span, "MONEY", money, country.span() if country else None)


def _may_be_foreign(match: regex.Match[str], currency: str) -> bool:
    """As for "€2 Mrd.", which is not two euros, and "1.000 €", which is hardly one."""
    if FOREIGN_SCALE.match(match.string, match.end("number")):
        return True
    if not THOUSANDS_OR_DECIMALS.fullmatch(number := match["number"]):
        return False
    if currency == "EUR":
        return number.endswith("0") or match.start("symbol") > match.start("number")
    # English has no use for two more zeros, unless the currency has three decimals.
    return number.endswith("00") and get_currency_precision(currency) < 3


def _money_range(match: regex.Match[str], amount: float | None) -> list[tuple[tuple[int, int], float | None]]:
    """The amount's span and value, with those of the range's other end if that has no currency."""
    if amount is None:
        return [(match.span(), None)]
    whole = (match.span(), _signed(match, amount))
    if not match["symbol"] or match.start("symbol") > match.start("number"):
        return [*filter(None, [_range_start(match)]), whole]
    if not (closing := RANGE_END.match(match.string, match.end())):
        return [whole]
    scaled = _opening_value(match["number"], closing["number"] or closing["later"])
    opening = (match.span(), _signed(match, scaled or amount))
    return (
        [opening, (closing.span("number"), number_value(closing["number"]))]
        if closing["number"]
        else [opening]
    )


def _range_start(match: regex.Match[str]) -> tuple[tuple[int, int], float] | None:
    """As in MUC-6, the "10" of "10 to 15 percent" has a tag of its own."""
    opening = RANGE_START.match(match.string, max(0, match.start() - CONTEXT_CHARACTERS), match.start())
    value = _opening_value(opening["number"], match["number"]) if opening else None
    if not opening or value is None:
        return None
    return (opening.span("signed"), _signed(opening, value))


def _signed(match: regex.Match[str], value: float) -> float:
    return -value if value and match["sign"] and match["sign"] != "+" else value


def _opening_value(first: str, last: str) -> float | None:
    """The "10" of "10 to 15 million" is ten million. None if the first is far too large to open a range."""
    low, high = number_value(first), number_value(last)
    if low is None or high is None:
        return None
    scale: float = 10 ** POWERS.get(last.lower().split()[-1], 0)
    return next((value for value in (low * scale, low) if value < 10 * high), None)


def _is_about_money(match: regex.Match[str]) -> bool:
    before = match.string[max(0, match.start() - CONTEXT_CHARACTERS) : match.start()]
    is_weight = match.string.startswith(" of ", match.end()) or "weigh" in before
    return not is_weight and bool(regex.search(SCALE, match[0]) or MONEY_WORDS.search(before))
