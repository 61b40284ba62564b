"""Fills the frames of `scenes.toml`: kinds of text that no corpus here has. They are model-written."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa

from deixis._shared.arrays import Ints
from deixis.index.aliases import initials
from deixis.index.entity_types import COARSE, ENTITY_TYPES
from deixis.index.names import bare_title
from deixis.model.training.genres import SCENES, draw_part
from deixis.model.training.lessons.lesson import NIL, Lesson, Role, Stretch, written_out
from deixis.model.training.lessons.rewriting import inverted

SCRIPT = tomllib.loads(Path(__file__).with_name("scenes.toml").read_text(encoding="utf-8"))
FRAMES = [
    (frame, kind["weight"] / len(lines))
    for kind in SCRIPT["kinds"]
    for lines in [kind["frames"].strip().split("\n")]
    for frame in lines
]
WORDS = {name: [word.strip() for word in listed.split(",")] for name, listed in SCRIPT["words"].items()}
SLOT = re.compile(r"\{([^{}]+)\}")
BEST_KNOWN = 2500
PERSON, ORGANIZATION, MISC = 0, 1, 3


@dataclass(frozen=True)
class Cast:
    """The best known entities, by their type and, for people, by each calling in `scenes.toml`."""

    by_kind: dict[str, list[Stretch]]

    @classmethod
    def of(cls, titles: list[str], facts: pa.Table, popularity: Ints) -> "Cast":
        types = facts["type"].to_numpy()
        by_kind: dict[str, list[Stretch]] = defaultdict(list)
        best_first = np.argsort(-popularity, kind="stable")[: 60 * BEST_KNOWN]
        for row, definition in zip(
            best_first.tolist(), facts["definition"].take(best_first).to_pylist(), strict=True
        ):
            name, kind = bare_title(titles[row]), ENTITY_TYPES[types[row]]
            name = name.partition(", ")[0] if kind in ("City", "Corporation") else name
            words = name.split()
            if (
                "," in name
                or len(words) > 6
                or (kind == "Person" and not (len(words) == 2 and name.istitle()))
            ):
                continue
            callings = [
                word for word in WORDS["calling"] if kind == "Person" and word in definition[:70].split()
            ]
            is_spelled_out = kind.endswith("Organization") and 3 <= len(initials(words)) <= 4
            for key in (kind, *callings[:1], *["spelled_out"] * is_spelled_out):
                if len(by_kind[key]) < BEST_KNOWN:
                    by_kind[key].append(Stretch(name, Role.NAME, row, int(COARSE[types[row]])))
        return cls(dict(by_kind))

    def draw(self, kind: str, random: Random) -> Stretch:
        """The better known, the likelier."""
        members = self.by_kind[kind]
        return members[int(len(members) * random.random() ** 2.5)]


def make_scenes(cast: Cast, count: int, seed: int) -> Iterator[Lesson]:
    random = Random(seed)
    for number, frame in enumerate(random.choices(*zip(*FRAMES, strict=True), k=count)):
        try:
            text, labels = written_out(
                _Scene(cast, random).filled(frame.replace("\\n", "\n").replace("\\t", "\t"))
            )
        except KeyError:
            # A small store has no entity of some types.
            continue
        yield Lesson(SCENES, *draw_part(SCENES, str(number)), text[:1].upper() + text[1:], labels)


class _Scene:
    """A slot is `{a|b}`, a list of words, or `{who}` or `{who.form}`. The same `who` is the same entity."""

    def __init__(self, cast: Cast, random: Random) -> None:
        self._cast, self._random = cast, random
        self._calling = random.choice(WORDS["calling"])
        self._named: dict[str, Stretch] = {}

    def filled(self, frame: str) -> Iterator[Stretch]:
        for place, part in enumerate(SLOT.split(frame)):
            if place % 2 == 0:
                yield Stretch(part)
            elif part == "calling":
                yield Stretch(self._calling)
            elif part == "number":
                yield Stretch(str(self._random.randrange(2, 300)))
            elif "|" in part or part in WORDS:
                yield Stretch(self._random.choice(WORDS.get(part) or part.split("|")))
            else:
                yield self._name(*part.split("."))

    def _name(self, who: str, form: str = "") -> Stretch:
        if who not in self._named:
            self._named[who] = self._someone(who.rstrip("23456"))
        name = self._named[who]
        words = name.text.split()
        forms = {"": name.text, "last": words[-1], "first": words[0], "initials": initials(words)}
        return inverted(name) if form == "inverted" else name.spelled(forms[form])

    def _someone(self, kind: str) -> Stretch:
        cast, random = self._cast, self._random
        if kind == "private":
            # Half are namesakes of someone famous.
            given, family = (cast.draw("Person", random).text.split() for _ in range(2))
            return Stretch(
                " ".join(given if random.random() < 0.55 else [given[0], family[-1]]), Role.NAME, NIL, PERSON
            )
        if kind == "coined":
            *letters, last = list(initials(cast.draw("spelled_out", random).text.split()))
            parts = [*(("coined_word", letter) for letter in letters), ("coined_noun", last)]
            choices = (
                [word for word in WORDS[key] if word[0] == letter] or WORDS[key] for key, letter in parts
            )
            return Stretch(
                " ".join(map(random.choice, choices)), Role.NAME, NIL, random.choice([ORGANIZATION, MISC])
            )
        return cast.draw(self._calling if kind == "star" else kind, random)
