"""The capability of having smooths."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.fit.additive.notes import smooth_notes
from fitline.fit.additive.significance import SmoothTest, smooth_test
from fitline.fit.additive.terms import SmoothTerm, penalized_columns, smooth_terms
from fitline.fit.capabilities import Likelihood, Linearisation
from fitline.fit.design_fit import DerivedFit
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.saving import restored_sigma
from fitline.fit.saving.state import State, require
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
    added_df: float  # what AIC counts besides, since the smoothing parameters are estimated
    deviance: float
    null_deviance: float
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

    def smooth_df(self, roots: Matrix, unused: float) -> float:
        """The denominator's, in a test of the combinations with these roots. The smooth has `unused` more to take."""
        if self.family.normal or not self.family.estimates_dispersion:
            return self.df
        # A gamma response's long tail makes its Pearson dispersion less certain than a normal variance. Without this,
        # a test at 5% of a surface through 40 rows rejects in 10% of simulated sets.
        excess_kurtosis = 6 * self.scale**2 * self.tally.used / self.tally.total_weight
        return max(self.df / (1 + excess_kurtosis / 2) / (1 + unused / self.df), 1)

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

    @property
    def parameter_count(self) -> float:
        return self.edf + self.added_df + self.family.parameters

    @property
    def deviance_explained(self) -> float:
        return 1 - self.deviance / (self.null_deviance or np.nan)

    def aliased_names(self) -> list[str]:
        return [self.spec.names[at] for at in np.flatnonzero(self.aliased[: self.parametric_count])]

    def notes(self) -> list[str]:
        return super().notes() + smooth_notes(self)

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "precisions": self.precisions,
            "information": np.triu(self.information),
            "marginal_information": np.triu(self.marginal_information) if self.spec.formula.random else None,
            "edf": self.edf,
            "added_df": self.added_df,
            "deviance": self.deviance,
            "null_deviance": self.null_deviance,
            "sigma": self.scale,
        }

    @classmethod
    def ridge_rows(cls, spec: DesignSpec) -> int:
        return len(penalized_columns(spec))

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields, precisions = super().restored_fields(state, spec, tally), state.vector("precisions", spec.size)
        require(np.isfinite(fields["root"]).all(), "root")
        require(
            precisions.min() >= 0 and np.array_equal(np.flatnonzero(precisions), penalized_columns(spec)), "precisions"
        )
        marginal = "marginal_information" if spec.formula.random else "information"
        return fields | {
            "precisions": precisions,
            "information": _symmetric(state.square("information", spec.size)),
            "marginal_information": _symmetric(state.square(marginal, spec.size)),
            "edf": state.number("edf", low=0, high=tally.used),
            "added_df": state.number("added_df", low=0),
            "deviance": state.number("deviance"),
            "null_deviance": state.number("null_deviance", finite=False),
            "scale": restored_sigma(state),
        }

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


def _symmetric(upper: Matrix) -> Matrix:
    return np.triu(upper) + np.triu(upper, 1).T
