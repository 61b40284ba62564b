from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis import InputError, Money
from deixis.model.expressions.finding import CHUNK_CHARACTERS, find_expressions
from deixis.model.runtime.steps import finish


def found(text, reference=None):
    return [(text[e.start : e.end], e.type, e.value) for e in finish(find_expressions(text, reference))]


@pytest.mark.parametrize(
    ("text", "words", "value"),
    [
        ("We met on Monday.", "Monday", "XXXX-WXX-1"),
        ("It is due on the 10th of October.", "10th of October", "XXXX-10-10"),
        ("On the twenty-first of May he left.", "twenty-first of May", "XXXX-05-21"),
        ("It opened on Friday, March 6, 1998.", "Friday, March 6, 1998", "1998-03-06"),
        ("Born 29 Feb. 2024 at home", "29 Feb. 2024", "2024-02-29"),
        ("in October,\r\n   1996", "October,\r\n   1996", "1996-10"),
        ("Sales fell in the third quarter of 1991.", "third quarter of 1991", "1991-Q3"),
        ("for the fourth quarter ended Sept. 30", "fourth quarter ended Sept. 30", "XXXX-Q4"),
        ("They marry this June.", "June", "XXXX-06"),
        ("by the end of 1991", "1991", "1991"),
        ("music of the 1970s", "1970s", "197X"),
        ("a 19th-century mill", "19th-century", "18XX"),
        ("stamped 2026-12-31", "2026-12-31", "2026-12-31"),
        ("stamped 31/12/2026", "31/12/2026", "2026-12-31"),
        ("stamped 01/02/2024", "01/02/2024", "2024-XX-XX"),
        ("SEE YOU ON TUESDAY", "TUESDAY", "XXXX-WXX-2"),
    ],
)
def test_dates(text, words, value):
    assert found(text) == [(words, "DATE", value)]


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("twelve o'clock noon", "T12:00"),
        ("midnight", "T00:00"),
        ("12:15 a.m.", "T00:15"),
        ("5 p.m. EST", "T17:00-05:00"),
        ("seven thirty pm", "T19:30"),
        ("1430 GMT", "T14:30Z"),
        ("eight o’clock in the evening", "T20:00"),
        ("23:05", "T23:05"),
    ],
)
def test_times(words, value):
    assert found(f"It starts at {words} sharp") == [(words, "TIME", value)]


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("$5", Money(5, "USD")),
        ("US$43.6 million", Money(43_600_000, "USD")),
        ("€1,250.50", Money(1250.5, "EUR")),
        ("£3bn", Money(3e9, "GBP")),
        ("CHF 12", Money(12, "CHF")),
        ("20 million New Pesos", Money(2e7, "New Pesos")),
        ("several million dollars", Money(None, "USD")),
        ("two hundred and fifty Canadian dollars", Money(250, "CAD")),
        ("two and a half billion yen", Money(2.5e9, "JPY")),
        ("half a million euros", Money(5e5, "EUR")),
        ("28 cents", Money(0.28, "USD")),
        ("40 pounds", Money(40, "GBP")),
        ("15 percent", 15),
        ("twenty-five per cent", 25),
        ("8 1/2 pct", 8.5),
        ("-0.5%", -0.5),
    ],
)
def test_amounts_leave_their_modifiers_outside(words, value):
    kind = "MONEY" if isinstance(value, Money) else "PERCENT"
    assert found(f"It cost about {words} in all") == found(f"Worth over {words}.") == [(words, kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "thirty days before the end of the year",
        "The index rose 12 points yesterday.",
        "You may march on.",
        "May I ask?",
        "He weighs 180 pounds, and ran it in 3:45.",
        "Some 2000 soldiers came, and two won medals.",
        "on 31/31/2020",
    ],
)
def test_what_is_not_absolute_or_not_an_amount_has_no_tag(text):
    assert found(text) == []


def test_a_reference_date_completes_only_a_date_with_no_year():
    values = [value for *_, value in found("On June 3, and on June 4, 1999", date(2020, 1, 1))]
    assert values == ["2020-06-03", "1999-06-04"]


@pytest.mark.parametrize("shift", range(-24, 2, 3))
def test_an_expression_on_a_stretchs_border_is_found_once(shift):
    text = "x" * (CHUNK_CHARACTERS + shift) + " twenty five million dollars"
    assert found(text) == [("twenty five million dollars", "MONEY", Money(25e6, "USD"))]


PIECES = (
    "$ € 1 12 0 00 1999 . , : / - ٣ ² May Sept. of the third quarter half a and million one twenty point %"
)


@given(
    st.lists(
        st.sampled_from([*PIECES.split(), " ", " ", "pm", "dollars", "o'clock", "ſix"]) | st.text(max_size=2)
    )
)
def test_any_text_gives_stretches_in_order(tokens):
    text = "".join(tokens)
    borders = [border for item in finish(find_expressions(text, None)) for border in (item.start, item.end)]
    assert borders == sorted(borders)
    assert all(0 <= border <= len(text) for border in borders)


def test_over_http_an_expression_has_a_value_and_a_place_nests_in_money(tiny_client):
    body = {"text": "🎉 Then the firm Balan sold US$4 million on May 2.", "offsets": "utf16"}
    reply = tiny_client.post(
        "/link", json=body | {"expressions": True, "reference_date": "2001-12-31"}
    ).json()
    assert [
        (m["start"], m["end"], m["type"], m.get("value")) for m in reply["mentions"] if m["start"] in (28, 44)
    ] == [
        (28, 40, "MONEY", {"amount": 4e6, "currency": "USD"}),
        (28, 30, "LOCATION", None),
        (44, 49, "DATE", "2001-05-02"),
    ]
    assert all("value" not in mention for mention in tiny_client.post("/link", json=body).json()["mentions"])


def test_expressions_and_given_spans_exclude_each_other(tiny_linker):
    with pytest.raises(InputError, match="expressions"):
        tiny_linker.link("May 2", spans=[(0, 3)], expressions=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("half a percent", [("half a percent", 0.5)]),
        ("three-quarters of 1 percent", [("three-quarters of 1 percent", 0.75)]),
        ("between 10 and 20 percent", [("10", 10), ("20 percent", 20)]),
        ("down from 9 to 7 percent", [("9", 9), ("7 percent", 7)]),
        ("from -5 to 10 percent", [("-5", -5), ("10 percent", 10)]),
        ("between minus 2 and -1%", [("minus 2", -2), ("-1%", -1)]),
        ("0-5%", [("0", 0), ("5%", 5)]),
        ("from 1995 to 7 percent", [("7 percent", 7)]),
        ("a quarter-million euros", [("a quarter-million euros", Money(250_000, "EUR"))]),
        ("$10-15 million", [("$10", Money(10e6, "USD")), ("15 million", Money(15e6, "USD"))]),
        ("2 to 3 billion yen", [("2", Money(2e9, "JPY")), ("3 billion yen", Money(3e9, "JPY"))]),
        ("$500 to $2 million", [("$500", Money(500, "USD")), ("$2 million", Money(2e6, "USD"))]),
    ],
)
def test_fractions_and_ranges(text, expected):
    assert [(words, value) for words, kind, value in found(text) if kind != "DATE"] == expected


def values(text):
    return [value.amount if isinstance(value, Money) else value for *_, value in found(text)]


@given(
    st.integers(1_000_000, 10**12),
    st.sampled_from([",.", " .", " ,", "\xa0,", "\u202f,", "\u2009.", "'.", "’.", ".,"]),
    st.sampled_from([0, 0.25]),
    st.sampled_from(["{} euros", "€{}", "{}\xa0€", "EUR {}"]),
    st.sampled_from(["", "-", "−", "–", "+"]),
)
def test_an_amount_is_read_whole_and_with_its_sign(whole, marks, cents, form, sign):
    digits = f"{whole + cents:,.{2 if cents else 0}f}".translate(str.maketrans(",.", marks))
    words, amount = sign + form.format(digits), (whole + cents) * (1 if sign in "+" else -1)
    assert found(f"The balance ({words}) stood.") == [(words, "MONEY", Money(amount, "EUR"))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 500 euros", [2500]),
        ("2&nbsp;500&nbsp;000 euros", [2_500_000]),
        ("Rs 25,00,000", [2_500_000]),
        ("$1.250", [1.25]),
        ("10 000-15 500 euros", [10_000, 15_500]),
        ("twenty-\nfive mil-\nlion dollars", [25e6]),
        ("1234 000 euros", []),
        ("in 2019 500 euros", ["2019", 500]),
        ("on May 5 300 euros", ["XXXX-05-05", 300]),
        ("2021-03-15 500 euros", ["2021-03-15", 500]),
        ("In May 2 500 000 euros", ["XXXX-05", 2_500_000]),
        ("won 12 100%", [100]),
        ("up 1 000\u202f%", [1000]),
        ("-$5 million", [-5e6]),
        ("$-5", [-5]),
        ("minus 5 million dollars", [-5e6]),
        ("(-5%)", [-5]),
        ("from -$5 to $10 million", [-5e6, 10e6]),
        ("$5-$10", [5, 10]),
        ("$10 minus $5", [10, 5]),
        ("its price--$5--is low", [5]),
        ("plus or minus 3 percent", [3]),
        ("https://example.org/2021-03/5%20off", []),
    ],
)
def test_groups_of_digits_and_signs(text, expected):
    assert values(text) == expected


@given(st.integers(1850, 2030), st.integers(1, 40))
def test_a_range_of_years_runs_forward(first, length):
    assert values(f"in {first}–{(first + length) % 100:02}") == [str(first), str(first + length)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the 1999–00 season", ["1999", "2000"]),
        ("the 1999-00 season", ["1999", "2000"]),
        ("the 2011-12 season", ["2011", "2012"]),
        ("1998–02", ["1998", "2002"]),
        ("2021-03", ["2021-03"]),
        ("2021–03", ["2021-03"]),
        ("1990-85", ["1990"]),
        ("the 5th century BC", ["-04XX"]),
        ("the 5th century to the 3rd century B.C.", ["-04XX", "-02XX"]),
        ("in 1200 BC", ["-1199"]),
        ("In 44 BC senators met", ["-0043"]),
        ("1 BCE", ["0000"]),
        ("10,000 BC", ["-9999"]),
        ("March 15, 44 BC", ["-0043-03-15"]),
        ("the 1200s BC", ["-120X"]),
        ("1200–1150 BC", ["-1199", "-1149"]),
        ("from 500 to 400 BC", ["-0499", "-0399"]),
        ("27 BC – AD 14", ["-0026", "0014"]),
        ("the 2011 BC Lions", ["2011"]),
        ("On May 5 BC Hydro said", ["XXXX-05-05"]),
        ("12 BC residents", []),
    ],
)
def test_ranges_of_years_months_and_eras(text, expected):
    assert values(text) == expected


def test_spans_are_the_callers_after_an_escape():
    (item,) = finish(find_expressions(text := "A &amp; B lost -US$5&nbsp;million.", None))
    assert (text[item.start : item.end], text[slice(*item.place)]) == ("-US$5&nbsp;million", "US")


@pytest.mark.parametrize(
    "text",
    [
        "1.000 €",
        "1.125 €",
        "€ 2.500",
        "EUR 12.000",
        "€2 Mrd.",
        "$3 mil millones",
        "2 Billionen Euro",
        "2.500 Dollar",
        "$1.500",
        "CHF 12.000",
        "CHF 3 Mia.",
        "€5 Mill.",
    ],
)
def test_an_amount_as_other_languages_write_it_is_not_misread(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "amount"),
    [("€1.859", 1.859), ("€2.500 billion", 2.5e9), ("$5 bills", 5), ("$3.450", 3.45), ("KWD 1.500", 1.5)],
)
def test_an_english_amount_that_looks_like_one_is_read(text, amount):
    assert [value.amount for _, _, value in found(text)] == [amount]
