"""The minimum of a smooth criterion with a known gradient, verified by its curvature."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector

type Criterion = Callable[[Vector], tuple[float, Vector]]  # its value and gradient; not finite where undefined

MOST_STEPS = 300
SETTLED = 1e-9  # a smaller gain in a deviance moves an estimate by under 0.0001 standard errors
ROUNDING = 1e-5  # where no step gains anything, a promised gain below this is put down to rounding
FLAT = 1e-7  # of the curvature, once scaled to a unit diagonal
NUDGE = 1e-5


class Secant(NamedTuple):
    moved: Vector
    change: Vector  # of the gradient


class Minimum(NamedTuple):
    point: Vector
    value: float
    hessian: Matrix
    converged: bool


def minimise(
    criterion: Criterion,
    start: Vector,
    hessian: Matrix | None = None,
    noise: float = 0.0,
    *,
    costly: bool = False,
    measure: Callable[[Vector], Matrix] | None = None,
    always_measure: bool = False,
    settled: float = SETTLED,
) -> Minimum:
    """Newton's method. The curvature is updated along the way, and measured anew wherever that serves badly.

    It ends only where a measured curvature promises no gain, and has no direction in which it is negative. A `costly`
    criterion is spared one evaluation there, at the price of a curvature whose fifth digit depends on the path.
    `measure` gives the curvature at a point, where there is a cheaper way than differences of the gradient.
    `always_measure` is for one that comes with the gradient.
    """
    point, (value, gradient) = start, criterion(start)
    if not len(point) or not np.isfinite(value):
        return Minimum(point, value, np.zeros((len(point),) * 2), bool(np.isfinite(value)))
    measured, last = False, None
    for _ in range(MOST_STEPS):
        if hessian is None:
            if measure:
                hessian = measure(point)
            elif noise:
                hessian = curvature_through_noise(criterion, point, noise)
            else:
                hessian = curvature(criterion, point, gradient, last if costly else None)
            measured = True
        if not np.isfinite(hessian).all():
            break
        step, downward = _steps(hessian, gradient)
        gain = float(-gradient @ step / 2)
        found = _search(criterion, point, step, value + SETTLED) if gain > settled else None
        if measured and downward is not None and (found is None or value - found[1] < ROUNDING):
            found = _search(criterion, point, downward, value - 10 * SETTLED) or found
        if found is None or (measured and found[1] >= value and gain < ROUNDING):
            if measured:
                return Minimum(point, value, hessian, converged=gain < ROUNDING)
            hessian = None
            continue
        last = Secant(found[0] - point, found[2] - gradient)
        as_promised = np.array_equal(found[0], point + step) and 0.5 < (value - found[1]) / gain < 1.5
        hessian = _updated(hessian, *last) if as_promised and downward is None and not always_measure else None
        (point, value, gradient), measured = found, False
    return Minimum(point, value, np.zeros((len(point),) * 2), converged=False)


def sizes(point: Vector) -> Vector:
    """The scale on which each coordinate may be expected to matter."""
    return np.asarray(np.abs(point) + 0.1 + 0.01 * np.abs(point).max())


def curvature(criterion: Criterion, point: Vector, gradient: Vector, last: Secant | None = None) -> Matrix:
    """The `last` step, if it was about as short as a nudge, stands in for the one that it is most like."""
    nudges, changes, known = np.diag(NUDGE * sizes(point)), np.empty((len(point),) * 2), None
    if last is not None and 0.03 < (shares := np.abs(last.moved) / nudges.diagonal()).max() < 10:
        known = int(shares.argmax())
        nudges[known], changes[known] = last
    for at, nudge in enumerate(nudges):
        if at != known:
            changes[at] = criterion(point + nudge)[1] - gradient
    found = np.linalg.solve(nudges, changes) if np.isfinite(changes).all() else changes
    return np.asarray((found + found.T) / 2)


def curvature_through_noise(criterion: Criterion, point: Vector, noise: float) -> Matrix:
    """For a gradient whose relative error is as large as `noise`."""
    nudges = np.cbrt(noise) * sizes(point)
    changes = np.array([criterion(point + nudge)[1] - criterion(point - nudge)[1] for nudge in np.diag(nudges)])
    changes /= 2 * nudges[:, None]
    return np.asarray((changes + changes.T) / 2)


def covariance_root(hessian: Matrix) -> Matrix:
    """Of the estimates, if the criterion is a deviance. Directions in which it is flat are left out."""
    values, vectors = _axes(hessian)
    return np.asarray(vectors[:, values > FLAT] * np.sqrt(2 / values[values > FLAT]))


def _axes(hessian: Matrix) -> tuple[Vector, Matrix]:
    diagonal = np.abs(hessian.diagonal())
    scales = 1 / np.sqrt(np.maximum(diagonal, 1e-10 * diagonal.max(initial=0)) + 1e-30)
    values, vectors = np.linalg.eigh(hessian * scales * scales[:, None])
    return values, vectors * scales[:, None]


def _steps(hessian: Matrix, gradient: Vector) -> tuple[Vector, Vector | None]:
    """Newton's step, turned downhill where need be, and a direction of negative curvature if there is one."""
    values, vectors = _axes(hessian)
    slopes = gradient @ vectors
    step = -vectors @ (slopes / np.maximum(np.abs(values), FLAT))
    return step, -np.copysign(1, slopes[0]) * vectors[:, 0] if values[0] < -100 * FLAT else None


def _search(criterion: Criterion, point: Vector, step: Vector, below: float) -> tuple[Vector, float, Vector] | None:
    step = step / max(np.max(np.abs(step) / (2 * sizes(point) + 1)), 1)
    for _ in range(16):
        value, gradient = criterion(point + step)
        if value < below and np.isfinite(gradient).all():
            return point + step, value, gradient
        step = step / 3
    return None


def _updated(hessian: Matrix, moved: Vector, change: Vector) -> Matrix | None:
    """By the formula of Broyden, Fletcher, Goldfarb and Shanno."""
    expected = hessian @ moved
    if moved @ change <= 0 or moved @ expected <= 0:
        return None
    return np.asarray(
        hessian + np.outer(change, change) / (moved @ change) - np.outer(expected, expected) / (moved @ expected)
    )
