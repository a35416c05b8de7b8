"""The capability of having smooths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.additive.significance import SmoothTest, smooth_test
from fitline.fit.additive.terms import SmoothTerm, smooth_terms
from fitline.fit.capabilities import Likelihood, Linearisation
from fitline.fit.design_fit import DerivedFit
from fitline.fit.mixed.fit import Mixed
from fitline.inference.estimates import Alternative, Estimates
from fitline.inference.wald import FTest


@dataclass(frozen=True, eq=False, kw_only=True)
class Additive(DerivedFit, Likelihood):
    """Its `estimates` are those of the parametric terms, whose columns come first, and its covariance is Bayesian.

    Its `least_squares` is of the rows together with a ridge on the penalized columns, so that none of these is aliased.
    """

    precisions: Vector  # for each column, the penalty on its squared coefficient, over the dispersion
    information: Matrix  # the expected information of the design's columns, without penalties or random effects
    marginal_information: Matrix  # what any random effects leave of that
    edf: float  # the effective degrees of freedom of the whole model
    deviance: float
    scale: float

    @cached_property
    def smooths(self) -> list[SmoothTerm]:
        return smooth_terms(self.spec)

    @property
    def parametric_count(self) -> int:
        return self.smooths[0].term.columns.start

    @cached_property
    def coefficient_root(self) -> Matrix:
        """Of the covariance of all columns' coefficients."""
        return self.covariance_roots(self.solution.directions)

    @cached_property
    def column_edfs(self) -> Vector:
        return np.where(self.aliased, 0.0, 1 - self.precisions * np.sum(self.coefficient_root**2, axis=1))

    @cached_property
    def column_test_dfs(self) -> Vector:
        """The diagonal of 2F - F², where that of F is `column_edfs`. It allows for the bias of smoothing."""
        return np.where(self.aliased, 0.0, 1 - self.precisions * self.prior_variances())

    def prior_variances(self) -> Vector:
        """The part of each coefficient's variance that is the expected square of its bias."""
        return np.asarray((self.coefficient_root @ self.coefficient_root.T) ** 2 @ self.precisions)

    def test_df(self, roots: Matrix) -> float:
        """The denominator's, in a joint test of the combinations that have these covariance roots."""
        return self.df

    def smooth_tests(self) -> list[SmoothTest]:
        """One for each of `smooths`."""
        return [smooth_test(self, smooth) for smooth in self.smooths]

    @property
    def sigma(self) -> float:
        return self.scale

    @cached_property
    def df_residual(self) -> float:  # type: ignore[override]
        return self.tally.used - self.edf

    @property
    def effective_rank(self) -> float:
        return float(self.column_edfs.sum())

    def examined(self) -> Linearisation:
        from fitline.fit.additive.penalized import Penalized

        return Mixed.examined(self) if isinstance(self, Mixed) else Penalized.onto(self)

    def estimates(self) -> Estimates:
        own, solution = slice(self.parametric_count), self.solution
        return self._estimated(self.spec.names[own], solution.coefficients[own], solution.directions[own])

    def covariance(self) -> Matrix:
        return super().covariance()[: self.parametric_count, : self.parametric_count]

    def combined(self, labels: Sequence[str], multipliers: Matrix, null: Vector, side: Alternative) -> Estimates:
        return super().combined(labels, self._of_all_columns(multipliers), null, side)

    def joint_test(self, multipliers: Matrix, null: Vector) -> FTest:
        return super().joint_test(self._of_all_columns(multipliers), null)

    def _of_all_columns(self, multipliers: Matrix) -> Matrix:
        return np.pad(multipliers, [(0, 0), (0, self.spec.size - multipliers.shape[1])])
