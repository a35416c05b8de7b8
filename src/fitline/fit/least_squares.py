"""The least-squares fit of a design, which is `lm` and is where most other kinds start."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from fitline.arrays import Matrix
from fitline.data.columns import Request
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula, expand
from fitline.design.learn import Plan, learn, plan
from fitline.design.reader import Rows
from fitline.design.spec import DesignSpec
from fitline.fit.capabilities import Likelihood, Linearisation
from fitline.fit.design_fit import DesignFit
from fitline.fit.goodness import Goodness, goodness
from fitline.fit.passes import blocks, streaming
from fitline.fit.passes.row_sample import Quartiles, RowSample, quartiles
from fitline.fit.registry import kind_named
from fitline.fit.residuals import Linearised
from fitline.fit.weights import attach_weights
from fitline.linalg.solution import Solution


@dataclass(frozen=True, eq=False, kw_only=True)
class LeastSquares(DesignFit, Linearisation, Likelihood):
    """The capability of being its own linearisation, so that sums of squares and their tests are exact."""

    row_sample: RowSample | None = None  # some rows that a streamed fit kept

    @property
    def sigma(self) -> float:
        return (self.solution.rss / self.df_residual) ** 0.5 if self.df_residual else np.nan

    @cached_property
    def goodness(self) -> Goodness:
        return goodness(self.solution, self.spec.formula.intercept, self.tally, self.wald_test)

    @cached_property
    def quartiles(self) -> Quartiles:
        """Of the weighted residuals."""
        return quartiles(self.verified(), self.row_sample)

    def covariance_roots(self, directions: Matrix) -> Matrix:
        return directions * (self.sigma or np.nan) if self.errors is None else self.errors.roots(directions)

    def glance(self) -> dict[str, Any]:
        return self.goodness.columns

    def scatter(self) -> float:
        self.require_own_errors()
        return self.sigma

    def linearised(self, rows: Rows) -> Linearised:
        return self.on_least_squares_basis(rows, with_residuals=self.solution.rss > 0)

    @property
    def coefficient_directions(self) -> Matrix:
        return self.solution.directions

    @property
    def log_likelihood(self) -> float:
        return float(self.goodness.columns["log_lik"])

    def deviance_gain(self, at: int, value: float) -> float:
        distance = (self.solution.coefficients[at] - value) / np.linalg.norm(self.solution.directions[at])
        return float((distance / (self.sigma or np.nan)) ** 2)

    def notes(self) -> list[str]:
        notes = super().notes() + self.error_notes()
        if not self.solution.rss:
            constant = self.goodness.constant_response
            notes.append(no_scatter(self.df_residual, self.tally.used, constant, self.spec.formula))
        return notes


def least_squares_kind() -> type[LeastSquares]:
    return cast(type[LeastSquares], kind_named("lm"))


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


def fit_linear(formula: str, source: Source, weights: Any = None) -> LeastSquares:
    terms = expanded(formula, source)
    source, weight = attach_weights(source, weights)
    return fit_design(terms, weight, source)


@restarting
def fit_design(formula: Formula, weights: Node | None, source: Source, also: Request | None = None) -> LeastSquares:
    planned = plan(formula, weights, source, also)
    if source.streamed:
        return fit_stream(planned, source)[0]
    spec = learn(planned, source)
    return _solved(spec, source, blocks.least_squares(spec, source), None)


def fit_stream(planned: Plan, source: Source, rider_of: streaming.RiderOf | None = None) -> tuple[LeastSquares, Any]:
    """The fit, and what the rider summed in the same pass."""
    spec, fitted, row_sample, rider = streaming.least_squares(planned, source, rider_of)
    return _solved(spec, source, fitted, row_sample), rider


def _solved(spec: DesignSpec, source: Source, fitted: blocks.Fitted, row_sample: RowSample | None) -> LeastSquares:
    return least_squares_kind()(
        spec=spec,
        source=source,
        tally=fitted.tally,
        fingerprints=fitted.fingerprints,
        least_squares=Solution.of(fitted.triangle, spec.size),
        row_sample=row_sample,
    )
