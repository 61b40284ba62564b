import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis import InputError
from deixis._shared.languages import LANGUAGES, language_code
from deixis.model.text import language
from deixis.model.text.language import detect_language

PROSE = {
    "en": "The council met on Tuesday and agreed to repair the old bridge before the winter comes. ",
    "de": "Der Gemeinderat hat am Dienstag beschlossen, die alte Brücke noch vor dem Winter zu erneuern. ",
    "fr": "Le conseil a décidé mardi de réparer le vieux pont avant que l'hiver ne commence. ",
    "es": "El ayuntamiento decidió el martes reparar el viejo puente antes de que llegue el invierno. ",
    "it": "Il consiglio ha deciso martedì di riparare il vecchio ponte prima che arrivi l'inverno. ",
    "ru": "Совет решил во вторник отремонтировать старый мост ещё до начала зимы. ",
    "ja": "議会は火曜日に、冬が来る前に古い橋を修理することを決めました。",
}


@pytest.mark.parametrize("code", PROSE)
@pytest.mark.parametrize(
    "change", [str, str.lower, str.upper, lambda text: f"«{text}»", lambda text: text * 3000]
)
def test_prose_has_its_language_in_any_case_or_length(code, change):
    assert detect_language(change(PROSE[code])) == code


@pytest.mark.parametrize(
    ("text", "code"),
    [("Wer hat den Eiffelturm gebaut?", "de"), ("Où est né Mozart ?", "fr"), ("¿Quién fundó Nike?", "es")],
)
def test_a_short_question_is_recognised(text, code):
    assert detect_language(text) == code


def test_the_point_of_an_ordinal_ends_no_sentence():
    assert detect_language("Die Messe beginnt am 3. September in Köln.") == "de"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "12:30 🎉",
        "München",
        "Gabriel García Márquez, Mario Vargas Llosa, José Ortega y Gasset",
        "Düsseldorf beat Mönchengladbach",
        "Dinner at Le Café des Beaux-Arts with François",
        "im going home, get em all",
        "see https://example.org/der/die/das/und/nicht/mit @les_amis_de_la_terre #viva_la_vida",
    ],
)
def test_names_addresses_and_scraps_count_as_english(text):
    assert detect_language(text) == "en"


@pytest.mark.parametrize("marks", ['""', "“”", "„“", "«»", "»«", "''", "‘’"])
def test_a_quotation_does_not_change_the_language(marks):
    def quoted(code):
        return f"{marks[0]}{(PROSE[code] * 2).strip()}{marks[1]}"

    assert detect_language(f"The mayor told them {quoted('de')} and left.") == "en"
    assert detect_language(f"The mayor told them {quoted('fr')} and left.") == "en"
    assert detect_language(f"Sie sagte nur {quoted('en')} und ging nach Hause.") == "de"


def test_an_opening_in_another_language_does_not_decide():
    assert detect_language(PROSE["en"] * 5 + PROSE["es"] * 60) == "es"
    assert detect_language(PROSE["es"] * 5 + PROSE["en"] * 60) == "en"


def test_the_context_decides_only_where_the_text_cannot():
    assert detect_language("Und Scholz?", PROSE["de"]) == "de"
    assert detect_language(PROSE["en"], PROSE["de"]) == "en"


def test_a_long_text_is_only_sampled(monkeypatch):
    read, probabilities = [], language._probabilities
    monkeypatch.setattr(language, "_probabilities", lambda text: read.append(text) or probabilities(text))
    assert detect_language(PROSE["de"] * 10_000, PROSE["fr"] * 10_000) == "de"
    assert sum(map(len, read)) < 2000


@given(st.text(st.characters() | st.sampled_from("\ud800\0\n\"'«» ")))
def test_any_text_gets_a_code_that_a_request_may_give(text):
    assert detect_language(text) in LANGUAGES


def test_every_code_of_the_identifier_is_known():
    guesses = language._IDENTIFIER.detect("a", k=-1, threshold=-1)
    assert len(guesses) == 176
    assert {guess["lang"] for guess in guesses} <= set(LANGUAGES)


@pytest.mark.parametrize(
    ("tag", "code"),
    [("DE", "de"), (" de-AT", "de"), ("en_US.UTF-8", "en"), ("zh-Hant-TW", "zh"), ("Auto", "auto")],
)
def test_a_tag_gives_its_code(tag, code):
    assert language_code(tag) == code


@pytest.mark.parametrize("tag", ["", "xx", "German", "de,fr", 7, None])
def test_an_unknown_tag_is_refused_with_the_known_ones(tag):
    with pytest.raises(InputError, match=r"^language: .* de .* fr .* zu$"):
        language_code(tag)
