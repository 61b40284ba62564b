"""The entities' names in other languages. Each counts only in its own: "Rom" is Rome in German alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from deixis._shared.arrays import Ints
from deixis.index import tables
from deixis.index.aliases import (
    Aliases,
    AliasSource,
    AliasTable,
    Entries,
    merge_entries,
    new_entries,
    trim,
    with_trimmed,
)
from deixis.index.entities import NO_ENTITY, read_entities
from deixis.index.names import folded, name_key

# Its columns are key, entity, sources and news. It is sorted by key.
FOREIGN_ALIASES = "foreign_aliases.parquet"
# A German adjective is inflected within a name: "die Europäische Union", "der Europäischen Union".
ADJECTIVE_ENDING = re.compile(r"(?<=[a-z]{3})e[mnrs]?(?= )")
ARTICLES = {
    "de": re.compile(r"^[Dd](?:e[mnrs]|ie|as) "),
    "fr": re.compile(r"^(?:[Ll](?:es?|a) |[LlDd]['’] ?)"),
    "es": re.compile(r"^(?:[Ee]l|[Ll](?:as?|os)) "),
}
LEGAL_FORM = re.compile(
    r",? (?:SE|(?:\w+ )?& Co\.? KG(?:aA)?|KG(?:aA)?|e\. ?V|SAS|SARL|S\. ?[AL]\.?(?:U| de C\.V)?)\.?$"
)
# The genitive and the dative plural: "Spaniens", "des Bundestages", "den Niederlanden".
CASE_ENDINGS = {"de": ("s", "es", "n")}
SHORTEST_STEM = 3


def foreign_key(name: str, language: str) -> str:
    stems = ADJECTIVE_ENDING.sub("", folded(name)) if language == "de" else name
    return f"{language}:{name_key(stems)}"


def base_forms(name: str, language: str) -> list[str]:
    """What the name may be without its article, its legal form or its case ending."""
    bare = ARTICLES[language].sub("", name) if language in ARTICLES else name
    bare = trim(LEGAL_FORM.sub("", bare))
    stems = (bare.removesuffix(ending) for ending in CASE_ENDINGS.get(language, ()))
    forms = dict.fromkeys([bare, *(stem for stem in stems if len(stem) >= SHORTEST_STEM)])
    return [form for form in forms if form != name]


def derive_foreign_aliases(path: Path, entities_file: Path, cache: Path) -> None:
    """Writes what `AliasTable.open` reads. A title has no link counts, so it gets its entity's in-links."""
    table, entities = tables.read_table(path), read_entities(entities_file)
    rows, sources = table["entity"].to_numpy(), table["sources"].to_numpy()
    keys, entries = new_entries(tables.each_text(table["key"]), rows, sources | AliasSource.FOREIGN)
    inlinks, links, lower_case = (
        entities[name].to_numpy()[rows] for name in ("inlinks", "links", "lower_case")
    )
    entries["links"] = inlinks * (sources & AliasSource.TITLE > 0)
    entries["lower_case"] = entries["links"] * (lower_case / np.maximum(links, 1))
    entries["news"] = table["news"].to_numpy()
    order = np.argsort(keys, kind="stable")
    AliasTable.save(keys[order], entries.take(order), cache)


@dataclass(frozen=True)
class AliasesInLanguage:
    """A language's aliases together with the English ones, since most names are the same in both."""

    english: Aliases
    foreign: AliasTable
    language: str

    def lookup(self, names: Sequence[str]) -> tuple[Ints, Entries]:
        name_ids, entries = self._as_written(names, np.arange(len(names)))
        forms = [(i, form) for i, name in enumerate(names) for form in base_forms(name, self.language)]
        more_ids, more = self._as_written(
            [form for _, form in forms], np.array([i for i, _ in forms], np.int64)
        )
        is_entity = more["entity"] != NO_ENTITY
        return with_trimmed(name_ids, entries, more_ids[is_entity], more[is_entity])

    def _as_written(self, names: Sequence[str], ids: Ints) -> tuple[Ints, Entries]:
        keys = [foreign_key(name, self.language) for name in names]
        indices, entries = zip(self.english.lookup(names), self.foreign.lookup_keys(keys), strict=True)
        name_ids, merged = merge_entries(
            ids[np.concatenate(indices)].astype(np.uint64), np.concatenate(entries)
        )
        return name_ids.astype(np.int64), merged
