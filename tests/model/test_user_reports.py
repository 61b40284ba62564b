"""Inputs of the kinds that broke other linkers, sent to the default model over HTTP."""

import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from known_misses import missed


@pytest.fixture(scope="module")
def link(client):
    def link(text, **options):
        reply = client.post("/link", json={"text": text, **options})
        assert reply.status_code == 200
        mentions = reply.json()["mentions"]
        assert all(text[mention["start"] : mention["end"]] == mention["text"] for mention in mentions)
        return mentions

    return link


def linked(mentions):
    return [
        (mention["start"], mention["end"], mention["entity"]["id"])
        for mention in mentions
        if mention["entity"]
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Visit Oslo.\tVisit Oslo.\tVisit Oslo.", [(6, 10, "Oslo"), (18, 22, "Oslo"), (30, 34, "Oslo")]),
        ("🎉🎉🎉 Hello Lisbon", [(10, 16, "Lisbon")]),
        ("The word 𐌲𐌿𐌸 is kept in Uppsala.", [(24, 31, "Uppsala")]),
        ("We flew to Lima.\n\n\n\nThen we flew to Quito.", [(11, 15, "Lima"), (36, 41, "Quito")]),
        ("We flew to Lima. Quito was next.", [(11, 15, "Lima"), (17, 22, "Quito")]),
        ("Lima.\n\n\n\nQuito.", [(0, 4, "Lima"), (9, 14, "Quito")]),
        ("  Rain fell on Bergen.  ", [(15, 21, "Bergen")]),
        pytest.param("Nothing happened. " * 1500 + "Nairobi woke.", [(27000, 27007, "Nairobi")], id="long"),
        ("She joined the New York Philharmonic.", [(15, 36, "New_York_Philharmonic")]),
        ("I like Finland.", [(7, 14, "Finland")]),
        ("Columbus sailed to Cuba.", [(0, 8, "Christopher_Columbus"), (19, 23, "Cuba")]),
        ("Darwin sailed to Chile.", [(0, 6, "Charles_Darwin"), (17, 22, "Chile")]),
        (
            "Conan O'Brien thanked Sinéad O’Connor’s band.",
            [(0, 13, "Conan_O'Brien"), (22, 37, "Sinéad_O'Connor")],
        ),
        ("Support act: [:Radiohead:].", [(15, 24, "Radiohead")]),
        ("Flights to Kraków", [(11, 17, "Kraków")]),
        (unicodedata.normalize("NFD", "Flights to Kraków"), [(11, 18, "Kraków")]),
        ("trains in portugal", [(10, 18, "Portugal")]),
        ("TRAINS IN PORTUGAL", [(10, 18, "Portugal")]),
        ("The crates went to Switzer-\nland by rail.", [(19, 32, "Switzerland")]),
        ("Fires spread across Aus-\r\ntralia.", [(20, 32, "Australia")]),
        ("She grew up in Guinea-\nBissau.", [(15, 29, "Guinea-Bissau")]),
        ("Profits at Procter &amp; Gamble fell.", [(11, 31, "Procter_&_Gamble")]),
        ("They flew to Hong&nbsp;Kong.", [(13, 27, "Hong_Kong")]),
        ("Gate 07, minus -3, seat 24.", []),
        (
            "Serena Williams won. Williams thanked her coach.",
            [(0, 15, "Serena_Williams"), (21, 29, "Serena_Williams")],
        ),
    ],
)
def test_names_come_back_in_their_places(link, text, expected):
    assert linked(link(text)) == expected


@pytest.mark.parametrize("text", ["", "\r\n \n", "\x00\ufeff"])
def test_blank_text_has_no_mentions(link, text):
    assert link(text) == []


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Hillary Clinton spoke. Clinton thanked her staff.", "Hillary Clinton"),
        ("Jeb Bush lost. Bush thanked his staff.", "Jeb Bush"),
        ("Janet Jackson sang. Jackson thanked her fans.", "Janet Jackson"),
    ],
)
def test_a_surname_follows_its_full_name_past_a_more_famous_bearer(link, text, title):
    assert [mention["entity"]["title"] for mention in link(text)] == [title, title]


@pytest.mark.parametrize(
    "text",
    [
        "Our plumber, Neil Armstrong, fixed the sink on Tuesday.",
        missed("My new neighbour Margaret Thatcher keeps bees."),
        "Michael Jordan, my dentist, is on holiday.",
        missed("Your electrician is Tom Hanks. Hanks will call at noon."),
    ],
)
def test_a_private_person_is_not_their_famous_namesake(link, text):
    mentions = link(text)
    assert mentions
    assert not any(mention["entity"] for mention in mentions)


@pytest.mark.parametrize(
    "text",
    [
        "Our president, Barack Obama, spoke on Tuesday.",
        "My dentist admires Barack Obama.",
        "I met Barack Obama, my dentist's hero.",
    ],
)
def test_a_famous_person_beside_a_private_one_is_linked(link, text):
    assert [mention["entity"]["id"] for mention in link(text)] == ["Barack_Obama"]


@pytest.mark.parametrize("candidate", ["Neil_Armstrong", {"id": "staff-7", "name": "Neil Armstrong"}])
def test_a_private_person_is_linked_to_the_callers_candidate(client, candidate):
    body = {"text": "Our plumber, Neil Armstrong, fixed the sink.", "candidates": [candidate]}
    (mention,) = client.post("/link/candidates", json=body).json()["mentions"]
    assert mention["entity"]["title"] == "Neil Armstrong"


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Cook sailed to Tahiti.", "James Cook"),
        ("Washington crossed the Delaware.", "George Washington"),
        ("Hamilton won in Monaco.", "Lewis Hamilton"),
        ("Tesla moved to New York.", "Nikola Tesla"),
        ("Tesla recalled its cars.", "Tesla, Inc."),
        ("Darwin lies north of Alice Springs.", "Darwin, Northern Territory"),
    ],
)
def test_a_lone_word_that_opens_the_text_means_what_its_sentence_says(link, text, title):
    assert link(text)[0]["entity"]["title"] == title


def test_a_country_does_not_follow_a_person(link):
    mentions = link("Michael Jordan flew to Amman, the capital of Jordan.")
    assert mentions[-1]["entity"]["title"] == "Jordan"


def test_a_greeting_is_no_name(link):
    mentions = link("Hi Sarah, the invoice is on its way.\n\nBest,\nOla", threshold=0)
    assert [mention["text"] for mention in mentions] == ["Sarah", "Ola"]


def test_a_span_longer_than_a_window_gets_one_result(link):
    text = "We met the " + "Very " * 600 + "Big Band."
    (mention,) = link(text, spans=[{"start": 11, "end": len(text) - 1}])
    assert (mention["start"], mention["end"]) == (11, len(text) - 1)


# A window is full at 84 repeats, and two are at 158. test_windows.py tries every length.
@pytest.mark.parametrize("repeats", [0, 1, 2, 5, 30, 83, 84, 85, 86, 157, 158, 159, 232, 233, 300])
def test_a_first_name_is_found_once_whatever_is_left_for_the_last_window(link, repeats):
    assert linked(link("Tokyo " + "and so on " * repeats)) == [(0, 5, "Tokyo")]


def test_a_threshold_of_zero_is_not_an_unset_one(link):
    text = "Jordan met Mercury in Georgia. So did Zorblat Quuxly."
    at_zero = link(text, threshold=0)
    assert set(linked(at_zero)) >= set(linked(link(text, threshold=0.0001)))
    assert len(linked(at_zero)) == len(at_zero) > len(linked(link(text)))


def test_alternatives_are_distinct_and_best_first(link, client):
    (mention,) = link("Mercury is toxic.", top_k=5, threshold=0)
    ranked = [mention, *mention["alternatives"]]
    assert len({item["entity"]["id"] for item in ranked}) == 6
    assert [item["score"] for item in ranked] == sorted((item["score"] for item in ranked), reverse=True)
    assert all(client.get(f"/entities/{item['entity']['id']}").json() == item["entity"] for item in ranked)


def test_a_misspelt_name_gets_a_real_entity(link):
    assert linked(link("Meryl Streeep spoke.", threshold=0)) == [(0, 13, "Meryl_Streep")]


def test_given_spans_come_back_in_order_with_or_without_an_entity(link):
    spans = [{"start": 0, "end": 7}, {"start": 16, "end": 20}]
    for order in (1, -1):
        mentions = link("Zorblat visited Rome.", spans=spans[::order])
        assert [mention["entity"] and mention["entity"]["id"] for mention in mentions] == [None, "Rome"][
            ::order
        ]


def test_identical_calls_at_once_get_identical_answers(link):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(link, ["Chile sent aid to Peru."] * 50))
    assert linked(answers[0]) == [(0, 5, "Chile"), (18, 22, "Peru")]
    assert all(answer == answers[0] for answer in answers)
