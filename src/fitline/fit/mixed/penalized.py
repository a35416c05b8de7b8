"""Penalized least squares on the sums by group, and the deviance that judges the penalties (Bates and others 2015).

The fixed columns are the orthonormal directions of least squares, and the response is its residual, of length 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.covariances import Covariances, determinant_slopes, scaled
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.sums import GroupSums
from fitline.linalg.group_blocks import Blocks, Pattern


@dataclass(frozen=True, eq=False)
class Problem:
    pattern: Pattern
    covariances: Covariances
    products: Blocks
    between: Any  # the products that join different factors, as a sparse matrix, if there are several
    fixed: Matrix  # the products of each fixed column, and last of the response, with all random ones
    rows: int
    length: float  # of the least-squares residual
    total_weight: float
    log_weight: float
    log_volume: float  # the log determinant of the fixed columns' own products

    @classmethod
    def of(cls, start: LeastSquares, factors: Sequence[Factor], sums: GroupSums) -> Problem:
        solution, tally = start.solution, start.tally
        pattern, products = sums.pattern(), sums.products()
        recipes = np.hstack([solution.shifted_directions, solution.residual_recipe / np.sqrt(solution.rss)])
        return cls(
            pattern=pattern,
            covariances=Covariances.of(factors, [own.sum(axis=2) / tally.used for own in sums.own]),
            products=products,
            between=pattern.between_factors(products) if sums.met else None,
            fixed=recipes.T @ pattern.joined(sums.fixed),
            rows=tally.used,
            length=float(np.sqrt(solution.rss)),
            total_weight=tally.total_weight,
            log_weight=tally.log_weight,
            log_volume=2 * float(np.log(solution.triangle.r.diagonal()[: solution.size][solution.kept]).sum()),
        )

    def times_products(self, vectors: Matrix) -> Matrix:
        return self.pattern.times(self.products, self.between, vectors)


class Solved:
    """At some parameters of the covariances, which are relative to the residual variance."""

    def __init__(self, problem: Problem, parameters: Vector, restricted: bool) -> None:
        self.problem, self.parameters, self.restricted = problem, parameters, restricted
        self.covariances = problem.covariances.turned(parameters)
        pattern, self.roots = problem.pattern, self.covariances.roots(parameters)
        self.factored = pattern.factored(scaled(problem.products, self.roots))
        fixed = pattern.transformed([root.T for root in self.roots], problem.fixed)
        self.spherical = self.factored.solve(fixed)  # the independent effects that fit each fixed column
        self.rank = len(fixed) - 1
        # What the random effects leave of the fixed columns and the response.
        self.triangle, failed = lapack.dpotrf(np.eye(len(fixed)) - fixed @ self.spherical.T)
        if failed:
            self.triangle = np.full_like(self.triangle, np.nan)
        self.inverse_triangle: Matrix = lapack.dtrtri(self.triangle)[0]
        self.df = problem.rows - self.rank if restricted else problem.rows

    @property
    def sigma(self) -> float:
        return float(self.triangle[-1, -1] * self.problem.length / np.sqrt(self.df))

    @property
    def deviance(self) -> float:
        """Minus twice the log likelihood, at the best coefficients and residual variance."""
        problem = self.problem
        found = self.factored.log_determinant - problem.log_weight + self.df * (1 + np.log(2 * np.pi * self.sigma**2))
        if self.restricted:
            found += 2 * np.log(self.triangle.diagonal()[:-1]).sum() + problem.log_volume
        return float(found)

    @property
    def residual_recipe(self) -> Vector:
        """The combination of the fixed columns and the response that is the response less the fixed part of the fit."""
        return np.asarray(self.inverse_triangle[:, -1] * self.triangle[-1, -1] * self.problem.length)

    @cached_property
    def fitting(self) -> Matrix:
        """The random effects that fit each fixed column and the response."""
        return self.problem.pattern.transformed(self.roots, self.spherical)

    @cached_property
    def unfitted(self) -> Matrix:
        """The products of what those effects leave of each with the random columns."""
        return np.asarray(self.problem.fixed - self.problem.times_products(self.fitting))

    @cached_property
    def inverse(self) -> Blocks:
        return self.factored.inverse_blocks()

    @cached_property
    def changes(self) -> Matrix:
        """How `triangle.T @ triangle` changes with each parameter, in coordinates in which it is the identity."""
        pattern, size = self.problem.pattern, self.rank + 1
        by_root = []
        for at, width in enumerate(pattern.widths):
            first, second = (
                pattern.of_factor(one, at).reshape(size * width, -1) for one in (self.unfitted, self.spherical)
            )
            by_root.append((first @ second.T).reshape(size, width, size, width).transpose(0, 2, 1, 3))
        half = self.inverse_triangle.T @ self.covariances.gradient(by_root).transpose(2, 0, 1) @ self.inverse_triangle
        return np.asarray(-half - half.mT)

    @property
    def determinant_gradient(self) -> Vector:
        return self.covariances.gradient(determinant_slopes(self.problem.products, self.roots, self.inverse))

    @property
    def gradient(self) -> Vector:
        found = self.determinant_gradient + self.df * self.changes[:, -1, -1]
        return np.asarray(found + np.einsum("jii->j", self.changes[:, :-1, :-1]) if self.restricted else found)
