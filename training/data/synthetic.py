"""Makes synthetic examples from the model-written `templates.toml`, for kinds of text that no corpus has."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

import numpy as np
import pyarrow as pa

from deixis._shared.arrays import Ints
from deixis.index.aliases import initials
from deixis.index.entity_types import COARSE, ENTITY_TYPES
from deixis.index.names import bare_title
from deixis.training.data.augmentation import TEMPLATE_FILE, inverted
from deixis.training.data.corpora import SYNTHETIC, assign_split
from deixis.training.data.examples import NIL, Example, Role, Segment, join_segments

TEMPLATES = [
    (template, kind["weight"] / len(lines))
    for kind in TEMPLATE_FILE["kinds"]
    for lines in [kind["templates"].strip().split("\n")]
    for template in lines
]
WORDS = {name: list(map(str.strip, words.split(","))) for name, words in TEMPLATE_FILE["words"].items()}
SLOT = re.compile(r"\{([^{}]+)\}")
BEST_KNOWN = 2500
PERSON, ORGANIZATION, MISC = 0, 1, 3


@dataclass(frozen=True)
class EntityPool:
    """The most popular entities, grouped by type and, for people, by profession."""

    by_kind: dict[str, list[Segment]]

    @classmethod
    def of(
        cls, titles: list[str], types: Ints, definitions: pa.ChunkedArray, popularity: Ints
    ) -> "EntityPool":
        by_kind: dict[str, list[Segment]] = defaultdict(list)
        best_first = np.argsort(-popularity, kind="stable")[: 60 * BEST_KNOWN]
        texts = definitions.take(best_first).to_pylist()
        for row, definition in zip(best_first.tolist(), texts, strict=True):
            name, kind = bare_title(titles[row]), ENTITY_TYPES[types[row]]
            name = name.partition(", ")[0] if kind in ("City", "Corporation") else name
            words = name.split()
            is_full_name = len(words) == 2 and name.istitle()
            if "," in name or len(words) > 6 or (kind == "Person" and not is_full_name):
                continue
            opening = definition[:70].split() if kind == "Person" else []
            professions = [word for word in WORDS["profession"] if word in opening]
            is_spelled_out = kind.endswith("Organization") and 3 <= len(initials(words)) <= 4
            for key in (kind, *professions[:1], *["spelled_out"] * is_spelled_out):
                if len(by_kind[key]) < BEST_KNOWN:
                    by_kind[key].append(Segment(name, Role.NAME, row, int(COARSE[types[row]])))
        return cls(dict(by_kind))

    def draw(self, kind: str, random: Random) -> Segment:
        """Draws an entity of this kind, with a bias towards the popular ones."""
        members = self.by_kind[kind]
        return members[int(len(members) * random.random() ** 2.5)]

    def made_up(self, random: Random) -> Segment:
        """A private person. Never a famous full name, which in real text nearly always means its bearer."""
        given, family = (random.choice(self.by_kind["Person"]) for _ in range(2))
        name = f"{given.text.split()[0]} {family.text.split()[-1]}"
        made_up = Segment(name, Role.NAME, NIL, PERSON)
        return next((person for person in (given, family) if person.text == name), made_up)


def make_synthetic_examples(pool: EntityPool, count: int, seed: int) -> Iterator[Example]:
    random = Random(seed)
    for number, template in enumerate(random.choices(*zip(*TEMPLATES, strict=True), k=count)):
        try:
            segments = _TemplateFiller(pool, random).filled(
                template.replace("\\n", "\n").replace("\\t", "\t")
            )
            text, labels = join_segments(segments)
        except KeyError:
            # A small store has no entity of some types.
            continue
        yield Example(SYNTHETIC, *assign_split(SYNTHETIC, str(number)), text[:1].upper() + text[1:], labels)


class _TemplateFiller:
    """Fills slots: `{a|b}`, a word list's name, `{slot}` or `{slot.form}`. A repeated slot is one entity."""

    def __init__(self, pool: EntityPool, random: Random) -> None:
        self._pool, self._random = pool, random
        self._profession = random.choice(WORDS["profession"])
        self._named: dict[str, Segment] = {}

    def filled(self, template: str) -> Iterator[Segment]:
        for index, part in enumerate(SLOT.split(template)):
            if index % 2 == 0:
                yield Segment(part)
            elif part == "profession":
                yield Segment(self._profession)
            elif part == "number":
                yield Segment(str(self._random.randrange(2, 300)))
            elif part == "year":
                yield Segment(str(self._random.randrange(1965, 2027)))
            elif "|" in part or part in WORDS:
                yield Segment(self._random.choice(WORDS.get(part) or part.split("|")))
            else:
                yield self._name(*part.split("."))

    def _name(self, slot: str, form: str = "") -> Segment:
        if slot not in self._named:
            self._named[slot] = self._draw_entity(slot.rstrip("23456"))
        name = self._named[slot]
        words = name.text.split()
        forms = {"": name.text, "last": words[-1], "first": words[0], "initials": initials(words)}
        return inverted(name) if form == "inverted" else name.with_text(forms[form])

    def _draw_entity(self, kind: str) -> Segment:
        pool, random = self._pool, self._random
        if kind == "anyone":
            kind = random.choice(["private", "Person"])
        if kind == "private":
            return pool.made_up(random)
        if kind == "author":
            # A surname that is better known as something else.
            namesake = pool.draw(random.choice(["City", "City", "Corporation", "Country"]), random).text
            surname = pool.draw("Person", random).text.split()[-1]
            is_usable = namesake.istitle() and namesake.isalpha() and random.random() < 0.7
            return Segment(namesake if is_usable else surname, Role.NAME, NIL, PERSON)
        if kind == "coined":
            *letters, last = list(initials(pool.draw("spelled_out", random).text.split()))
            parts = [*(("coined_word", letter) for letter in letters), ("coined_noun", last)]
            choices = (
                [word for word in WORDS[key] if word[0] == first] or WORDS[key] for key, first in parts
            )
            name = " ".join(map(random.choice, choices))
            return Segment(name, Role.NAME, NIL, random.choice([ORGANIZATION, MISC]))
        return pool.draw(self._profession if kind == "star" else kind, random)
