"""One document's result, and its mentions as the flat rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from deixis._shared.languages import ENGLISH
from deixis._shared.types import Mention, Money, OffsetUnit, SalientEntity, UnlinkedName

COLUMNS = {
    "start": int,
    "end": int,
    "text": str,
    "type": str,
    "score": float,
    "entity_id": str,
    "title": str,
    "url": str,
    "page_id": int,
    "wikidata_id": str,
    "date_or_time": str,
    "amount": float,
    "currency": str,
    "types": str,
    "description": str,
    "cluster": int,
}
# Only with a summary.
SALIENCE = "salience"


@dataclass(frozen=True, slots=True)
class Result:
    """One document's mentions, and the candidates given for it that the model does not know."""

    model: str
    mentions: list[Mention]
    unknown_candidates: list[str | int]
    text: str = field(default="", repr=False)
    offsets: OffsetUnit = field(default="codepoint", repr=False)
    # The summary, if one was asked for. Both lists have the most salient first.
    entities: list[SalientEntity] | None = None
    unlinked: list[UnlinkedName] | None = None
    # The code that was given or detected, and what was left out because of it.
    language: str = ENGLISH
    warnings: list[str] = field(default_factory=list)

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each mention, as `pandas.DataFrame` takes them."""
        summary = None if self.entities is None else [*self.entities, *(self.unlinked or ())]
        return mention_rows(self.mentions, summary)

    def _repr_html_(self) -> str:
        # It needs numpy and typer, which `import deixis` does without.
        from deixis._shared.highlights import as_html

        return as_html(self.text, self.mentions, self.offsets)


def mention_rows(
    mentions: list[Mention], summary: Sequence[SalientEntity | UnlinkedName] | None
) -> list[dict[str, Any]]:
    rows = list(map(_mention_row, mentions))
    if summary is not None:
        saliences = {position: item.salience for item in summary for position in item.mentions}
        for position, row in enumerate(rows):
            row[SALIENCE] = saliences.get(position)
    return rows


def _mention_row(mention: Mention) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(COLUMNS)
    row |= {name: getattr(mention, name) for name in ("start", "end", "text", "type", "score", "cluster")}
    if entity := mention.entity:
        row |= {name: getattr(entity, name) for name in ("title", "url", "page_id", "wikidata_id")}
        row |= {"entity_id": entity.id, "types": "|".join(entity.types) or None}
        row["description"] = entity.description
    if isinstance(mention.value, Money):
        row |= {"amount": mention.value.amount, "currency": mention.value.currency}
    elif mention.value is not None:
        row["date_or_time" if isinstance(mention.value, str) else "amount"] = mention.value
    return row
