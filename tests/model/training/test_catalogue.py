import pytest

from deixis.index.entity_types import ENTITY_TYPES
from deixis.model.training.catalogue.merging import find_merges
from deixis.model.training.catalogue.name_lists import find_name_lists
from deixis.model.training.catalogue.signs import Signs
from deixis.model.training.catalogue.stale_redirects import StaleRedirects
from deixis.model.training.catalogue.type_labels import type_label


def article(**signs):
    return Signs("article", **{"inlinks": 5, "links": 5} | signs)


def merged(signs, redirects=None, likeness=0.5):
    merges = find_merges(signs, redirects or {}, set(), lambda pairs: [likeness] * len(pairs))
    return {title: winner for title, (winner, _) in merges.items()}


def test_the_title_with_the_recent_signs_stays():
    signs = {"Avon Lions": article(qid=1, inlinks=200), "Avon Guards": article(qid=1, news=3)}
    assert merged(signs) == {"Avon Lions": "Avon Guards"}


@pytest.mark.parametrize(("likeness", "expected"), [(0.5, {"Red Dunlin": "Red dunlin"}), (0, {})])
def test_spelling_twins_merge_only_where_they_are_linked_in_the_same_places(likeness, expected):
    assert merged({"Red Dunlin": article(), "Red dunlin": article()}, likeness=likeness) == expected


@pytest.mark.parametrize(
    ("signs", "redirects"),
    [
        ({"King Ode IV": article(qid=1), "King Ode": article(qid=2)}, {"King Ode IV": "King Ode"}),
        ({"Ode crater": article(), "List of Ode craters": article()}, {"Ode crater": "List of Ode craters"}),
        ({"Tide (Ann album)": article(qid=1), "Tide (film)": article(qid=1)}, {}),
        ({"Tide (1935 film)": article(qid=1), "Tide (1963 film)": article(qid=1)}, {}),
        ({"Red Tide": article(), "Red tide": article(lower_case=5)}, {}),
    ],
)
def test_one_doubtful_sign_merges_nothing(signs, redirects):
    assert merged(signs, redirects) == {}


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("King Ode IV", "Pretender", "King Ode IV"),
        ("Ode IV", "Pretender", "King Ode IV"),
        ("King", "Pretender", "Pretender"),
        ("Ode IV", "Ode IV (ship)", "Ode IV (ship)"),
        ("Tide", "Tide (band)", "Tide (band)"),
    ],
)
def test_a_link_through_a_stale_redirect_goes_back_to_the_article_that_it_names(name, target, expected):
    changes = [("revived", "King Ode IV", "Pretender", ""), ("revived", "Tide (album)", "Tide (band)", "")]
    assert StaleRedirects(changes).meant(name, target) == expected


def test_lists_of_a_names_bearers_are_found_and_a_primary_topic_is_not():
    signs = {
        f"{name} ({kind})": article(inlinks=20)
        for name in ("Ode", "Tide")
        for kind in ("film", "band", "ship", "play")
    }
    signs |= {"Ode": article(inlinks=2), "Tide": article(inlinks=2, description="The rise of the sea")}
    signs |= {
        "Dam (surname)": article(),
        "Vik": article(description="Vik is a Danish surname. People so named:"),
    }
    assert find_name_lists(signs, {}, []).keys() == {"Ode", "Dam (surname)", "Vik"}


@pytest.mark.parametrize(
    ("title", "signs", "expected"),
    [
        ("Ann Church", {"types": "human"}, "Person"),
        ("Ann Church", {}, "Thing"),
        (
            "Odeco",
            {"description": "Odeco is an American video game developer based in a city."},
            "Corporation",
        ),
        ("Avonia", {"types": "state of Ruritania"}, "AdministrativeArea"),
        ("Avonia", {"types": "federal republic|secular state|country"}, "Country"),
        ("Avonia", {"types": "country bordering the Baltic Sea"}, "Country"),
        ("Odeco", {"types": "company|racing team", "description": "car manufacturer"}, "Corporation"),
        ("Avonia", {"description": "state of mind"}, "Thing"),
        ("Tide (1999 film)", {}, "Movie"),
        ("Mayor of Avon", {}, "Occupation"),
        ("Town", {"description": "Human settlement", "lower_case": 5}, "DefinedTerm"),
    ],
)
def test_a_type_is_read_off_the_surest_source(title, signs, expected):
    assert ENTITY_TYPES[type_label(title, article(**signs))] == expected
