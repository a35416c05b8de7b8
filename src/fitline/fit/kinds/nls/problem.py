"""The least-squares problem of a curve on a model's rows, and the descent to a nearby minimum."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.reader import Rows
from fitline.fit.kinds.nls.curve import Curve
from fitline.fit.kinds.nls.shape import Shape
from fitline.fit.model import Model
from fitline.fit.residuals import weighted
from fitline.linalg.marquardt import MOST_STEPS, Minimum, minimise


@dataclass(frozen=True)
class Problem:
    model: Model  # gives the rows
    curve: Curve
    rounding: float  # the length of the rounding error in the residuals
    left_out: int | None = None  # the position of a row

    @property
    def names(self) -> Sequence[str]:
        return self.curve.names

    @property
    def shape(self) -> Shape:
        return self.curve.shape

    @cached_property
    def linear(self) -> Mask:
        return self.shape.linear[self.curve.owners]

    @cached_property
    def amounts(self) -> Mask:
        return self.shape.amounts[self.curve.owners]

    @cached_property
    def _upper(self) -> Matrix:
        return np.tri(len(self.names) + 1).T

    def triangle(self, values: Vector) -> Matrix:
        """R of the weighted derivatives and residuals."""
        size, upper = len(self.names) + 1, self._upper

        def reduced(columns: Matrix) -> Matrix:
            r = np.zeros((size, size))
            if columns.size:
                found = lapack.dgeqrf(columns, overwrite_a=True)[0][:size]
                r[: len(found)] = found * upper[: len(found)]
            return r

        def step(rows: Rows) -> Matrix:
            found = self.curve.with_derivatives(values, rows)
            np.subtract(self.model.spec.response(rows.scope), found[-1], out=found[-1])
            if self.left_out is not None:
                found[:, rows.scope.indices == self.left_out] = 0
            return reduced(weighted(found, rows.weights).T)

        return self.model.fold(step, lambda first, second: reduced(np.vstack([first, second])), 2 * size + 16)

    def descents(self, start: Vector, near: bool = False, most_steps: int = MOST_STEPS) -> list[Minimum]:
        """One that uses the curve's shape and, if that is not sound, one by plain steps."""
        bounds = self.curve.bounds
        descend = partial(
            minimise, self.triangle, start, self.rounding, bounds=bounds, near=near, most_steps=most_steps
        )
        linear, amounts = self.linear, self.amounts
        tried = [descend(linear=linear, amounts=amounts)]
        if not tried[0].sound and (linear | amounts).any():
            tried.append(descend(linear=np.zeros_like(linear), amounts=np.zeros_like(amounts)))
        return tried
