"""Tells from "Mr." or "Lady" before a surname, and from given names, which of two people it can mean."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import regex

from deixis.index.names import name_key

MALE, FEMALE = "male", "female"
# "MS" in capitals is more often a pair of initials, or a ship's prefix.
GENDERED = (
    rf"\b(?:(?P<{MALE}>Mr|Mister|Sir|Lord|Herrn?|Monsieur|Señor|Sr)"
    rf"|(?P<{FEMALE}>Mrs|M(?-i:s)|Miss|Lady|Dame|Madame?|Frau|Mme|Mlle|Señora|Sra))\.?\s{{1,3}}"
)
AT_START, AT_END = regex.compile(GENDERED, regex.I), regex.compile(rf"(?r){GENDERED}$", regex.I)
HONORIFICS = regex.compile(rf"^(?:(?i:{GENDERED})|(?:Dr|Prof|Professor|Rev)\.? )+")
LONGEST_HONORIFIC = len("Monsieur.   ")


def without_honorifics(name: str) -> str:
    return HONORIFICS.sub("", name)


@dataclass(frozen=True)
class Genders:
    by_given_name: Mapping[str, str]

    @classmethod
    def parse(cls, content: bytes) -> "Genders":
        return cls({name: gender for gender, names in json.loads(content).items() for name in names})

    def of(self, text: str, start: int, end: int) -> str | None:
        """That of the person named in this span: by an honorific in or before it, or else by a given name."""
        found = AT_START.match(text, start, end) or AT_END.search(
            text, max(0, start - LONGEST_HONORIFIC), start
        )
        if found:
            return found.lastgroup
        given, *others = text[start:end].split(maxsplit=1) or [""]
        return self.by_given_name.get(name_key(given)) if others else None
