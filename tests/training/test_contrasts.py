"""The model-written contrasts, and the links that distant supervision adds to NER corpora."""

import json
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deixis._evaluation.corpus import Label
from deixis.index.entity_types import MENTION_TYPES
from deixis.index.names import name_words
from deixis.training.data.contrasts import parse_links, read_contrasts
from deixis.training.data.corpora import CONTRASTS
from deixis.training.data.distant_links import DistantLinks
from deixis.training.data.examples import UNKNOWN, read_examples

WORDS = st.text(st.characters(exclude_characters="[]|"), min_size=1, max_size=8)


def test_each_kind_of_link_is_read():
    document = parse_links("[[:PERSON|Ada]] flew [[?|Zed Air]] from [[Lima]] to [[Munich|München]].")
    assert document.text == "Ada flew Zed Air from Lima to München."
    assert document.mentions == [
        Label(0, 3, None, type="PERSON"),
        Label(9, 16),
        Label(22, 26, "Lima"),
        Label(30, 37, "Munich"),
    ]


@given(st.lists(st.tuples(WORDS, WORDS), max_size=5))
def test_every_label_lies_on_its_words(parts):
    document = parse_links("".join(f"{plain}[[Title|{name}]]" for plain, name in parts))
    assert document.text == "".join(plain + name for plain, name in parts)
    assert [document.text[one.start : one.end] for one in document.mentions] == [name for _, name in parts]


def test_the_contrasts_are_well_formed_and_most_of_their_entities_are_in_the_store(linker):
    for corpus in CONTRASTS:
        documents = [sample.document for sample in read_contrasts(corpus)]
        assert [one.text for one in documents if "[[" in one.text or "]]" in one.text] == []
        titles = [label.title for one in documents for label in one.mentions if label.title]
        assert np.mean(linker._engine.store.entities.resolve(titles) >= 0) > 0.9


def test_no_contrast_is_among_the_held_out_texts():
    lines = (Path(__file__).parents[2] / "benchmarks" / "text_kinds.jsonl").read_text("utf-8").split("\n")
    held_out = {tuple(name_words(json.loads(line)["text"])) for line in lines if line}
    texts = (sample.document.text for corpus in CONTRASTS for sample in read_contrasts(corpus))
    assert [text for text in texts if tuple(name_words(text)) in held_out] == []


def test_a_knowledge_base_that_lacks_their_entities_is_not_trained_on_them(tiny):
    folders = list((tiny / "work").glob("examples-*/"))
    corpora = {example.corpus for example in read_examples(folders[0])}
    assert corpora and corpora.isdisjoint(CONTRASTS)


def test_a_name_gets_its_best_known_article_only_in_its_language_and_with_its_type(linker):
    store = linker._engine.store
    (naples,) = store.entities.resolve(["Naples"])
    names = [
        ("Naples", "de", "Neapel"),
        ("Naples, Florida", "de", "Neapel"),
        ("No such article", "de", "Nirgendwo"),
    ]
    links = DistantLinks(names, store, store.types[np.arange(len(store.entities))])
    place, club = map(MENTION_TYPES.index, ("LOCATION", "ORGANIZATION"))
    assert links.entity("de", "Neapel", place) == naples
    others = [("de", "Neapel", club), ("fr", "Neapel", place), ("de", "Nirgendwo", place)]
    assert [links.entity(*other) for other in others] == [UNKNOWN] * 3
