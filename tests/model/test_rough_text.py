"""Text as people really send it. `benchmarks/text_kinds.py` gives each kind's rate on other inputs."""

import json
import runpy
from collections import defaultdict
from pathlib import Path
from statistics import mean

import pytest
from known_misses import missed


@pytest.fixture(scope="module")
def links(linker):
    def links(text):
        return [(item.text, item.entity.title) for item in linker.link(text).mentions if item.entity]

    return links


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("The samples were shipped to Switzer-\nland for analysis.", ["Switzerland"]),
        ("The study was funded by Micro-\nsoft and two charities.", ["Microsoft"]),
        ("Rainfall across Aus-\r\ntralia was below the average.", ["Australia"]),
        ("The prize was handed over by Nelson\nMandela at a short ceremony.", ["Nelson Mandela"]),
        ("Kenya\nUganda\nTanzania", ["Kenya", "Uganda", "Tanzania"]),
        ("Shares in Procter &amp; Gamble rose after the results.", ["Procter & Gamble"]),
        ("The ship docked in Hong&nbsp;Kong on Friday.", ["Hong Kong"]),
        ("Author: Austen, Jane", ["Jane Austen"]),
        ("Index: Lincoln, Abraham, 14, 88, 203", ["Abraham Lincoln"]),
        ("Director: Spielberg, Steven; running time 127 minutes", ["Steven Spielberg"]),
        (
            "Our Customer Insight Archive (CIA) holds all survey results. "
            "Ask the help desk for access to the CIA.",
            [],
        ),
        ("The Macron-Merkel meeting lasted three hours.", ["Emmanuel Macron", "Angela Merkel"]),
        ("Questions go to Victoria.Jordan@example.org, not to me.", []),
        ("Sunset over the harbour #travel #portugal #summer", ["Portugal"]),
        ("He bought coffee at a 7-Eleven on the way home.", ["7-Eleven"]),
        ("The S&P 500 rose 1% on Tuesday.", ["S&P 500"]),
        (
            "From        To          Gate\nOslo        Munich      12\nRiga        Prague      7",
            ["Oslo", "Munich", "Riga", "Prague"],
        ),
        ("Our foreign secretary, David Cameron, spoke.", ["David Cameron"]),
        (
            "I just saw billie eilish and lorde on tiktok and took an uber home",
            ["Billie Eilish", "Lorde", "TikTok", "Uber"],
        ),
        ("halo 4 release date", ["Halo 4"]),
        ("hardees near me", ["Hardee's"]),
        ("Earlier surveys in Kenya12 reported a lower prevalence.", ["Kenya"]),
        ("A trial run in Denmark² found no such effect.", ["Denmark"]),
        ("Shares in NestlÃ© fell after the recall.", ["Nestlé"]),
        ("We had lunch at McDonaldâ€™s near the station.", ["McDonald's"]),
        ("Latest newsAngela Merkel has published her memoirs.", ["Angela Merkel"]),
        ("Offices in CanadaWe employ forty people there.", ["Canada"]),
        ("Shipping address country: Korea, Republic of", ["South Korea"]),
        ("The loan to Lao PDR was approved in June.", ["Laos"]),
        (
            "Hillary Clinton arrived with Bill Clinton. Mr. Clinton said he was proud of his wife.",
            ["Hillary Clinton", "Bill Clinton", "Bill Clinton"],
        ),
        ("The palace was enlarged by Louis the Fourteenth.", ["Louis XIV"]),
        ("Soil moisture limits seedling growth (Paris et al., 2014).", []),
        ("Signed: Imogen Tarrowby, MA, school counsellor", []),
        ("Bill Gates visited our school.", ["Bill Gates"]),
        ("Please welcome Serena Williams.", ["Serena Williams"]),
        ("Einstein was born in Ulm.", ["Albert Einstein", "Ulm"]),
        ("Southwestern Energy (SWN) said the merger is done.", ["Southwestern Energy"] * 2),
        (
            "Bristol Myers Squibb (NYSE: BMY) will buy the company.",
            ["Bristol Myers Squibb", "New York Stock Exchange", "Bristol Myers Squibb"],
        ),
        ("Albertsons filed a lawsuit against The Kroger Co.", ["Albertsons", "Kroger"]),
        missed("New reasoning models include Grok 3.", ["Grok (chatbot)"]),
        (
            "The Namibian Broadcasting Corporation (NBC) aired the interview on Sunday.",
            ["Namibian Broadcasting Corporation"] * 2,
        ),
        (
            "Chelsea may have to sell Gallagher to Spurs this summer.",
            ["Chelsea F.C.", "Conor Gallagher", "Tottenham Hotspur F.C."],
        ),
        (
            "I asked ChatGPT, Claude and Gemini the same question.",
            ["ChatGPT", "Claude (language model)", "Google Gemini"],
        ),
        (
            "King Charles and Prince William visited Wales.",
            ["Charles III", "William, Prince of Wales", "Wales"],
        ),
    ],
)
def test_it_links_these_and_nothing_else(links, text, titles):
    assert [title for _, title in links(text)] == titles


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("The parcel left Portland, ME on Tuesday.", "Portland, Maine"),
        ("The band formed in Athens, Ga., in 1980.", "Athens, Georgia"),
        ("David Tennant is my favourite Doctor.", "David Tennant"),
    ],
)
def test_the_first_name_means_what_its_neighbours_say(links, text, title):
    assert links(text)[0][1] == title


def test_a_private_namesake_is_a_person_with_no_entity(linker):
    (mention,) = linker.link("Emma Watson from our payroll team will send your payslip.").mentions
    assert (mention.text, mention.type, mention.entity) == ("Emma Watson", "PERSON", None)


@pytest.mark.parametrize(
    ("text", "easy", "hard"),
    [
        ("Meta released Llama, a large language model.", "Meta Platforms", "Llama (language model)"),
        ("Houston sang in Paris.", "Paris", "Whitney Houston"),
        ("Messi scored twice for Inter Miami.", "Lionel Messi", "Inter Miami CF"),
        ("La ONU pidió un alto el fuego en Angola.", "Angola", "United Nations"),
    ],
)
def test_an_easy_name_is_linked_and_a_hard_one_rightly_or_not_at_all(links, text, easy, hard):
    assert {title for _, title in links(text)} - {hard} == {easy}


def test_each_kind_of_rough_text_mostly_holds(linker):
    script = Path(__file__).parents[2] / "benchmarks" / "text_kinds.py"
    holds = runpy.run_path(str(script))["holds"]
    cases = list(map(json.loads, script.with_suffix(".jsonl").read_bytes().splitlines()))
    variants, counter_examples = defaultdict(list), defaultdict(list)
    for case, result in zip(cases, linker.link_many(case["text"] for case in cases), strict=True):
        outcomes = counter_examples if case["counter"] else variants
        outcomes[case["kind"]].append(holds(case, result.mentions, linker))
    rates = {kind: mean(outcomes) for kind, outcomes in variants.items()}
    assert {kind: rate for kind, rate in rates.items() if rate < 0.5} == {}
    assert mean(rates.values()) >= 0.88 and mean(map(mean, counter_examples.values())) >= 0.8
    assert min(rates["a name with a version"], rates["a brand in lower case"]) >= 0.9
    assert mean(counter_examples["text with no names"]) >= 0.95


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        missed("Wir fahren mit dem Zug nach München.", ["Munich"]),
        ("Köln ist eine schöne Stadt.", ["Cologne"]),
        ("Merkels Nachfolger fuhr von München nach Spanien.", ["Angela Merkel", "Munich", "Spain"]),
        ("Les États-Unis et l’Allemagne ont saisi l’ONU.", ["United States", "Germany", "United Nations"]),
        ("Alemania y el Reino Unido piden ayuda a la OTAN.", ["Germany", "United Kingdom", "NATO"]),
    ],
)
def test_other_languages_get_the_same_entities(links, text, titles):
    assert [title for _, title in links(text)] == titles
