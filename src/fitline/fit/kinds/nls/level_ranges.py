"""How far the numeric columns reach at each level. Beyond that, the level's curve is extrapolated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.arrays import Mask, Matrix
from fitline.design.formula.nodes import Node, column, column_names
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.fit.kinds.nls.curve import Curve
from fitline.fit.model import Model
from fitline.fit.passes.new_rows import beyond_range
from fitline.fit.saving.state import State


@dataclass(frozen=True, eq=False)
class LevelRanges:
    """Each matrix has a row for each of the tally's columns, and a column for each level of the factor."""

    spec: DesignSpec
    factor: Node
    lowest: Matrix
    highest: Matrix

    def beyond(self, rows: Rows) -> Mask:
        codes = self.spec.level_codes(self.factor, rows.scope)
        return beyond_range(self.spec, rows.scope, lowest=self.lowest[:, codes], highest=self.highest[:, codes])

    def span(self, name: str, setting: Mapping[str, Any]) -> tuple[float, float]:
        """Unlimited where the setting has no level of this factor."""
        [by] = column_names(self.factor)
        if by not in setting:
            return -np.inf, np.inf
        at = self.spec.reader.slots[name] - 1, list(self.spec.levels[self.factor.text]).index(setting[by])
        return float(self.lowest[at]), float(self.highest[at])

    def state(self) -> dict[str, Any]:
        return {"lowest": self.lowest, "highest": self.highest}


def level_ranges(plain: Model, curve: Curve) -> list[LevelRanges]:
    return [_measured(plain, factor) for factor in curve.distinct_factors]


def _measured(plain: Model, factor: Node) -> LevelRanges:
    spec = plain.spec
    shape = (2, len(plain.tally.lowest), len(spec.levels[factor.text]))

    def step(rows: Rows) -> Matrix:
        codes, ends = spec.level_codes(factor, rows.scope), np.full(shape, np.inf)
        for name, slot in spec.reader.slots.items():
            values = rows.scope.vector(column(name))
            np.minimum.at(ends[0, slot - 1], codes, values)
            np.minimum.at(ends[1, slot - 1], codes, -values)
        return ends

    ends = plain.fold(step, lambda first, second: np.minimum(first, second))
    return LevelRanges(spec, factor, lowest=ends[0], highest=-ends[1])


def restored_ranges(state: State, curve: Curve, columns: int) -> list[LevelRanges]:
    found = []
    for factor, part in zip(curve.distinct_factors, state.parts("ranges") if curve.factors else [], strict=True):
        shape = columns, len(curve.spec.levels[factor.text])
        lowest, highest = (part.matrix(name, shape, finite=False) for name in ("lowest", "highest"))
        found.append(LevelRanges(curve.spec, factor, lowest, highest))
    return found
