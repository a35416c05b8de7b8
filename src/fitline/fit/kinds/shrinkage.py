"""Ridge and principal-component regression, which damp the directions in which the predictors hardly vary."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from operator import add
from typing import Any

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.sources.source import Source
from fitline.design.reader import Rows
from fitline.errors import ModelError, OptionError
from fitline.fit.design_fit import DerivedFit, LinearFit, fit_linear

PENALTIES = 60


@dataclass(frozen=True, eq=False)
class ShrunkFit(DerivedFit):
    has_errors = False

    amount: float  # the penalty, or the number of components
    effective_df: float
    rss: float
    cv_rmse: float  # missing unless the amount was chosen

    @property
    def sigma(self) -> float:
        left = self.tally.used - self.effective_df
        return float(np.sqrt(self.rss / left)) if left > 0 else np.nan

    def glance(self) -> dict[str, Any]:
        total = self.least_squares.rss + float(np.sum(self.least_squares.effects[1:] ** 2))
        return {
            **{name: value for name, value in self.options().items() if name != "weights"},
            "effective_df": self.effective_df,
            "r_squared": 1 - self.rss / total if total else np.nan,
            "rmse": float(np.sqrt(self.rss / self.tally.total_weight)),
            "cv_rmse": self.cv_rmse,
            "nobs": self.tally.used,
        }

    def notes(self) -> list[str]:
        chosen = [f"Leave-one-out cross-validation chose the {next(iter(self.options()))}."] * (self.cv_rmse >= 0)
        return [*super().notes(), *chosen, "These estimates are biased on purpose, so they have no tests or intervals."]


class RidgeFit(ShrunkFit):
    kind, title = "ridge", "ridge regression"

    def options(self) -> dict[str, Any]:
        return {"penalty": self.amount, **super().options()}


class ComponentFit(ShrunkFit):
    kind, title = "pcr", "principal-component regression"

    def options(self) -> dict[str, Any]:
        return {"components": int(self.amount), **super().options()}


class _Components:
    """The principal components of the centred predictors, each scaled to a mean square of 1."""

    def __init__(self, start: LinearFit) -> None:
        solution = start.solution
        if not start.spec.formula.intercept or solution.rank < 2:
            raise ModelError("Shrinking needs an intercept and at least one predictor that varies.")
        centred = solution.triangle.r[: solution.size, 1 : solution.size][solution.kept][1:]
        lengths = np.linalg.norm(centred, axis=0)
        varies = lengths > solution.triangle.rounding[1 : solution.size]
        self.start, self.scales = start, np.where(varies, lengths / np.sqrt(start.tally.used), np.inf)
        self.axes, self.lengths, self.loadings = np.linalg.svd(centred / self.scales, full_matrices=False)
        self.effects = self.axes.T @ solution.effects[1:]

    def fitted(self, kind: type[ShrunkFit], amounts: Vector, shares: Matrix, chosen: bool) -> Any:
        """`shares` says, for each amount, how much of each component's effect is kept."""
        start, solution = self.start, self.start.solution
        errors = self._left_out_errors(shares) if chosen else np.array([np.nan])
        best = int(np.argmin(np.nan_to_num(errors, nan=np.inf)))
        slopes = self.loadings.T @ (shares[best] * self.effects / self.lengths) / self.scales
        r = solution.triangle.r
        predictor = np.append((solution.effects[0] - r[0, 1 : solution.size] @ slopes) / r[0, 0], slopes)
        rss = solution.rss + float(np.sum(((1 - shares[best]) * self.effects) ** 2))
        return kind.after(
            start, None, predictor, float(amounts[best]), 1 + float(shares[best].sum()), rss, float(errors[best])
        )

    def _left_out_errors(self, shares: Matrix) -> Vector:
        """The leave-one-out error in closed form, which holds the components and the scaling fixed."""
        fit, ones = self.start.on(self.start.source), np.ones(len(shares))

        def step(rows: Rows) -> Vector:
            found = fit.linearised(rows)
            scores = self.axes.T @ found.basis[1:]
            residuals = np.dot(np.column_stack([(1 - shares) * self.effects, ones]), np.vstack([scores, found.pearson]))
            free = np.dot(np.column_stack([-shares, ones]), np.vstack([scores**2, 1 - found.basis[0] ** 2]))
            residuals /= free
            return np.where(free.min(axis=1, initial=1) > 1e-9, np.einsum("ij,ij->i", residuals, residuals), np.nan)

        return np.asarray(np.sqrt(fit.fold(step, add, 4 * fit.rank + 8 * len(shares)) / fit.tally.total_weight))


def fit_ridge(formula: str, source: Source, penalty: Any = None, weights: Any = None) -> RidgeFit:
    if penalty is not None and not (isinstance(penalty, Real) and 0 <= float(penalty) < np.inf):
        raise OptionError(f"penalty must be a number of zero or more, not {penalty!r}.")
    found = _Components(fit_linear(formula, source, weights))
    squares = found.lengths**2
    lowest = max(squares[-1] * 1e-3, squares[0] * 1e-12)
    penalties = np.geomspace(lowest, squares[0] * 1e3, PENALTIES) if penalty is None else np.array([float(penalty)])
    fit: RidgeFit = found.fitted(RidgeFit, penalties, squares / (squares + penalties[:, None]), penalty is None)
    return fit


def fit_components(formula: str, source: Source, components: Any = None, weights: Any = None) -> ComponentFit:
    found = _Components(fit_linear(formula, source, weights))
    most = len(found.lengths)
    if components is not None and not (isinstance(components, Integral) and 1 <= int(components) <= most):
        raise OptionError(f"components must be a whole number from 1 to {most} here, not {components!r}.")
    counts = np.arange(1.0, most + 1) if components is None else np.array([float(components)])
    shares = (np.arange(most) < counts[:, None]).astype(float)
    fit: ComponentFit = found.fitted(ComponentFit, counts, shares, components is None)
    return fit
