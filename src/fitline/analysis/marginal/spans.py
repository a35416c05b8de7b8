"""How far a numeric column reaches in a part of the rows. A curve says nothing beyond that."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitline.analysis.marginal.grid import Grid
from fitline.arrays import Matrix
from fitline.design.formula.nodes import column
from fitline.design.reader import Rows

NEAR = 0.25  # of a column's range


@dataclass(frozen=True)
class Spans:
    """One pass over the rows serves all levels of the same factors."""

    grid: Grid
    name: str
    _known: dict[Hashable, Matrix] = field(default_factory=dict)

    def where(self, setting: Mapping[str, Any]) -> tuple[float, float]:
        """In the rows with these levels, and near these numbers. A fit without its rows may give the whole span."""
        grid = self.grid
        factors = tuple(other for other in setting if other in grid.factors)
        near = tuple((other, value) for other, value in setting.items() if other in grid.numeric)
        if not ((factors or near) and grid.fit.source.rereadable):
            return grid.fit.known_span(self.name, setting)
        if (factors, near) not in self._known:
            self._known[factors, near] = self._by_cell(factors, dict(near))
        low, negated_high = self._known[factors, near][tuple(grid.levels[one].index(setting[one]) for one in factors)]
        if near and not low < -negated_high:
            return self.where({one: setting[one] for one in factors})
        return float(low), float(-negated_high)

    def _by_cell(self, factors: Sequence[str], near: Mapping[str, float]) -> Matrix:
        grid, fit = self.grid, self.grid.fit
        nodes = {node.text: node for node in fit.spec.formula.variables}

        def step(rows: Rows) -> Matrix:
            scope = rows.scope
            for other, value in near.items():
                scope = scope.where(np.abs(scope.vector(column(other)) - value) <= NEAR * np.ptp(fit.span(other)))
            values = scope.vector(column(self.name))
            ends = np.full([1, *(len(grid.levels[one]) for one in factors), 2], np.inf)
            codes = [fit.spec.level_codes(nodes[grid.factors[one]], scope) for one in factors]
            np.minimum.at(ends, (np.zeros(len(values), np.intp), *codes), np.column_stack([values, -values]))
            return np.asarray(ends[0])

        return fit.fold(step, np.minimum)
