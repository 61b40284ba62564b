"""Makes a document agree with itself: an acronym follows its definition, and a short name its full one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from deixis._shared.arrays import Ints
from deixis.index.aliases import trim
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import MENTION_TYPES
from deixis.index.names import name_vectors, name_words
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.linking.calibration import Ranked
from deixis.model.linking.clusters import MOST_COMPARED
from deixis.model.linking.definitions import Definition, definition_at
from deixis.model.linking.honorifics import Genders
from deixis.model.linking.name_variants import is_abbreviation, parse_name
from deixis.model.linking.twins import with_twins_added

PERSON, ORGANIZATION, LOCATION = map(MENTION_TYPES.index, ("PERSON", "ORGANIZATION", "LOCATION"))
# What a mention needs to be pooled with its repeats.
MIN_SPAN_PROBABILITY, MIN_POOLED_SCORE = 0.6, 0.1
# What is left of the scores of a name that the document says is something else.
OVERRULED = 0.05
# A surname or a firm's first word keeps an entity of its own from this score on.
SURE = 0.6
# The cosine of the vectors of two names that are spelt alike.
ALIKE = 0.5
# From a mention's start, end and `given` to the rows that it may link to, or None for all.
Allowed = Callable[[int, int, int], Ints | None]


class Agreement:
    def __init__(
        self,
        genders: Genders,
        text: str,
        ranked: Sequence[Ranked],
        store: Store,
        threshold: float,
        allowed: Allowed,
    ) -> None:
        """No detected spans of `ranked` overlap."""
        self._text, self._store, self._threshold, self._allowed = text, store, threshold, allowed
        self._genders = genders
        self._mentions = [with_twins_added(mention, store) for mention in ranked]
        self._names = [parse_name(text[one.start : one.end], MENTION_TYPES[one.type]) for one in ranked]
        self._by_key: dict[str, list[int]] = defaultdict(list)
        for i, name in enumerate(self._names):
            self._by_key[name.key].append(i)

    def agreed(self) -> list[Ranked]:
        """The same mentions, in the same order. A later rule overrules an earlier one."""
        by_end = {mention.end: i for i, mention in enumerate(self._mentions) if mention.is_name}
        for members in self._by_key.values():
            self._pool_repeats(members)
        for members in self._by_key.values():
            self._follow_definition([i for i in members if self._names[i].is_acronym], by_end)
        self._follow_firms()
        self._follow_people()
        return self._mentions

    def _pool_repeats(self, members: list[int]) -> None:
        """Mentions with one name and one best candidate are all linked or none, by their mean score."""
        by_row: dict[int, list[int]] = defaultdict(list)
        for i in members if len(members) > 1 else ():
            mention = self._mentions[i]
            # An unlikely span may be an ordinary word, or a part of a longer name.
            is_likely = mention.span_probability >= MIN_SPAN_PROBABILITY
            if is_likely and mention.scores.max(initial=0) >= MIN_POOLED_SCORE:
                by_row[int(mention.rows[0])].append(i)
        for row, alike in by_row.items():
            score = sum(float(self._mentions[i].scores[0]) for i in alike) / len(alike)
            for i in alike:
                own = self._mentions[i].scores
                if own[0] < self._threshold <= score:
                    self._link(i, row, score)
                elif score < self._threshold <= own[0]:
                    self._mentions[i] = replace(self._mentions[i], scores=own * (score / own[0]))

    def _follow_definition(self, acronyms: list[int], by_end: dict[int, int]) -> None:
        for i in acronyms[:MOST_COMPARED]:
            found = definition_at(self._text, self._mentions[i].start, self._mentions[i].end)
            if not found or not (meaning := self._meaning(i, found, by_end)):
                continue
            full, is_right = by_end.get(found.name_end), self._is_name_of(meaning, i)
            is_whole = full is not None and len(self._names[full].words) >= min(
                2, len(name_words(trim(meaning)))
            )
            if full is not None and is_whole and self._entity(full) != NO_ENTITY:
                if not is_right or self._is_name_of(meaning, full):
                    self._follow(acronyms, full)
            elif not is_right and (found.spelled_out or self._is_ticker(found, by_end)):
                self._follow(acronyms, None)
            return

    def _meaning(self, acronym: int, found: Definition, by_end: dict[int, int]) -> str:
        """The words that the acronym stands for. None do in "Angela Merkel (CDU)" or "Unisys (US)"."""
        letters, full = self._names[acronym], by_end.get(found.name_end)
        is_place = self._mentions[acronym].type == LOCATION
        if (is_place and len(letters.key) < 3) or (full is not None and self._mentions[full].type == PERSON):
            return ""
        if found.spelled_out or full is None or self._mentions[full].type == LOCATION:
            return found.spelled_out
        name = self._names[full]
        is_short_form = found.is_in_brackets and not is_place and name.fullness > letters.fullness
        is_defined = self._is_ticker(found, by_end) or (is_short_form and is_abbreviation(letters, name))
        return name.written if is_defined else ""

    def _is_ticker(self, found: Definition, by_end: dict[int, int]) -> bool:
        """An exchange before the colon is a name, and "Source" or "Photo" is none."""
        return found.is_ticker or found.label_end in by_end

    def _follow_firms(self) -> None:
        """A firm that is named with its legal form lends its answer to the start of its name."""
        firms = [i for i, name in enumerate(self._names) if name.has_legal_form and self._mentions[i].is_name]
        by_start: dict[str, list[int]] = defaultdict(list)
        for i in firms:
            words = self._names[i].words
            for size in range(1, len(words) + 1) if self._mentions[i].type == ORGANIZATION else ():
                by_start["".join(words[:size])].append(i)
        for key, leaders in by_start.items():
            if len({self._names[i].key for i in leaders}) == 1:
                leader = max(leaders, key=lambda i: self._mentions[i].scores.max(initial=0))
                self._follow([i for i in self._by_key.get(key, ()) if self._may_be_firm(i)], leader)

    def _may_be_firm(self, i: int) -> bool:
        mention = self._mentions[i]
        if self._entity(i) == NO_ENTITY:
            return mention.type != PERSON
        # The firm may be named after its town.
        return mention.scores[0] < SURE and mention.type != LOCATION and len(self._names[i].words) == 1

    def _follow_people(self) -> None:
        """A surname means the one person in the document whose full name has it, and whose gender fits."""
        bearers: dict[str, dict[str, int]] = defaultdict(dict)
        for i, (mention, name) in enumerate(zip(self._mentions, self._names, strict=True)):
            is_full_name = len(name.words) > 1 and len(name.words[0]) > 1
            if is_full_name and mention.type == PERSON and mention.is_name:
                bearers[name.words[-1]].setdefault(name.key, i)

        def gender_of(i: int) -> str | None:
            return self._genders.of(self._text, self._mentions[i].start, self._mentions[i].end)

        for surname, by_name in bearers.items():
            people = {i: gender_of(i) for i in list(by_name.values())[:MOST_COMPARED]}
            for i in self._by_key.get(surname, ()):
                if gender := gender_of(i):
                    fitting = [j for j, its in people.items() if its == gender]
                    fitting = fitting or [j for j, its in people.items() if its is None]
                elif self._may_be_surname(i, people):
                    fitting = list(people)
                else:
                    continue
                if len(set(map(self._entity, fitting))) == 1:
                    self._follow([i], max(fitting, key=lambda j: self._mentions[j].scores.max(initial=0)))
                elif not fitting and self._entity(i) in map(self._entity, people):
                    self._follow([i], None)

    def _may_be_surname(self, i: int, people: Iterable[int]) -> bool:
        """Whether it is a person's name that the ranker has not surely given to someone else."""
        mention = self._mentions[i]
        is_theirs = any(self._entity(i) in self._mentions[j].rows[:1] for j in people)
        return (
            mention.type == PERSON and mention.is_name and (is_theirs or mention.scores.max(initial=0) < SURE)
        )

    def _entity(self, i: int) -> int:
        rows, scores = self._mentions[i].rows, self._mentions[i].scores
        return int(rows[0]) if len(rows) and scores[0] >= self._threshold else NO_ENTITY

    def _is_name_of(self, name: str, i: int) -> bool:
        """Whether the mention's best candidate goes by this name, or by a similar one."""
        if not len(row := self._mentions[i].rows[:1]):
            return False
        cosine = 2**0.5 * self._store.vectors[row][0, CONTEXT_DIMENSIONS:] @ name_vectors([name])[0]
        return bool(cosine >= ALIKE or row[0] in self._store.aliases.lookup([name])[1]["entity"])

    def _follow(self, followers: Iterable[int], leader: int | None) -> None:
        """Gives the followers the leader's entity, or none."""
        row = NO_ENTITY if leader is None else self._entity(leader)
        for i in followers:
            mention, own = self._mentions[i], self._entity(i)
            allowed = self._allowed(mention.start, mention.end, mention.given)
            # The user added that entity for this very name.
            if own == row or (own != NO_ENTITY and self._store.is_custom(own)):
                continue
            if leader is not None and row != NO_ENTITY:
                if allowed is None or row in allowed:
                    self._link(i, row, float(self._mentions[leader].scores[0]))
            # An entity that the caller listed outranks a name that fits no entity.
            elif allowed is None:
                self._mentions[i] = replace(mention, scores=OVERRULED * mention.scores)

    def _link(self, i: int, row: int, score: float) -> None:
        """Puts this entity first. The others keep their order, and share at most what it leaves."""
        mention = self._mentions[i]
        is_other = mention.rows != row
        others = mention.scores[is_other]
        share = min(1, min(1 - score, score / 2) / max(float(others.sum()), 1e-9))
        rows, scores = np.append(row, mention.rows[is_other]), np.append(score, share * others)
        self._mentions[i] = replace(mention, rows=rows, scores=scores)
