"""What ridge and principal-component regression share: both damp the directions in which the predictors hardly vary."""

from dataclasses import dataclass
from operator import add
from typing import Any

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.data.numerals import short
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError
from fitline.fit.design_fit import DerivedFit
from fitline.fit.least_squares import LeastSquares
from fitline.fit.saving.state import State, require
from fitline.fit.summary import missing_lines


@dataclass(frozen=True, eq=False, kw_only=True)
class ShrunkFit(DerivedFit):
    has_errors = False
    made_for = ("collinearity",)
    r_summary = "coef(fit)"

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
            **{name: value for name, value in self.own_options().items() if name != "weights"},
            "effective_df": self.effective_df,
            "r_squared": 1 - self.rss / total if total else np.nan,
            "rmse": float(np.sqrt(self.rss / self.tally.total_weight)),
            "cv_rmse": self.cv_rmse,
            "nobs": self.tally.used,
        }

    def chosen_options(self) -> list[str]:
        return [self.takes[0].name] if self.cv_rmse >= 0 else []

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.cv_rmse >= 0:
            notes.append(f"Leave-one-out cross-validation chose the {self.takes[0].name}.")
        return [*notes, "These estimates are biased on purpose, so they have no tests or intervals."]

    def summary_lines(self) -> list[str]:
        share = short(self.glance()["r_squared"])
        lines = [f"R-squared: {share},  effective degrees of freedom: {short(self.effective_df)}"]
        if self.cv_rmse >= 0:
            lines.append(f"Leave-one-out error: {short(self.cv_rmse)}")
        return [*lines, *missing_lines(self)]

    def state(self) -> dict[str, Any]:
        own = {"amount": self.amount, "effective_df": self.effective_df, "rss": self.rss, "cv_rmse": self.cv_rmse}
        return super().state() | own

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        own = {name: state.number(name, low=0) for name in ("amount", "effective_df", "rss")}
        own["cv_rmse"] = state.number("cv_rmse", low=0, finite=False)
        fields = super().restored_fields(state, spec, tally)
        require(spec.formula.intercept and own["effective_df"] <= fields["least_squares"].rank + 1, "effective_df")
        return fields | own


def r_by_components(arguments: str, shares: str) -> str:
    """The fit in base R. `shares` is R code for how much of each component's effect is kept."""
    return f"""local({{
  plain <- lm({arguments})
  x <- model.matrix(plain)[, -1, drop = FALSE]
  y <- fitted(plain) + resid(plain) - if (is.null(plain$offset)) 0 else plain$offset
  w <- if (is.null(plain$weights)) rep(1, nrow(x)) else plain$weights
  means <- colSums(w * x) / sum(w)
  centred <- sqrt(w) * sweep(x, 2, means)
  scales <- ifelse(apply(x, 2, var) > 0, sqrt(colMeans(centred^2)), Inf)
  parts <- svd(sweep(centred, 2, scales, "/"), nu = plain$rank - 1, nv = plain$rank - 1)
  parts$d <- head(parts$d, plain$rank - 1)
  shares <- {shares}
  slopes <- drop(parts$v %*% (shares / parts$d * crossprod(parts$u, sqrt(w) * y))) / scales
  list(coefficients = c("(Intercept)" = weighted.mean(y, w) - sum(means * slopes), slopes))
}})"""


class Components:
    """The principal components of the centred predictors, each scaled to a mean square of 1."""

    def __init__(self, start: LeastSquares) -> None:
        solution = start.solution
        if not start.spec.formula.intercept or solution.rank < 2:
            raise ModelError("Shrinking needs an intercept and at least one predictor that varies.")
        centred = solution.triangle.r[: solution.size, 1 : solution.size][solution.kept][1:]
        lengths = np.linalg.norm(centred, axis=0)
        varies = lengths > solution.triangle.rounding[1 : solution.size]
        self.start, self.scales = start, np.where(varies, lengths / np.sqrt(start.tally.used), np.inf)
        self.axes, self.lengths, self.loadings = np.linalg.svd(centred / self.scales, full_matrices=False)
        self.effects = self.axes.T @ solution.effects[1:]

    def shrunk(self, amounts: Vector, shares: Matrix, chosen: bool) -> dict[str, Any]:
        """The fields of the best fit. `shares` says, for each amount, how much of each component's effect is kept."""
        solution = self.start.solution
        errors = self._left_out_errors(shares) if chosen else np.array([np.nan])
        best = int(np.argmin(np.nan_to_num(errors, nan=np.inf)))
        slopes = self.loadings.T @ (shares[best] * self.effects / self.lengths) / self.scales
        r = solution.triangle.r
        predictor = np.append((solution.effects[0] - r[0, 1 : solution.size] @ slopes) / r[0, 0], slopes)
        rss = solution.rss + float(np.sum(((1 - shares[best]) * self.effects) ** 2))
        return {
            "predictor": predictor,
            "root": None,
            "amount": float(amounts[best]),
            "effective_df": 1 + float(shares[best].sum()),
            "rss": rss,
            "cv_rmse": float(errors[best]),
        }

    def _left_out_errors(self, shares: Matrix) -> Vector:
        """The leave-one-out error in closed form, which holds the components and the scaling fixed."""
        fit, ones = self.start.on(self.start.source), np.ones(len(shares))

        def step(rows: Rows) -> Vector:
            found = fit.linearised(rows)
            scores = self.axes.T @ found.basis[1:]
            residuals = np.dot(np.column_stack([(1 - shares) * self.effects, ones]), np.vstack([scores, found.pearson]))
            free = np.dot(np.column_stack([-shares, ones]), np.vstack([scores**2, 1 - found.basis[0] ** 2]))
            residuals /= free
            return np.asarray(
                np.where(free.min(axis=1, initial=1) > 1e-9, np.einsum("ij,ij->i", residuals, residuals), np.nan)
            )

        return np.asarray(np.sqrt(fit.fold(step, add, 4 * fit.rank + 8 * len(shares)) / fit.tally.total_weight))
