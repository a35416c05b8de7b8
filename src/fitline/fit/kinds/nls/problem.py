"""The least-squares problem of a curve on a model's rows, and the descent to a nearby minimum."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.reader import Rows
from fitline.fit.kinds.nls.curve import Codes, Curve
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

    def triangle(self, values: Vector) -> Matrix:
        """R of the weighted derivatives and residuals."""

        def step(rows: Rows) -> Matrix:
            codes = self.curve.level_codes(rows)
            found = self.curve.by_symbol(values, rows, codes)
            np.subtract(self.model.spec.response(rows.scope), found[-1], out=found[-1])
            if self.left_out is not None:
                found[:, rows.scope.indices == self.left_out] = 0
            found = weighted(found, rows.weights)
            if codes and found.size:
                found, codes = _condensed(found, codes)
            return _reduced(self.curve.by_parameter(found, codes).T)

        extra = 2 * len(self.curve.symbols) + 18
        return self.model.fold(step, lambda first, second: _reduced(np.vstack([first, second])), extra)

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


@lru_cache(maxsize=4)
def _below_diagonal(size: int) -> Mask:
    return np.tri(size, k=-1, dtype=bool)


def _reduced(columns: Matrix) -> Matrix:
    """The square R of the columns, which it may overwrite."""
    size = columns.shape[1]
    r = np.zeros((size, size))
    if columns.size:
        found = lapack.dgeqrf(columns, lwork=32 * size, overwrite_a=True)[0][:size]
        r[: len(found)] = found
        r[_below_diagonal(size)] = 0
    return r


def _condensed(by_symbol: Matrix, codes: Codes) -> tuple[Matrix, Codes]:
    """With the rows that share all their levels replaced by their R, so that a row costs no more for many levels."""
    order = np.lexsort([one.astype(np.min_scalar_type(one.max())) for one in codes.values()])  # short keys sort fast
    changes = np.any([np.diff(one[order]) for one in codes.values()], axis=0)
    firsts = np.append(0, np.flatnonzero(changes) + 1)
    cells = np.split(by_symbol.take(order, axis=1).T, firsts[1:])
    parts = [_reduced(cell) if len(cell) > len(by_symbol) else cell for cell in cells]
    leaders = order[firsts].repeat([len(part) for part in parts])
    return np.concatenate(parts).T, {text: one[leaders] for text, one in codes.items()}
