"""The rules that make a document agree with itself, on made-up scores."""

import re

import numpy as np
import pytest

from deixis.model.detection.mentions import DETECTED
from deixis.model.linking.agreement import LOCATION, ORGANIZATION, PERSON, Agreement
from deixis.model.linking.calibration import Ranked
from deixis.model.linking.honorifics import FEMALE, Genders

THRESHOLD = 0.35
GENDERS = Genders({"marie": "female", "pierre": "male"})


@pytest.fixture(scope="module")
def agreed(linker):
    store = linker._engine.store

    def agreed(marked, *candidates, allowed=None):
        """Each <name> has its type and its candidates' scores. Gives each one's entity."""
        text, ranked = re.sub("[<>]", "", marked), []
        for i, (name, (kind, scores)) in enumerate(
            zip(re.finditer("<.*?>", marked), candidates, strict=True)
        ):
            rows, start, end = (
                store.entities.resolve(list(scores)),
                name.start() - 2 * i,
                name.end() - 2 * i - 2,
            )
            assert (rows >= 0).all()
            ranked.append(
                Ranked(start, end, DETECTED, kind, 1.0, True, rows, np.array([*scores.values()], float))
            )
        listed = allowed and store.entities.resolve(allowed)
        result = Agreement(GENDERS, text, ranked, store, THRESHOLD, lambda *_: listed).agreed()
        for item in result:
            assert item.scores.sum() <= 1 and (np.diff(item.scores) <= 0).all()
        linked = (item.rows[item.scores >= THRESHOLD] for item in result)
        return [store.entities.title(int(rows[0])) if len(rows) else None for rows in linked]

    return agreed


BANK, BOARD = "European Central Bank", "England and Wales Cricket Board"


def test_an_acronym_follows_its_definition_wherever_it_stands(agreed):
    wrong = ORGANIZATION, {BOARD: 0.8}
    text = "<ECB> meets. The <European Central Bank> (<ECB>) met."
    assert agreed(text, wrong, (ORGANIZATION, {BANK: 0.9}), wrong) == [BANK] * 3


@pytest.mark.parametrize(
    "definition",
    [
        "event cost budget (<ECB>)",
        "Event and Cost Budget, or <ECB>,",
        "event cost budget (hereinafter referred to as the “<ECB>”)",
    ],
)
def test_an_acronym_of_something_unknown_gets_no_entity(agreed, definition):
    bank = ORGANIZATION, {BANK: 0.9}
    assert agreed(f"Our {definition} is due. Send the <ECB>.", bank, bank) == [None, None]


def test_an_acronym_that_is_right_stays_though_its_full_name_was_not_found(agreed):
    assert agreed("the european central bank (<ECB>)", (ORGANIZATION, {BANK: 0.9})) == [BANK]


@pytest.mark.parametrize("ticker", ["[ticker: <KO>]", "ticker <KO>,"])
def test_a_ticker_follows_its_company(agreed, ticker):
    firm = "The Coca-Cola Company"
    found = agreed(f"<Coca-Cola> {ticker}", (ORGANIZATION, {firm: 0.9}), (ORGANIZATION, {"Knockout": 0.5}))
    assert found == [firm, firm]


def test_a_party_after_a_person_defines_nothing(agreed):
    person, party = "Olaf Scholz", "Social Democratic Party of Germany"
    assert agreed("<Scholz> (<SPD>)", (PERSON, {person: 0.9}), (ORGANIZATION, {party: 0.9})) == [
        person,
        party,
    ]


@pytest.mark.parametrize(
    ("honorific", "meant"), [("Mr. ", "Pierre Curie"), ("Madame ", "Marie Curie"), ("", "Curie (unit)")]
)
def test_an_honorific_chooses_between_two_bearers(agreed, honorific, meant):
    people = [(PERSON, {name: 0.9}) for name in ("Marie Curie", "Pierre Curie")]
    text = f"<Marie Curie> and <Pierre Curie> came. {honorific}<Curie> spoke."
    assert agreed(text, *people, (PERSON, {"Curie (unit)": 0.5}))[2] == meant


def test_initials_are_no_honorific():
    assert [GENDERS.of(name, 0, len(name)) for name in ("Ms Rao", "ms. rao", "MS Rao")] == [
        FEMALE,
        FEMALE,
        None,
    ]


def test_a_private_persons_surname_gets_no_entity_but_a_place_keeps_its_own(agreed):
    text = "<Odile Lincoln> rang. <Lincoln> is in <Lincoln>."
    town = "Lincoln, Nebraska"
    found = agreed(text, (PERSON, {}), (PERSON, {"Abraham Lincoln": 0.5}), (LOCATION, {town: 0.7}))
    assert found == [None, None, town]


def test_a_surname_that_surely_means_someone_else_stays(agreed):
    found = agreed("<Odile Mozart> plays <Mozart>", (PERSON, {}), (PERSON, {"Wolfgang Amadeus Mozart": 0.8}))
    assert found == [None, "Wolfgang Amadeus Mozart"]


def test_a_firms_first_word_follows_it_unless_it_is_a_place(agreed):
    text, town = "<Naples Joinery Ltd> is in <Naples>. <Naples> is cheap.", {"Naples": 0.5}
    assert agreed(text, (ORGANIZATION, {}), (LOCATION, town), (ORGANIZATION, town)) == [None, "Naples", None]


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("<Tesco> (Source: <CNN>)", (ORGANIZATION, "Tesco"), (ORGANIZATION, "CNN")),
        ("<Unisys> (<US>)", (ORGANIZATION, "Unisys"), (LOCATION, "United States")),
        ("<Unisys Asia> (<USA>)", (ORGANIZATION, "Unisys"), (LOCATION, "United States")),
        ("<Bob B. Cole> (<BBC>)", (PERSON, "Nat King Cole"), (ORGANIZATION, "BBC")),
    ],
)
def test_a_source_or_a_country_in_brackets_is_no_acronym(agreed, text, first, second):
    assert agreed(text, *((kind, {title: 0.9}) for kind, title in (first, second))) == [first[1], second[1]]


def test_a_ticker_follows_its_company_past_the_exchange(agreed):
    firm, exchange = "The Coca-Cola Company", "New York Stock Exchange"
    mentions = ((ORGANIZATION, {title: 0.9}) for title in (firm, exchange, "Knockout"))
    assert agreed("<Coca-Cola> (<NYSE>: <KO>)", *mentions) == [firm, exchange, firm]


def test_a_custom_entity_keeps_its_name(linker):
    listed = ["Microsoft", {"id": "db-1", "name": "MSF"}]
    found = linker.link("Microsoft (MSF) said that MSF is fast.", candidates=listed).mentions
    assert found[-1].entity.id == "db-1"


def test_repeats_are_all_linked_or_none_but_two_senses_stay_apart(agreed):
    firm, river = "Amazon (company)", "Amazon River"
    mentions = [(ORGANIZATION, {firm: 0.8}), (ORGANIZATION, {firm: 0.2}), (LOCATION, {river: 0.6, firm: 0.3})]
    assert agreed("<Amazon> and <Amazon> on the <Amazon>", *mentions) == [firm, firm, river]
    assert agreed("<Amazon>, <Amazon>", (ORGANIZATION, {firm: 0.4}), (ORGANIZATION, {firm: 0.2})) == [
        None,
        None,
    ]


def test_the_callers_candidates_outrank_the_rules(agreed):
    mentions = (ORGANIZATION, {BANK: 0.9}), (ORGANIZATION, {BOARD: 0.8})
    assert agreed("<European Central Bank> (<ECB>)", *mentions, allowed=[BOARD])[1] == BOARD


def test_twins_add_up_and_namesakes_do_not(agreed):
    twins = {"Old City (Jerusalem)": 0.3, "Old City of Jerusalem": 0.25}
    assert agreed("<Old City>", (LOCATION, twins))[0] in twins
    assert agreed("<Portland>", (LOCATION, {"Portland, Maine": 0.3, "Portland, Oregon": 0.25})) == [None]
