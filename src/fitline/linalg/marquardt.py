"""Nonlinear least squares by damped Gauss-Newton steps (Levenberg 1944, Marquardt 1963)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Mask, Matrix, Vector
from fitline.linalg.bounds import Bounds

MOST_STEPS = 2000
SETTLED = 1e-10  # the share of the residuals that a further step could still explain (Bates and Watts 1981)
ACCEPTABLE = 1e-6  # the same, once rounding hides any further gain
CLOSE = 1e-2  # the same, within which steps should converge fast
STEADY = 0.1  # the same, within which the steps change about linearly from point to point
WORTH_A_PASS = 1e-2  # a smaller share of the residuals is left to the next step
SINGULAR = 1e-9  # the smallest singular value of the derivatives, each scaled to length 1
MOST_SECANTS = 3  # earlier points that correct a step
EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Minimum:
    values: Vector
    triangle: Matrix  # of the derivatives and the residuals there
    steps: int
    converged: bool

    @cached_property
    def rss(self) -> float:
        return float(np.sum(self.triangle[:, -1] ** 2))

    @cached_property
    def sound(self) -> bool:
        """Whether the descent converged, at a point where the data settle every parameter."""
        if not self.converged:
            return False
        derivatives = self.triangle[:-1, :-1]
        lengths = _lengths(derivatives)
        return bool(lengths.all() and np.all(np.linalg.svd(derivatives / lengths, compute_uv=False) > SINGULAR))

    @property
    def directions(self) -> Matrix:
        """The inverse of the derivatives' triangle."""
        return np.ascontiguousarray(lapack.dtrtri(self.triangle[:-1, :-1])[0])


def moved(values: Vector, step: Vector, amounts: Mask) -> Vector:
    """The `amounts` take the step in their logs, in which a valley such as that of b * exp(k * x) is straight."""
    if not amounts.any():
        return values + step
    return np.where(amounts & (values != 0), values * np.exp(step / values), values + step)


class _Point(NamedTuple):
    values: Vector
    triangle: Matrix
    size: float  # the length of the residuals
    offset: float  # that of the part which the parameters that may move could still explain


def _length(vector: Vector) -> float:
    return math.sqrt(vector.dot(vector))


def _lengths(columns: Matrix) -> Vector:
    return np.asarray(np.sqrt(np.vecdot(columns, columns, axis=0)))


def _regression(columns: Matrix, target: Vector) -> Vector:
    """The shortest coefficients that fit best. On a small triangle, NumPy's own checks cost more than the work."""
    rows, count = columns.shape
    if not count:
        return np.zeros(0)
    pivots, workspace = np.zeros(count, np.int32), 64 * (count + 1)
    return np.asarray(lapack.dgelsy(columns, target, pivots, EPSILON * rows, workspace)[1][:count])


def _extrapolated(points: Sequence[_Point]) -> Vector:
    """The step from the last point to where Gauss-Newton's step vanishes, judging by how it changed (Anderson 1965).

    That step ignores the curve's second derivatives, so with large residuals it gains only a digit or so a pass.
    """
    steps = np.array([lapack.dtrtrs(one.triangle[:-1, :-1], one.triangle[:-1, -1])[0] for one in points])
    ends = np.array([one.values for one in points]) - points[-1].values + steps
    r = points[-1].triangle
    changes = r[:-1, :-1] @ (steps[-1] - steps[:-1]).T
    lengths = _lengths(changes)
    return np.asarray(ends[-1] - _regression(changes / lengths, r[:-1, -1]) / lengths @ (ends[-1] - ends[:-1]))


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
    solved, secants = np.flatnonzero(linear), min(len(start), MOST_SECANTS)

    def movable(values: Vector, r: Matrix) -> tuple[Mask | slice, Matrix]:
        """The parameters that may move, and the triangle of those alone."""
        if not bounded or not (blocked := limits.blocking(values, r[:, -1] @ r[:, :-1])).any():
            return slice(None), r
        return ~blocked, np.asarray(np.linalg.qr(r[:, np.append(~blocked, True)], mode="r"))

    def settle(values: Vector) -> _Point:
        values = limits.clipped(values) if bounded else values
        r = triangle_at(values)
        # The linear parameters can explain no more than all of them can.
        if solved.size and _length(r[:-1, -1]) > WORTH_A_PASS * _length(r[:, -1]) and np.isfinite(r).all():
            columns = r[:, solved]
            lengths = np.maximum(_lengths(columns), 1e-300)
            change = _regression(columns / lengths, r[:, -1]) / lengths
            if _length(columns @ change) > WORTH_A_PASS * _length(r[:, -1]):
                values = values.copy()
                values[solved] += change
                r = triangle_at(values)
        if not math.isfinite(np.square(r).sum()):
            return _Point(values, r, np.inf, np.inf)
        return _Point(values, r, _length(r[:, -1]), _length(movable(values, r)[1][:-1, -1]))

    def after_damped_step(at: _Point, scales: Vector, damping: float) -> _Point:
        (free, own), step = movable(at.values, at.triangle), np.zeros(len(start))
        damped = np.vstack([own[:-1, :-1] / scales[free], np.diag(np.where(linear[free], 0, math.sqrt(damping)))])
        step[free] = _regression(damped, np.concatenate([own[:-1, -1], np.zeros(len(own) - 1)])) / scales[free]
        trial = settle(moved(at.values, step, amounts))
        if ACCEPTABLE * at.size < at.offset < CLOSE * at.size and trial.size < at.size and trial.offset > at.offset / 2:
            # With large residuals, full steps can swing across the minimum and hardly gain.
            return min(trial, settle(moved(at.values, step / 2, amounts)), key=lambda one: one.size)
        return trial

    def is_nearer(trial: _Point, at: _Point, share: float) -> bool:
        """Near the minimum the gain is below rounding, but a shrinking offset still shows progress."""
        return trial.size <= at.size + rounding and trial.offset < share * at.offset

    with np.errstate(all="ignore"):
        at = settle(start)
        damping, scales, steps = 1e-12 if near else 1e-3, np.zeros(len(start)), 0
        earlier: list[_Point] = []  # the last points of a run of steps that each halved the offset
        while math.isfinite(at.size) and steps < most_steps and damping < 1e30:
            if at.offset <= SETTLED * at.size + rounding / 16:
                break
            steps += 1
            lengths = _lengths(at.triangle[:, :-1])
            scales = np.maximum(scales / 2, np.where(lengths > 0, lengths, 1.0))
            trial = at
            if earlier and not (bounded and limits.reached(at.values).any()):
                trial = settle(moved(at.values, _extrapolated([*earlier, at]), amounts))
            if not is_nearer(trial, at, 0.5):
                trial, earlier = after_damped_step(at, scales, damping), []
            is_steady = at.offset < STEADY * at.size and is_nearer(trial, at, 0.5)
            earlier = [*earlier, at][-secants:] if is_steady else []
            if trial.size < at.size or is_nearer(trial, at, 0.9):
                at, damping = trial, max(damping / 5, 1e-24)
            else:
                damping *= 4 if at.offset > ACCEPTABLE * at.size else 100
        converged = math.isfinite(at.size) and at.offset <= ACCEPTABLE * at.size + rounding
        return Minimum(at.values, at.triangle, steps, bool(converged))
