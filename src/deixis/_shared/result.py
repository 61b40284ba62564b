"""One document's answer, and the other forms that it offers."""

from dataclasses import dataclass, field
from typing import Any

from deixis._shared.rows import mention_rows
from deixis._shared.types import Mention, OffsetUnit, SalientEntity


@dataclass(frozen=True, slots=True)
class Result:
    """One document's mentions, and the candidates given for it that the model does not know."""

    model: str
    mentions: list[Mention]
    unknown_candidates: list[str | int]
    text: str = field(default="", repr=False)
    offsets: OffsetUnit = field(default="codepoint", repr=False)
    # Most salient first, if a summary was asked for.
    entities: list[SalientEntity] | None = None

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each mention, as `pandas.DataFrame` takes them."""
        return mention_rows(self.mentions, self.entities)

    def _repr_html_(self) -> str:
        # It needs numpy and typer, which `import deixis` does without.
        from deixis._shared.highlights import as_html

        return as_html(self.text, self.mentions, self.offsets)
