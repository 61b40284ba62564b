"""Writes the table of the entities' names in other languages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from deixis.index import tables
from deixis.index.aliases import LONGEST_ALIAS, AliasSource, bare_forms
from deixis.index.entities import NO_ENTITY, read_entities
from deixis.index.entity_types import ENTITY_TYPES, IS_A, UNTYPED
from deixis.index.foreign_aliases import base_forms, foreign_key
from deixis.index.names import bare_title, name_key, name_words

# An entity this popular also goes by a short form: a person's surname, or an organization's initials.
MIN_POPULARITY_FOR_SHORT_FORMS = 12
PERSON = ENTITY_TYPES.index("Person")
HAS_INITIALS = IS_A[:, ENTITY_TYPES.index("Organization")] | IS_A[:, ENTITY_TYPES.index("Country")]
# Initials leave out a word in lower case that is this short, such as "des" or "für".
LONGEST_FUNCTION_WORD = 4
# (key, entity row)
Alias = tuple[str, int]


def write_foreign_aliases(
    names: Iterable[tuple[str, str, int]], uses: Mapping[Alias, int], entities_file: Path, path: Path
) -> None:
    """`names` are (language, title in that Wikipedia, entity row). `uses` counts aliases in labelled text."""
    entities = read_entities(entities_file)
    titles = entities["title"].to_pylist()
    is_popular = entities["popularity"].to_numpy() >= MIN_POPULARITY_FOR_SHORT_FORMS
    kinds = np.where(is_popular, entities["type"].to_numpy(), UNTYPED)
    sources: dict[Alias, int] = defaultdict(int, dict.fromkeys(uses, 0))
    for language, name, row in names:
        if row == NO_ENTITY:
            continue
        # The English aliases are looked up in every language, so a name that is among them is left out.
        surname = titles[row].split()[-1:] if kinds[row] == PERSON else []
        english = set(map(name_key, {titles[row], *bare_forms(titles[row]), *surname}))
        for form, source in _forms(name, language, kinds[row]):
            if 0 < len(key := name_key(form)) <= LONGEST_ALIAS and key not in english:
                sources[foreign_key(form, language), row] |= source
    aliases = sorted(sources)
    columns = {
        "key": tables.texts([key for key, _ in aliases]),
        "entity": np.array([row for _, row in aliases], np.int32),
        "sources": np.array([sources[alias] for alias in aliases], np.uint8),
        "news": np.array([uses.get(alias, 0) for alias in aliases], np.int32),
    }
    tables.write_table(columns, path, sorted_by="key")


def _forms(title: str, language: str, kind: int) -> Iterator[tuple[str, int]]:
    bare = bare_title(title)
    yield bare, AliasSource.TITLE if bare == title else AliasSource.BARE_TITLE
    # A title is in the nominative, so only what is left without an article or a legal form is a name.
    yield from ((form, AliasSource.BARE_TITLE) for form in base_forms(bare, language) if _is_cut(bare, form))
    words = bare.replace("'", " ").replace("-", " ").split()
    content = [word for word in words if not word.islower() or len(word) > LONGEST_FUNCTION_WORD]
    if kind == PERSON and len(words) > 1 and words[-1].istitle():
        yield words[-1], AliasSource.LAST_WORD
    if HAS_INITIALS[kind] and 2 <= len(content) <= 5:
        yield "".join(word[0] for word in content), AliasSource.INITIALS


def _is_cut(name: str, form: str) -> bool:
    """Whether the form is made of whole words of the name."""
    return set(name_words(form.replace("'", " "))) <= set(name_words(name.replace("'", " ")))
