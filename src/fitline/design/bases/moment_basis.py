"""What the bases that learn a column's moments have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.arrays import Vector
from fitline.design.bases.basis import Basis
from fitline.design.bases.moments import Moments
from fitline.errors import counted


@dataclass(frozen=True, kw_only=True)
class MomentBasis(Basis[Moments]):
    degree: int = 1

    @property
    def distinct_values_needed(self) -> int:
        return 1

    def learn(self, values: Vector) -> Moments:
        return Moments.of(values, self.degree)

    def shortfall(self, state: Moments) -> str | None:
        distinct = len(state.centres)
        if distinct >= self.distinct_values_needed:
            return None
        needed = counted(self.distinct_values_needed, "distinct value")
        return f"{self.call.text} needs {needed}, but {self.call.arguments['x'].text} has {distinct}."

    def stacked(self, states: Sequence[Moments | None]) -> Moments:
        groups = len(states)
        count, mean = np.full(groups, 2.0), np.zeros(groups)
        centres, spreads = np.zeros((self.degree + 1, groups)), np.ones((self.degree, groups))
        for group, one in enumerate(states):
            if one is not None:
                count[group], mean[group], spreads[:, group] = one.count, one.mean, 0
                centres[: len(one.centres), group], spreads[: len(one.spreads), group] = one.centres, one.spreads
        return Moments(self.degree, count=count, mean=mean, centres=centres, spreads=spreads)

    def to_json(self, state: Moments) -> dict[str, Any]:
        return state.to_json()

    def from_json(self, saved: Mapping[str, Any]) -> Moments:
        state = Moments.from_json(saved)
        if state.degree != self.degree or self.shortfall(state):
            raise ValueError(f"the moments are not those of {self.call.text}")
        return state
