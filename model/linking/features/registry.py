"""Features by name. They are computed in groups, and only the groups that a ranker names are run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from deixis._shared.arrays import Floats
from deixis.model.linking.features.context import FeatureContext

Columns = dict[str, np.ndarray]
Group = Callable[[FeatureContext], Columns]


@dataclass
class Registry:
    """Stored rankers read features by name, so a name keeps its values. A new formula needs a new name."""

    descriptions: dict[str, str] = field(default_factory=dict)
    # The features that only older rankers read.
    retired: set[str] = field(default_factory=set)
    _groups: dict[str, Group] = field(default_factory=dict)

    def group(self, **descriptions: str) -> Callable[[Group], Group]:
        """Register a function that returns a column for each of these names."""
        if taken := descriptions.keys() & self.descriptions.keys():
            raise ValueError(f"There is a feature named {min(taken)} already.")

        def register(compute: Group) -> Group:
            self.descriptions |= descriptions
            self._groups |= dict.fromkeys(descriptions, compute)
            return compute

        return register

    @property
    def current(self) -> tuple[str, ...]:
        return tuple(name for name in self.descriptions if name not in self.retired)

    def matrix(self, names: Sequence[str], ctx: FeatureContext, rows: int) -> Floats:
        computed = {group: group(ctx) for group in {self._groups[name] for name in names}}
        columns = np.empty((len(names), rows), np.float32)
        for i, name in enumerate(names):
            columns[i] = computed[self._groups[name]][name]
        return columns.T


def log_count(counts: np.ndarray) -> Floats:
    scaled: Floats = np.log1p(counts) / 3
    return scaled
