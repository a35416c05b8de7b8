"""Cubic splines given by their values and second derivatives at the knots (Wood 2017, section 5.3)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from fitline.arrays import Indices, Matrix, Vector

CELLS_PER_KNOT = 8


@dataclass(frozen=True, eq=False)
class Curves:
    """Several splines. Beyond the knots they repeat if they are `cyclic`, and otherwise go on as straight lines."""

    knots: Vector
    values: Matrix  # by knot and spline
    bends: Matrix  # the second derivatives, in units in which the knots span 1
    roughness: Vector  # of each; that of a combination is the sum of these times its squared coefficients
    cyclic: bool

    @cached_property
    def _table(self) -> Matrix:
        return np.stack([self.values, self.bends], axis=1).reshape(2 * len(self.knots), -1)

    def at(self, points: Matrix) -> Matrix:
        """A row for each spline, at the values in the one row of `points`."""
        return np.asarray((self._mixing(points[0]) @ self._table).T)

    def totals(self, points: Matrix) -> Vector:
        """Each spline's sum over the points, whose pieces are found much sooner in order."""
        return np.asarray(np.ones(points.shape[1]) @ self._mixing(np.sort(points[0])) @ self._table)

    def _cells(self, x: Vector) -> Indices:
        """Where each x falls on an even grid over the knots."""
        shares = np.fmax(np.fmin(x, self.knots[-1]), self.knots[0]) - self.knots[0]
        shares /= self.knots[-1] - self.knots[0]
        return np.asarray(shares * (CELLS_PER_KNOT * len(self.knots)), np.intp)

    @cached_property
    def _first_pieces(self) -> Indices:
        """For each cell, the number of inner knots in those before it."""
        return np.searchsorted(self._cells(self.knots[1:-1]), np.arange(CELLS_PER_KNOT * len(self.knots) + 1))

    def _pieces(self, x: Vector) -> Indices:
        """The number of inner knots below each x. Bisection is slow, so it serves only where knots crowd a cell."""
        ends, piece = np.append(self.knots[1:-1], np.inf), self._first_pieces.take(self._cells(x))
        piece += x > ends.take(piece)
        further = np.flatnonzero(x > ends.take(piece))
        piece[further] = np.searchsorted(ends, x[further])
        return piece

    def _mixing(self, x: Vector) -> Any:
        """For each x, how much it takes of the values and bends at the two ends of its piece."""
        from scipy.sparse import csr_array

        knots, span = self.knots, self.knots[-1] - self.knots[0]
        if self.cyclic:
            x = knots[0] + (x - knots[0]) % span
        piece = self._pieces(x)
        widths = np.diff(knots).take(piece)
        after = (x - knots.take(piece)) / widths
        before, sixths = 1 - after, (widths / span) ** 2 / 6
        weights = np.empty((len(x), 4))
        for column, share in ((0, before), (2, after)):
            weights[:, column] = share
            weights[:, column + 1] = share * (np.clip(share, 0, 1) ** 2 - 1) * sixths
        rows = (2 * np.arange(len(knots))[:, None] + np.arange(4)).take(piece, axis=0).ravel()
        return csr_array((weights.ravel(), rows, np.arange(0, 4 * len(x) + 1, 4)), shape=(len(x), len(self._table)))


def cubic_splines(knots: Vector, *, cyclic: bool) -> Curves:
    """All splines on the knots but the constant. Their values there are at right angles, with a mean square of 1."""
    widths = np.diff(knots) / (knots[-1] - knots[0])
    count = len(knots) - cyclic
    # The slope is continuous at a knot if `differences @ values` equals `spreads @ bends` there.
    differences, spreads = np.zeros((count, count)), np.zeros((count, count))
    for piece, width in enumerate(widths):
        ends = np.ix_(*[[piece, (piece + 1) % count]] * 2)
        differences[ends] += np.array([[-1, 1], [1, -1]]) / width
        spreads[ends] += np.array([[2, 1], [1, 2]]) * width / 6
    bent = slice(None) if cyclic else slice(1, -1)
    differences, spreads = differences[bent], spreads[bent, bent]
    _, roots, axes = np.linalg.svd(solve_triangular(np.linalg.cholesky(spreads), differences, lower=True))
    rough = len(knots) - 2
    values, roughness = axes[:rough][::-1].T * np.sqrt(count), roots[:rough][::-1] ** 2
    bends = np.zeros(values.shape)
    bends[bent] = np.linalg.solve(spreads, differences @ values)
    if cyclic:
        return Curves(knots, np.vstack([values, values[0]]), np.vstack([bends, bends[0]]), roughness, cyclic=True)
    return after_line(knots, values, bends, roughness)


def after_line(knots: Vector, values: Matrix, bends: Matrix, roughness: Vector) -> Curves:
    """The straight line, which has no roughness, and then these splines."""
    shares = (knots - knots[0]) / (knots[-1] - knots[0])
    line = (shares - shares.mean()) / shares.std()
    return Curves(
        knots=knots,
        values=np.column_stack([line, values]),
        bends=np.column_stack([np.zeros(len(knots)), bends]),
        roughness=np.append(0.0, roughness),
        cyclic=False,
    )
