"""Groups a document's names by the thing that they mean, whether or not it has an entity.

Names with one entity are one cluster, and a cluster never has two entities. Any other name joins the nearest
fuller name that it can stand for, or else the names that are written as it is.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from deixis._formats.muc import QUANTITY_TYPES
from deixis._shared.types import Mention
from deixis.model.linking.definitions import definition_at
from deixis.model.linking.name_variants import (
    ParsedName,
    is_abbreviation,
    is_same_person,
    is_short_form,
    parse_name,
    place_keys,
)

# The types of the mentions that are no names, and have no cluster.
NOT_NAMES = frozenset([*QUANTITY_TYPES, "CONCEPT"])
# A short name is compared with at most this many fuller ones, which keeps a long list of names linear.
MOST_COMPARED = 64


class Name(NamedTuple):
    start: int
    end: int
    text: str
    type: str
    entity_id: str | None

    @classmethod
    def of(cls, mention: Mention) -> "Name":
        entity_id = mention.entity.id if mention.entity else None
        return cls(mention.start, mention.end, mention.text, mention.type, entity_id)


@dataclass(eq=False)
class _Form:
    """The mentions that are written alike, and have one type and one entity or none."""

    name: ParsedName
    type: str
    entity_id: str | None
    # Indices of its mentions, in text order.
    mentions: list[int] = field(default_factory=list)


def find_clusters(names: Sequence[Name], text: str) -> list[int]:
    """Each name's cluster, counted from 0. `text` only serves to find brackets, and may be empty."""
    order = sorted(range(len(names)), key=lambda i: names[i].start)
    labels = dict(zip(order, _Clustering([names[i] for i in order], text).labels(), strict=True))
    numbers: dict[str, int] = {}
    return [numbers.setdefault(labels[i], len(numbers)) for i in range(len(names))]


def cluster_type(names: Sequence[Name]) -> str:
    """That of its linked names. Otherwise each name votes with its words, since a full name says more."""
    if all(name.type == names[0].type for name in names):
        return names[0].type
    votes: Counter[str] = Counter()
    for name in [name for name in names if name.entity_id] or names:
        votes[name.type] += len(parse_name(name.text, name.type).words)
    return max(votes, key=lambda kind: (votes[kind], kind != "MISC"))


def fullest_name(names: Sequence[Name]) -> Name:
    """Of equally full ones, one with a legal form, and one that is not in a headline's capitals."""

    def fullness(name: Name) -> tuple[object, ...]:
        parsed = parse_name(name.text, name.type)
        return parsed.fullness, parsed.has_legal_form, not (name.text.isupper() or name.text.islower())

    return max(names, key=fullness)


class _Clustering:
    def __init__(self, names: Sequence[Name], text: str) -> None:
        """`names` are in text order."""
        self._names, self._text = names, text
        forms: dict[tuple[ParsedName, str, str | None], _Form] = {}
        self._form_of: list[_Form] = []
        for i, name in enumerate(names):
            facts = parse_name(name.text, name.type), name.type, name.entity_id
            self._form_of.append(forms.get(facts) or forms.setdefault(facts, _Form(*facts)))
            self._form_of[i].mentions.append(i)
        self._forms = sorted(forms.values(), key=lambda form: form.name.fullness, reverse=True)
        self._by_end = {name.end: i for i, name in enumerate(names)}
        self._by_key: dict[str, list[_Form]] = defaultdict(list)
        # Under each of their words and their initials.
        self._longer: dict[str, list[_Form]] = defaultdict(list)
        for form in self._forms:
            self._by_key[form.name.key].append(form)
            for part in {*form.name.words, *form.name.initials} if len(form.name.words) > 1 else ():
                self._longer[part].append(form)

    def labels(self) -> list[str]:
        """Equal for the names of one cluster."""
        parents = self._parents()
        labels = []
        for i in range(len(self._names)):
            seen = set()
            while i in parents and i not in seen:
                seen.add(i)
                i = parents[i]
            form = self._form_of[i]
            labels.append(f"entity {form.entity_id}" if form.entity_id else f"name {form.name.key}")
        return labels

    def _parents(self) -> dict[int, int]:
        """For each unlinked name that stands for another, that other."""
        parents: dict[int, int] = {}
        for form in self._forms:
            if form.entity_id is None and (others := self._antecedents(form) or self._linked_twins(form)):
                parents |= {i: _nearest(i, others) for i in form.mentions}
        return parents

    def _antecedents(self, form: _Form) -> list[_Form]:
        name = form.name
        if name.is_acronym and (spelled_out := list(self._expansions(form))):
            return spelled_out
        words = [word for word in name.words if len(word) > 1] or name.words
        longer = min((self._longer.get(word, []) for word in words), key=len)[:MOST_COMPARED]
        fitting = [
            other
            for other in longer
            if other.name.fullness > name.fullness
            and other.type != "LOCATION"
            and (is_same_person if other.type == "PERSON" else is_short_form)(name, other.name)
        ]
        # The detector's type for a short name is often wrong, so those of its other mentions count too.
        twins = self._by_key[name.key][:MOST_COMPARED]
        is_company = any(twin.name.has_legal_form for twin in twins)
        types = {form.type} if is_company else {twin.type for twin in twins if twin.entity_id is None}
        return (
            [other for other in fitting if other.type == form.type]
            or [other for other in fitting if other.type in types]
            or [other for other in fitting if not is_company and _is_surname(form, other)]
            or self._places(form)
        )

    def _expansions(self, acronym: _Form) -> Iterator[_Form]:
        """The names that it follows in brackets, or else those that it is the initials or the ticker of."""
        twins = self._by_key[acronym.name.key][:MOST_COMPARED]
        introduced = (self._before_brackets(i) for twin in twins for i in twin.mentions[:MOST_COMPARED])
        for other in filter(None, introduced):
            is_fuller = other.name.fullness > acronym.name.fullness
            if is_fuller and other.type != "PERSON" and _may_abbreviate(acronym, other):
                yield other
                return
        for other in self._longer.get(acronym.name.key, [])[:MOST_COMPARED]:
            is_alike = (other.type == "PERSON") == (acronym.type == "PERSON")
            if is_alike and acronym.name.key in other.name.initials:
                yield other
        if acronym.name.written.startswith("$"):
            firms = (other for other in self._forms[:MOST_COMPARED] if other.type == "ORGANIZATION")
            fuller = (other for other in firms if other.name.fullness > acronym.name.fullness)
            yield from (other for other in fuller if is_abbreviation(acronym.name, other.name))

    def _before_brackets(self, i: int) -> _Form | None:
        found = definition_at(self._text, self._names[i].start, self._names[i].end)
        if found and found.is_in_brackets and found.name_end in self._by_end:
            return self._form_of[self._by_end[found.name_end]]
        return None

    def _places(self, form: _Form) -> list[_Form]:
        keys = place_keys(form.name) if form.type in ("MISC", "LOCATION") else []
        places = (other for key in keys for other in self._by_key.get(key, ()) if other.type == "LOCATION")
        return next(([place] for place in places), [])

    def _linked_twins(self, form: _Form) -> list[_Form]:
        """A club or a firm that is named after a place is not that place."""
        twins = (twin for twin in self._by_key[form.name.key][:MOST_COMPARED] if twin.entity_id)
        return [twin for twin in twins if (form.type, twin.type) != ("ORGANIZATION", "LOCATION")]


def _is_surname(form: _Form, other: _Form) -> bool:
    return other.type == "PERSON" and form.name.words == other.name.words[-1:]


def _may_abbreviate(acronym: _Form, other: _Form) -> bool:
    """An acronym from another language shares at least its first letter with one of the words."""
    if acronym.type == "LOCATION":
        return is_abbreviation(acronym.name, other.name)
    return any(word[0] == acronym.name.key[0] for word in other.name.words)


def _nearest(mention: int, forms: Sequence[_Form]) -> int:
    """The last mention of these forms before this one, or else the first after it."""
    places = [(form.mentions, bisect_left(form.mentions, mention)) for form in forms]
    earlier = [mentions[place - 1] for mentions, place in places if place]
    return max(earlier) if earlier else min(form.mentions[0] for form in forms)
