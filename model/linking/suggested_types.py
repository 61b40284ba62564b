"""Types from the text, for linked entities whose own type the bundle withholds as unsure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from deixis._shared.arrays import Floats
from deixis._shared.types import Entity
from deixis.index.entity_types import LINEAGES, UNTYPED, confident_types
from deixis.index.store import Store
from deixis.model.detection.mentions import Mentions
from deixis.model.linking.calibration import Ranked

MIN_PROBABILITY = 0.7


@dataclass
class SuggestedTypes:
    """The entity head's predictions, averaged so that an entity has one type in a document."""

    found: Mentions
    ranking: Sequence[Ranked]
    store: Store
    _by_row: dict[int, Entity] = field(default_factory=dict, init=False)

    def entity(self, row: int) -> Entity:
        """One object for each row: a long reply's repeats would make every garbage collection slow."""
        if row not in self._by_row:
            self._by_row[row] = self._typed(row)
        return self._by_row[row]

    def _typed(self, row: int) -> Entity:
        entity = self.store.entities.entity(row)
        # With no likeliest type either, nothing was withheld: a custom entity's type is the user's to give.
        if entity.types or row not in self._predictions or self.store.types[np.array([row])][0] == UNTYPED:
            return entity
        (kind,) = confident_types(np.mean(self._predictions[row], axis=0, keepdims=True), MIN_PROBABILITY)
        return replace(entity, types=LINEAGES[kind])

    @cached_property
    def _predictions(self) -> dict[int, list[Floats]]:
        """By the row of each mention's best candidate."""
        spans = zip(self.found.starts.tolist(), self.found.ends.tolist(), strict=True)
        by_span = dict(zip(spans, self.found.attributes["entity_types"], strict=True))
        predictions: dict[int, list[Floats]] = defaultdict(list)
        for ranked in self.ranking:
            if len(ranked.rows) and (span := (ranked.start, ranked.end)) in by_span:
                predictions[int(ranked.rows[0])].append(by_span[span])
        return predictions
