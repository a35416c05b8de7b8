"""The highest of the likelihood's maxima. A zero may come from either part, so there can be several."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.errors import ModelError
from fitline.fit.kinds.inflated.problem import Expansion, Prepared, Problem
from fitline.linalg.newton import minimise
from fitline.spelling import option, option_name

SEARCHED_ROWS = 4000  # of many rows, about so many show where the maxima lie
SAME = 1e-4  # maxima whose deviances differ by less are one
FLAT = 2e-8  # the curvature for each row, below which the data say nothing of a direction
NO_CLUMPING = 1e-5  # a root of 1 / theta that is only what the search has left of zero
TILTED_DIRECTIONS, TILT = 4, 2.0
POLISHING_STEPS = 2


class Peak(NamedTuple):
    point: Vector
    at: Expansion

    def axes(self, rows: int) -> tuple[Matrix, Matrix]:
        """A root of the inverse of half the curvature, and the orthonormal directions that have no curvature."""
        sizes, axes = np.linalg.eigh(self.at.hessian)
        curved = sizes > FLAT * rows
        return axes[:, curved] * np.sqrt(2 / sizes[curved]), axes[:, ~curved]


def climbed(problem: Problem, start: Vector, free: Matrix | None = None) -> Peak | None:
    """The maximum that is reached along the orthonormal columns `free`, or else along all."""
    along = np.eye(len(start)) if free is None else free
    origin = start - along @ (start @ along)

    @lru_cache(maxsize=2)
    def expansion(place: tuple[float, ...]) -> Expansion:
        return problem.at(origin + along @ np.array(place))

    def criterion(place: Vector) -> tuple[float, Vector]:
        found = expansion(tuple(place))
        return found.value, found.gradient @ along

    def measure(place: Vector) -> Matrix:
        return np.asarray(along.T @ expansion(tuple(place)).hessian @ along)

    with np.errstate(all="ignore"):
        found = minimise(criterion, start @ along, measure=measure, always_measure=True)
    return Peak(origin + along @ found.point, expansion(tuple(found.point))) if found.converged else None


def distinct(peaks: Sequence[Peak | None]) -> list[Peak]:
    """The highest first. Of equals the first is kept, so that rounding does not choose."""
    kept: list[Peak] = []
    for peak in peaks:
        if peak and all(abs(peak.at.value - other.at.value) > SAME for other in kept):
            kept.append(peak)
    return sorted(kept, key=lambda peak: peak.at.value)


def maxima(problem: Problem, of_counts: Vector) -> list[Peak]:
    """The highest first. `of_counts` are the effects of a fit without extra zeros."""
    tried, rows = starts(problem, of_counts), problem.fit.tally.used
    if rows > 3 * (searched := max(SEARCHED_ROWS, 100 * problem.parts.size)):
        sample = Problem(problem.fit.thinned(searched), problem.parts).holding()
        seen = distinct([climbed(sample, start) for start in tried])
        # What runs off to infinity in the sample need not in the whole, and would not come back.
        finite = [peak for peak in seen[:3] if not peak.axes(searched)[1].size]
        afresh = [] if finite and finite[0] is seen[0] else tried[:2]
        tried = [_off_the_poisson(problem, peak.point) for peak in finite] + afresh
    if not (found := distinct([climbed(problem, start) for start in tried])):
        raise ModelError(
            f"The fit did not converge. Try fewer terms in {option_name('zeros')}, or {option('zeros', '~ 1')}."
        )
    return [_polished(problem, found[0]), *found[1:]]


def _off_the_poisson(problem: Problem, point: Vector) -> Vector:
    return np.append(point[:-1], max(abs(point[-1]), 0.05)) if problem.parts.has_theta else point


def starts(problem: Problem, of_counts: Vector) -> list[Vector]:
    """Many extra zeros and little clumping, then the reverse, then chances that rise or fall along each direction."""
    parts, rank = problem.parts, problem.parts.counts.rank

    def sums(rows: Prepared) -> Matrix:
        values = rows.weights * np.array(
            [np.ones(len(rows.counts)), rows.counts < 0.5, rows.offsets[1] + 0 * rows.counts]
        )
        return np.asarray(np.vstack(rows.columns) @ values.T)

    constant, zeros, offset = problem.total(sums).T / problem.fit.tally.total_weight

    def start(log_odds: float, root: float, tilt: Vector | float = 0.0) -> Vector:
        counts = of_counts + constant[:rank] * np.logaddexp(0, log_odds)
        point = np.concatenate([counts, constant[rank:] * log_odds - offset[rank:] + tilt])
        return np.append(point, root) if parts.has_theta else point

    first = int(parts.zeros.spec.formula.intercept)
    towards_zeros = np.append(np.zeros(first), zeros[rank + first :])
    axes = np.eye(parts.zeros.rank)[first : first + TILTED_DIRECTIONS]
    tilted = [start(-2.5, 0.7, tilt * axis) for axis in axes for tilt in (TILT, -TILT)]
    return [start(-0.5, 0.4, 4 * towards_zeros), start(-3.0, 1.0), *tilted]


def _polished(problem: Problem, peak: Peak) -> Peak:
    """Full Newton steps, whose gains are too small to see. They also take what runs off further on its way."""
    for _ in range(POLISHING_STEPS):
        point = peak.point - np.linalg.pinv(peak.at.hessian, hermitian=True) @ peak.at.gradient
        if problem.parts.has_theta and abs(point[-1]) < NO_CLUMPING:
            point[-1] = 0.0
        there = problem.at(point)
        if not there.value <= peak.at.value + SAME / 100:
            break
        peak = Peak(point, there)
    return peak
