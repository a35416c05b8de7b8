"""Nonlinear least squares by damped Gauss-Newton steps (Levenberg 1944, Marquardt 1963)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Mask, Matrix, Vector
from fitline.linalg.bounds import Bounds

MOST_STEPS = 2000
SETTLED = 1e-10  # the share of the residuals that a further step could still explain (Bates and Watts 1981)
ACCEPTABLE = 1e-6  # the same, once rounding hides any further gain
CLOSE = 1e-2  # the same, within which steps should converge fast
WORTH_A_PASS = 1e-2  # a smaller share of the residuals is left to the next step
SINGULAR = 1e-9  # the smallest singular value of the derivatives, each scaled to length 1


class Minimum(NamedTuple):
    values: Vector
    triangle: Matrix  # of the derivatives and the residuals there
    steps: int
    converged: bool

    @property
    def rss(self) -> float:
        return float(np.sum(self.triangle[:, -1] ** 2))

    @property
    def sound(self) -> bool:
        """Whether the descent converged, at a point where the data settle every parameter."""
        if not self.converged:
            return False
        derivatives = self.triangle[:-1, :-1]
        lengths = np.linalg.norm(derivatives, axis=0)
        return bool(lengths.all() and np.all(np.linalg.svd(derivatives / lengths, compute_uv=False) > SINGULAR))

    @property
    def directions(self) -> Matrix:
        """The inverse of the derivatives' triangle."""
        return np.ascontiguousarray(lapack.dtrtri(self.triangle[:-1, :-1])[0])


def moved(values: Vector, step: Vector, amounts: Mask) -> Vector:
    """The `amounts` take the step in their logs, in which a valley such as that of b * exp(k * x) is straight."""
    return np.where(amounts & (values != 0), values * np.exp(step / values), values + step)


def minimise(
    triangle_at: Callable[[Vector], Matrix],
    start: Vector,
    rounding: float,
    *,
    linear: Mask,
    amounts: Mask,
    bounds: Bounds | None = None,
    near: bool = False,
    most_steps: int = MOST_STEPS,
) -> Minimum:
    """`triangle_at` gives R of the derivatives and the residuals, which carry an error of length `rounding`.

    The parameters marked `linear` are solved for exactly after every step (Golub and Pereyra 1973). The `amounts`
    change by factors. A start that is `near` the minimum needs no damping at first. A parameter that the descent
    presses against one of its `bounds` sits out that step (Bertsekas 1982).
    """
    limits = bounds or Bounds.none(len(start))
    bounded, linear = limits.limited.any(), linear & ~limits.limited

    def movable(values: Vector, r: Matrix) -> tuple[Mask | slice, Matrix]:
        """The parameters that may move, and the triangle of those alone."""
        if not bounded or not (blocked := limits.blocking(values, r[:, -1] @ r[:, :-1])).any():
            return slice(None), r
        return ~blocked, np.asarray(np.linalg.qr(r[:, np.append(~blocked, True)], mode="r"))

    def offset_at(values: Vector, r: Matrix) -> float:
        return float(np.linalg.norm(movable(values, r)[1][:-1, -1]))

    def settle(values: Vector) -> tuple[Vector, Matrix, float]:
        r = triangle_at(values)
        if linear.any() and np.isfinite(r).all():
            columns = r[:, :-1][:, linear]
            lengths = np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
            change = np.linalg.lstsq(columns / lengths, r[:, -1])[0] / lengths
            if np.linalg.norm(columns @ change) > WORTH_A_PASS * np.linalg.norm(r[:, -1]):
                values = values.copy()
                values[linear] += change
                r = triangle_at(values)
        return values, r, float(np.linalg.norm(r[:, -1])) if np.isfinite(np.sum(r**2)) else np.inf

    with np.errstate(all="ignore"):
        values, r, size = settle(limits.clipped(start))
        damping, scales, offset, steps = 1e-12 if near else 1e-3, np.zeros(len(start)), np.inf, 0
        while np.isfinite(size) and steps < most_steps and damping < 1e30:
            offset = offset_at(values, r)
            if offset <= SETTLED * size + rounding / 16:
                break
            steps += 1
            lengths = np.linalg.norm(r[:, :-1], axis=0)
            scales = np.maximum(scales / 2, np.where(lengths > 0, lengths, 1.0))
            (free, own), step = movable(values, r), np.zeros(len(start))
            damped = np.vstack([own[:-1, :-1] / scales[free], np.diag(np.where(linear[free], 0, np.sqrt(damping)))])
            step[free] = np.linalg.lstsq(damped, np.append(own[:-1, -1], np.zeros(len(own) - 1)))[0] / scales[free]
            trial = settle(limits.clipped(moved(values, step, amounts)))
            if ACCEPTABLE * size < offset < CLOSE * size and trial[2] < size and offset_at(*trial[:2]) > offset / 2:
                # With large residuals, full steps can swing across the minimum and hardly gain.
                half = settle(limits.clipped(moved(values, step / 2, amounts)))
                trial = min(trial, half, key=lambda one: one[2])
            # Near the minimum the gain is below rounding, but a shrinking offset still shows progress.
            nearer = trial[2] <= size + rounding and offset_at(*trial[:2]) < 0.9 * offset
            if trial[2] < size or nearer:
                (values, r, size), damping = trial, max(damping / 5, 1e-24)
            else:
                damping *= 4 if offset > ACCEPTABLE * size else 100
        return Minimum(values, r, steps, bool(np.isfinite(size) and offset <= ACCEPTABLE * size + rounding))
