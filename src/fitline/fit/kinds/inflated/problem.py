"""The likelihood of counts with extra zeros, as a function of one point.

A point holds the effects of the counts, those of the zeros and, for a negative binomial, the root of 1 / theta.
Effects are scaled so that 1 moves the typical row's predictor by 1. The root's sign is free, which makes the Poisson
an ordinary point.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.fit.model import Model
from fitline.fit.passes import blocks
from fitline.inference.zero_inflation import Inflated
from fitline.linalg.block import Block
from fitline.linalg.solution import Solution

HELD_CELLS = 10_000_000  # columns that take no more are made once, in place of in every pass


@dataclass(frozen=True)
class Part:
    """One of the two linear predictors."""

    spec: DesignSpec
    solution: Solution
    scale: float  # the root of the total weight

    @property
    def rank(self) -> int:
        return self.solution.rank

    @cached_property
    def recipes(self) -> Matrix:
        """From the shifted columns to the scaled directions."""
        return self.solution.shifted_directions * self.scale

    def block(self, rows: Rows) -> Block:
        shift = self.solution.triangle.shift.copy()
        shift[self.spec.size] = 0  # that of the response
        return blocks.block_of(self.spec, rows, with_response=False).subtract(shift)

    def columns(self, rows: Rows) -> Matrix:
        return self.block(rows).combine(self.recipes)


class Prepared(NamedTuple):
    """Some rows. Each part has its columns and its offset."""

    columns: list[Matrix]
    offsets: list[Vector | float]
    counts: Vector
    weights: Vector


@dataclass(frozen=True)
class Parts:
    counts: Part
    zeros: Part
    has_theta: bool

    @property
    def rank(self) -> int:
        return self.counts.rank + self.zeros.rank

    @property
    def size(self) -> int:
        return self.rank + self.has_theta

    @property
    def of_counts(self) -> slice:
        return slice(0, self.counts.rank)

    @property
    def of_zeros(self) -> slice:
        return slice(self.counts.rank, self.rank)

    @cached_property
    def directions(self) -> Matrix:
        """The coefficients are these times the point."""
        found, split = np.zeros((self.counts.spec.size + self.zeros.spec.size, self.size)), self.counts.spec.size
        found[:split, self.of_counts] = self.counts.solution.directions
        found[split:, self.of_zeros] = self.zeros.solution.directions
        return found * self.counts.scale

    def clumping(self, point: Vector) -> float:
        return float(point[-1] ** 2) if self.has_theta else 0.0

    def prepared(self, rows: Rows, with_response: bool = True) -> Prepared:
        both, count = (self.counts, self.zeros), len(rows.scope.positions)
        return Prepared(
            columns=[part.columns(rows) for part in both],
            offsets=[part.spec.offset(rows.scope) for part in both],
            counts=self.counts.spec.response(rows.scope).copy() if with_response else np.zeros(count),
            weights=np.ones(count) if rows.weights is None else rows.weights,
        )

    def distribution(self, rows: Prepared, point: Vector) -> Inflated:
        return Inflated(
            log_mean=point[self.of_counts] @ rows.columns[0] + rows.offsets[0],
            log_odds=point[self.of_zeros] @ rows.columns[1] + rows.offsets[1],
            clumping=self.clumping(point),
        )

    def gradient(self, rows: Prepared, found: Inflated) -> Matrix:
        """How the log of each row's overall mean changes with the point."""
        of_theta = np.zeros((int(self.has_theta), len(rows.counts)))
        return np.vstack([rows.columns[0], rows.columns[1] * -found.chance, of_theta])


class Expansion(NamedTuple):
    """Minus twice the log likelihood, with the weights scaled to a mean of 1."""

    value: float
    gradient: Vector
    hessian: Matrix


@dataclass(frozen=True)
class Problem:
    fit: Model  # whose rows are verified
    parts: Parts
    held: list[Prepared] | None = None

    @classmethod
    def of(cls, fit: Model, parts: Parts) -> Problem:
        is_small = not fit.source.streamed and fit.tally.used * (parts.size + 4) <= HELD_CELLS
        return cls(fit, parts).holding() if is_small else cls(fit, parts)

    def holding(self) -> Problem:
        parts = self.parts
        return replace(self, held=self.fit.fold(lambda rows: [parts.prepared(rows)], add, self._extra))

    @property
    def mean_weight(self) -> float:
        return self.fit.tally.total_weight / self.fit.tally.used

    @property
    def _extra(self) -> int:
        return 2 * self.parts.size + 24

    def total(self, step: Callable[[Prepared], Matrix]) -> Matrix:
        parts = self.parts
        with np.errstate(all="ignore"):
            if self.held is not None:
                return reduce(add, map(step, self.held))
            return self.fit.fold(lambda rows: step(parts.prepared(rows)), add, self._extra)

    def at(self, point: Vector) -> Expansion:
        parts, size = self.parts, self.parts.size
        places = [parts.of_counts, parts.of_zeros, slice(parts.rank, size)]

        def step(rows: Prepared) -> Matrix:
            each, slopes = parts.distribution(rows, point).log_likelihood(rows.counts, with_clumping=parts.has_theta)
            columns, sums = [*rows.columns, np.ones((1, len(each)))], np.zeros((size + 1, size + 1))
            sums[size, size] = each @ rows.weights
            for at, slope in enumerate(slopes.first):
                sums[size, places[at]] = columns[at] @ (slope * rows.weights)
            for (one, other), curvature in slopes.second.items():
                block = columns[one] @ (columns[other] * (curvature * rows.weights)).T
                sums[places[one], places[other]], sums[places[other], places[one]] = block, block.T
            return sums

        sums = 2 * self.total(step) / self.mean_weight
        gradient, hessian = -sums[size, :size], sums[:size, :size]
        if parts.has_theta:  # from the clumping to its root
            stretch = np.append(np.ones(parts.rank), 2 * point[-1])
            hessian = hessian * stretch * stretch[:, None]
            hessian[-1, -1] += 2 * gradient[-1]
            gradient = gradient * stretch
        return Expansion(-sums[size, size] if np.isfinite(sums).all() else np.inf, gradient, hessian)

    def log_likelihood(self, value: float) -> float:
        return -value * self.mean_weight / 2
