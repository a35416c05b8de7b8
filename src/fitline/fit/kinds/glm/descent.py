"""Newton's method with a line search on the deviance, for problems in which scoring can go astray.

It finds the least deviance even where that lies at infinity, or at the edge of the means that a link allows.
"""

from dataclasses import dataclass, replace
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.errors import ModelError
from fitline.fit.design_fit import DesignFit
from fitline.fit.kinds.glm.limit import complement
from fitline.inference.families import Family
from fitline.inference.influence import leverage
from fitline.linalg.block import Block

MOST_STEPS, MOST_HALVINGS = 1000, 50
SETTLED = 1e-13  # the fall in deviance that a further step promises, as a share of the deviance
SETTLED_PENALIZED = 1e-20  # convergence is then only linear, and the estimates are wanted as well as the deviance
ROUNDING = 1e-13  # of the deviance
LONGEST_STEP = 10.0  # the typical row's move, on top of the size of its predictor
NUDGES = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)


class Point(NamedTuple):
    """Effects with their deviance, and the gradient and curvature of the log likelihood there."""

    effects: Vector
    deviance: float  # penalized, if the descent is; infinite where the link allows no such means
    gradient: Vector
    curvature: Matrix


@dataclass(frozen=True)
class Descent:
    """Effects may be those of only the first directions, and the penalty is then that of the smaller model."""

    start: DesignFit  # whose rows are verified
    family: Family
    firth: bool = False
    nudge: float = 0.0  # how far each outcome is moved inward, which makes the edge of the link's range a barrier

    def lowest(self, effects: Vector, free: Matrix | None = None) -> Point:
        """The least deviance that can be reached along the orthonormal columns `free`, or else along all."""
        if self.family.has_edge:
            return self.at(self.approach(effects, free)[-1])
        return self._settled(self.at(effects), free)

    def approach(self, effects: Vector, free: Matrix | None = None) -> list[Vector]:
        """The best effects behind ever weaker barriers."""
        path = [effects]
        for nudge in NUDGES:
            inside = replace(self, nudge=nudge)
            path.append(inside._settled(inside.at(path[-1]), free).effects)
        return path

    def inside(self) -> Descent:
        """Behind the strongest barrier, if the link needs one."""
        return replace(self, nudge=NUDGES[0]) if self.family.has_edge else self

    def holding(self, here: Point, direction: Vector, value: float) -> Point | None:
        """The least deviance at which `direction @ effects` is the value, if the link allows such means.

        The search starts from a point of `inside()`.
        """
        free = complement(direction[:, None])
        inside = self.inside()
        # Each stride keeps the means possible, and the other effects then catch up.
        for _ in range(MOST_HALVINGS):
            along = direction + free @ _newton(free.T @ here.curvature @ free, -free.T @ here.curvature @ direction)
            stride = along * (value - direction @ here.effects) / (direction @ direction)
            for halvings in range(MOST_HALVINGS):
                there = inside.at(here.effects + stride / 2**halvings)
                if there.deviance < 10 * (here.deviance + self.start.tally.total_weight):
                    break
            else:
                break
            if not halvings:
                return self.lowest(there.effects, free) if self.family.has_edge else self._settled(there, free)
            here = inside._settled(there, free)
        return None

    def flat(self, rank: int) -> Vector:
        """Effects near those of one common mean, and which the link can take."""
        fit, solution = self.start, self.start.least_squares

        def sums(rows: Rows) -> Matrix:
            weights = np.ones(rows.tally.used) if rows.weights is None else rows.weights
            means = self.family.start(fit.spec.response(rows.scope), 1.0)
            values = np.array([weights, weights * fit.spec.offset(rows.scope), weights * means])
            return np.vstack([fit.shifted_block(rows).cross(values), values.sum(axis=1)])

        found = fit.fold(sums, add, 8)
        constant, offset, _ = found[:-1].T @ solution.shifted_directions[:, :rank]
        level = self.family.link.forward(found[-1, 2:] / found[-1, 0])
        for doublings in range(MOST_HALVINGS):  # every edge lies at a predictor of zero
            if np.isfinite(self.at(effects := constant * level * 2**doublings - offset).deviance):
                return np.asarray(effects)
        raise ModelError(
            f"With the {self.family.link.name} link, no coefficients were found that give every row a possible mean. "
            "Add an intercept, or try another link."
        )

    def at(self, effects: Vector) -> Point:
        fit, family, rank = self.start, self.family, len(effects)
        root, penalty = self.information_root(effects) if self.firth else None, 0.0
        if root is not None:
            penalty = 2 * np.log(root.diagonal()).sum()
        directions = fit.least_squares.shifted_directions[:, :rank]

        def step(rows: Rows) -> tuple[float, Vector, Matrix]:
            observed, weights, block, predictor = self._read(rows, effects)
            if self.nudge:
                observed += self.nudge * (family.start(observed, 1.0) - observed)
            each = family.expansion(observed, predictor)
            score, curvature = weights * each.score, weights * each.curvature
            if root is not None:
                hat = leverage(block.combine(directions @ root) * np.sqrt(weights * each.information))
                score += hat * each.information_growth / 2
                curvature += hat * each.information  # near enough to the penalty's own
            gradient = block.cross(score[None])[:, 0] @ directions
            return float(np.sum(weights * each.deviance)), gradient, self._products(block, curvature, rank)

        with np.errstate(all="ignore"):
            deviance, gradient, curvature = fit.fold(step, _sums, 24 + (rank if self.firth else 0))
        possible = np.isfinite(deviance + penalty) and np.isfinite(gradient).all() and np.isfinite(curvature).all()
        return Point(effects, deviance + penalty if possible else np.inf, gradient, curvature)

    def information_root(self, effects: Vector) -> Matrix:
        """The triangular root of the inverse of Fisher's information; missing where that is singular."""

        def step(rows: Rows) -> Matrix:
            observed, weights, block, predictor = self._read(rows, effects)
            return self._products(block, weights * self.family.expansion(observed, predictor).information, len(effects))

        with np.errstate(all="ignore"):
            r, failed = lapack.dpotrf(self.start.fold(step, add, 24))
        return np.full(r.shape, np.nan) if failed else np.ascontiguousarray(lapack.dtrtri(r)[0])

    def highest_predictor(self, effects: Vector) -> float:
        return float(self.start.fold(lambda rows: self._read(rows, effects)[-1].max(initial=-np.inf), max, 4))

    def _read(self, rows: Rows, effects: Vector) -> tuple[Vector, Vector | float, Block, Vector]:
        """The outcomes, weights, design and predictor."""
        spec, directions = self.start.spec, self.start.least_squares.shifted_directions
        observed, offset = spec.response(rows.scope).copy(), spec.offset(rows.scope)
        block = self.start.shifted_block(rows)
        predictor = block.combine(directions[:, : len(effects)] @ effects[:, None])[0] + offset
        return observed, 1.0 if rows.weights is None else rows.weights, block, predictor

    def _products(self, block: Block, weights: Vector, rank: int) -> Matrix:
        return self.start.least_squares.products(block.holding(self.start.spec.size, 0.0, weights))[:rank, :rank]

    def _settled(self, here: Point, free: Matrix | None) -> Point:
        free = np.eye(len(here.effects)) if free is None else free
        tolerance, least_weight = SETTLED_PENALIZED if self.firth else SETTLED, self.start.tally.weight_range[0]
        near_enough = min(100 * self.nudge, 1e-4) * least_weight  # a barrier costs about as much itself
        for _ in range(MOST_STEPS):
            step = free @ _newton(free.T @ here.curvature @ free, free.T @ here.gradient)
            size, promise = abs(here.deviance) + least_weight, here.gradient @ step
            if promise <= tolerance * size + near_enough:
                return here
            longest = LONGEST_STEP * np.sqrt(self.start.tally.total_weight) + np.linalg.norm(here.effects)
            step *= min(1.0, float(longest / np.linalg.norm(step)))
            for _ in range(MOST_HALVINGS):
                there = self.at(here.effects + step)
                if there.deviance <= here.deviance - here.gradient @ step / 4 + ROUNDING * size:
                    break
                step /= 2
            stalled = there.deviance >= here.deviance and not 0 < there.gradient @ step < 0.999 * (here.gradient @ step)
            if stalled or np.isinf(there.deviance):  # only rounding is left
                return min(here, there, key=lambda point: point.deviance)
            here = there
        raise ModelError(f"The fit did not converge in {MOST_STEPS} steps. Try another link, or a simpler formula.")


def _sums(a: tuple[float, Vector, Matrix], b: tuple[float, Vector, Matrix]) -> tuple[float, Vector, Matrix]:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def _newton(curvature: Matrix, gradient: Vector) -> Vector:
    """Where the curvature is lost in rounding, the step is long but finite."""
    sizes, axes = np.linalg.eigh(curvature)
    floor = max(1e-15 * sizes.max(initial=0), 1e-100)
    return np.asarray(axes @ (gradient @ axes / np.maximum(sizes, floor)))
