"""The least-squares problem of a curve on a model's rows, and the descent to a nearby minimum."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector
from fitline.design.formula import curve
from fitline.design.formula.terms import sides
from fitline.design.reader import Rows
from fitline.fit.kinds.nls.shape import Shape
from fitline.fit.model import Model
from fitline.fit.residuals import weighted
from fitline.linalg.marquardt import MOST_STEPS, Minimum, minimise


def with_derivatives(formula: str, names: Sequence[str], values: Vector, rows: Rows) -> Matrix:
    """A row for the derivative by each parameter, and then the curve itself."""
    value, slopes = curve.evaluate(sides(formula)[1], rows.scope, dict(zip(names, values, strict=True)), names)
    found = np.empty((len(names) + 1, len(rows.scope.positions)))
    for at, each in enumerate([*(slopes[name] for name in names), value]):
        found[at] = each
    return found


@dataclass(frozen=True)
class Problem:
    model: Model  # gives the formula and the rows
    names: Sequence[str]
    rounding: float  # the length of the rounding error in the residuals
    left_out: int | None = None  # the position of a row

    @cached_property
    def shape(self) -> Shape:
        return Shape(sides(self.model.formula)[1], self.names)

    def triangle(self, values: Vector) -> Matrix:
        """R of the weighted derivatives and residuals."""
        size = len(self.names) + 1
        upper = np.tri(size).T

        def reduced(columns: Matrix) -> Matrix:
            r = np.zeros((size, size))
            if columns.size:
                found = lapack.dgeqrf(columns, overwrite_a=True)[0][:size]
                r[: len(found)] = found * upper[: len(found)]
            return r

        def step(rows: Rows) -> Matrix:
            found = with_derivatives(self.model.formula, self.names, values, rows)
            np.subtract(self.model.spec.response(rows.scope), found[-1], out=found[-1])
            if self.left_out is not None:
                found[:, rows.scope.indices == self.left_out] = 0
            return reduced(weighted(found, rows.weights).T)

        return self.model.fold(step, lambda first, second: reduced(np.vstack([first, second])), 8 * size + 56)

    def descents(self, start: Vector, near: bool = False, most_steps: int = MOST_STEPS) -> list[Minimum]:
        """One that uses the curve's shape and, if that is not sound, one by plain steps."""
        descend = partial(minimise, self.triangle, start, self.rounding, near=near, most_steps=most_steps)
        linear, amounts = self.shape.linear, self.shape.amounts
        tried = [descend(linear=linear, amounts=amounts)]
        if not tried[0].sound and (linear | amounts).any():
            tried.append(descend(linear=np.zeros_like(linear), amounts=np.zeros_like(amounts)))
        return tried
