"""Models whose predictor is linear in the design's columns, and least squares as the first of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.columns import Request
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula, expand
from fitline.design.learn import learn, plan
from fitline.design.reader import Rows
from fitline.errors import ModelError, listing
from fitline.fit.goodness import Goodness, goodness
from fitline.fit.model import Linearised, Model, weighted
from fitline.fit.passes import blocks, streaming
from fitline.fit.passes.row_sample import Quartiles, RowSample, quartiles
from fitline.fit.recipe import Recipe
from fitline.fit.weights import attach_weights
from fitline.inference.estimates import Estimates
from fitline.linalg.block import Block
from fitline.linalg.solution import Solution


@dataclass(frozen=True, slots=True)
class Errors:
    """A covariance other than that of least squares: `root @ root.T`, for the effects."""

    root: Matrix
    df: float
    label: str = ""  # completes "Standard errors are"
    options: Mapping[str, Any] = field(default_factory=dict)  # the arguments of `with_errors`


@dataclass(frozen=True, eq=False)
class DesignFit(Model):
    """The least-squares solution gives every kind its rank and its orthonormal directions."""

    least_squares: Solution
    errors: Errors | None

    @property
    def solution(self) -> Solution:
        return self.least_squares

    @property
    def rank(self) -> int:
        return self.least_squares.rank

    @property
    def df(self) -> float:
        return self.df_residual if self.errors is None else self.errors.df

    @property
    def plain(self) -> LinearFit:
        """The least-squares fit of the same design."""
        return LinearFit(self.spec, self.source, self.tally, self.fingerprints, self.least_squares, None)

    def covariance_roots(self, directions: Matrix) -> Matrix:
        """A root of the covariance of `directions @ effects`; missing where the fit cannot estimate it."""
        return directions * np.nan if self.errors is None else directions @ self.errors.root

    def std_errors(self, directions: Matrix) -> Vector:
        """The standard errors of `directions @ effects`."""
        roots = self.covariance_roots(directions)
        errors: Vector = np.sqrt(np.einsum("ij,ij->i", roots, roots))
        return errors

    def estimates(self) -> Estimates:
        errors = self.std_errors(self.solution.directions)
        errors[errors == 0] = np.nan
        return Estimates(self.spec.names, self.solution.coefficients, errors, self.df)

    def covariance(self) -> Matrix:
        roots = self.covariance_roots(self.solution.directions)
        return np.where(np.outer(self.solution.kept, self.solution.kept), roots @ roots.T, np.nan)

    def shifted_block(self, rows: Rows, with_response: bool = True) -> Block:
        """The rows' matrix as the solution's recipes expect it. This uses up the rows' scope."""
        return blocks.block_of(self.spec, rows, with_response).subtract(self.solution.triangle.shift)

    def residuals_of(self, block: Block) -> Vector:
        return block.combine(self.solution.residual_recipe)[0] if self.solution.rss else np.zeros(block.rows)

    def residuals(self, rows: Rows) -> Vector:
        return self.residuals_of(self.shifted_block(rows))

    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        solution, block = self.solution, self.shifted_block(rows, with_response=False)
        # With a response of zero, the residual is minus the fitted value.
        estimate = self.spec.offset(rows.scope) - block.combine(solution.residual_recipe)[0]
        std_error = self.std_errors(block.combine(solution.shifted_directions).T)
        if not solution.kept.all():
            unknown = ~solution.determines(block.filled(), self.tally.total_weight)
            estimate[unknown] = std_error[unknown] = np.nan
        return estimate, std_error

    def linearised(self, rows: Rows) -> Linearised:
        observed, solution = self.spec.response(rows.scope).copy(), self.solution
        recipes = np.hstack([solution.shifted_directions, solution.residual_recipe * bool(solution.rss)])
        combined = self.shifted_block(rows).combine(recipes)
        basis, residuals = combined[:-1], combined[-1]
        if rows.weights is not None:
            basis *= np.sqrt(rows.weights)
        pearson = weighted(residuals, rows.weights)
        return Linearised(basis, observed - residuals, observed, residuals, rows.weights, pearson, pearson)

    def notes(self) -> list[str]:
        if not (aliased := [name for name, kept in zip(self.spec.names, self.solution.kept, strict=True) if not kept]):
            return []
        one = len(aliased) == 1
        return [
            f"{listing(aliased)} {'is' if one else 'are'} aliased: in these rows {'it is' if one else 'each is'} zero, "
            "or a combination of earlier terms, and so has no estimate."
        ]


@dataclass(frozen=True, eq=False)
class DerivedFit(DesignFit):
    """A kind that starts from least squares and ends at other coefficients."""

    predictor: Vector  # the coefficients of the shifted columns

    @cached_property
    def solution(self) -> Solution:
        return self.least_squares.at(self.predictor)

    @classmethod
    def after(cls, start: DesignFit, errors: Errors | None, predictor: Vector, *own: Any) -> Self:
        return cls(
            start.spec, start.source, start.tally, start.fingerprints, start.least_squares, errors, predictor, *own
        )

    def residuals_of(self, block: Block) -> Vector:
        residuals: Vector = block.combine(self.solution.residual_recipe)[0]
        return residuals


@dataclass(frozen=True, eq=False)
class LinearFit(DesignFit):
    kind, title = "lm", "least squares"

    row_sample: RowSample | None = None  # some rows that a streamed fit kept

    @property
    def sigma(self) -> float:
        return (self.solution.rss / self.df_residual) ** 0.5 if self.df_residual else np.nan

    @property
    def recipe(self) -> Recipe:
        return replace(super().recipe, errors=self.errors.options if self.errors else {})

    @cached_property
    def goodness(self) -> Goodness:
        return goodness(self.solution, self.spec.formula.intercept, self.tally, self.covariance_roots, self.df)

    @cached_property
    def quartiles(self) -> Quartiles:
        """Of the weighted residuals."""
        return quartiles(self.verified(), self.row_sample)

    def covariance_roots(self, directions: Matrix) -> Matrix:
        return directions * (self.sigma or np.nan) if self.errors is None else directions @ self.errors.root

    def glance(self) -> dict[str, Any]:
        return self.goodness.columns

    def scatter(self) -> float:
        if self.errors is not None:
            raise ModelError(
                "A prediction interval needs one common variance, which these standard errors do not assume. "
                "Use the fit without with_errors, or model the variance with weights or a transformation."
            )
        return self.sigma

    def notes(self) -> list[str]:
        notes = super().notes() + ([f"Standard errors are {self.errors.label}."] if self.errors else [])
        if self.solution.rss:
            return notes
        cause = no_scatter(self.df_residual, self.tally.used, self.goodness.constant_response, self.spec.formula)
        return [*notes, cause]


def no_scatter(df_residual: int, rows: int, constant: bool, formula: Formula) -> str:
    """Why a fit whose residuals are all zero has no standard errors."""
    if not df_residual:
        cause = f"There are as many coefficients as rows ({rows}), which leaves no residual degrees of freedom"
    elif constant:
        cause = f"The response {formula.response.text} is constant"
    else:
        cause = "The fit is exact, to within rounding"
    return f"{cause}, so there are no standard errors or tests."


def expanded(formula: str, source: Source, but: tuple[str, ...] = ()) -> Formula:
    """The formula on the source's columns. A dot leaves out those that have no name, and those in `but`."""
    hidden = {*source.unnamed, *but}
    return expand(formula, [name for name in source.names if name not in hidden] if hidden else source.names)


def fit_linear(formula: str, source: Source, weights: Any = None) -> LinearFit:
    terms = expanded(formula, source)
    source, weight = attach_weights(source, weights)
    return fit_design(terms, weight, source)


@restarting
def fit_design(formula: Formula, weights: Node | None, source: Source, also: Request | None = None) -> LinearFit:
    planned, row_sample = plan(formula, weights, source, also), None
    if source.streamed:
        spec, fitted, row_sample = streaming.least_squares(planned, source)
    else:
        spec = learn(planned, source)
        fitted = blocks.least_squares(spec, source)
    solution = Solution.of(fitted.triangle, spec.size)
    return LinearFit(spec, source, fitted.tally, fitted.fingerprints, solution, None, row_sample)
