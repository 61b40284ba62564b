"""Puts famous people where everyday text has private ones, so that a plain sentence is no sign of NIL."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

from deixis.training.data.corpora import CONTRASTS
from deixis.training.data.examples import NIL, Example, Role, join_segments
from deixis.training.data.synthetic import PERSON, EntityPool

# A longer text says too much about who the person is.
LONGEST = 200


def swap_people(examples: Iterable[Example], pool: EntityPool, seed: int) -> Iterator[Example]:
    """Copies each text twice with a famous full name and once with a made-up one. Copies are contrasts."""
    random, corpora = Random(seed), {corpus.language: corpus for corpus in CONTRASTS}
    for example in examples:
        is_everyday = example.corpus in CONTRASTS or example.corpus.name == "everyday"
        if not is_everyday or example.split != "tune" or len(example.text) > LONGEST:
            continue
        segments = example.segments()
        places = [i for i, one in enumerate(segments) if one[1:] == (Role.NAME, NIL, PERSON)]
        if len(places) != 1 or "Person" not in pool.by_kind:
            continue
        (place,) = places
        for person in (pool.draw("Person", random), pool.draw("Person", random), pool.made_up(random)):
            name = person.text.lower() if segments[place].text.islower() else person.text
            text, labels = join_segments([*segments[:place], person.with_text(name), *segments[place + 1 :]])
            yield replace(example, corpus=corpora[example.corpus.language], text=text, labels=labels)
