"""Fits of the same rows side by side, on one scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.analysis.hypotheses.nested import same_rows, same_weights
from fitline.arrays import Vector
from fitline.design.reader import Rows
from fitline.design.transforms import Transform
from fitline.errors import ModelError
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import (
    Curved,
    Likelihood,
    Linearisation,
    with_leverage,
)
from fitline.fit.model import Model, Observations
from fitline.inference.goodness import criteria
from fitline.inference.influence import leverage

SAME = 1e-7  # undoing an arcsine near its end keeps only half the digits
REFITTED_LEVERAGE = 0.05  # leverages sum to the number of parameters, so each costs at most 20 refits


@dataclass(frozen=True, slots=True)
class Comparison:
    fits: Sequence[Model]
    columns: dict[str, Any]
    notes: list[str]


def compare(fits: Sequence[Model]) -> Comparison:
    if others := [fit for fit in fits if not _is_least_squares(fit)]:
        raise ModelError(
            "compare takes fits from lm and nls, and from gam with normal errors and no random terms. The R-squared "
            f"and leave-one-out error of least squares do not apply to {others[0].method()}; put such models side by "
            "side with table()."
        )
    given, fits = fits, [fit.verified() for fit in fits]
    rows = same_rows(fits)
    as_fitted = all(np.array_equal(one.observed, rows[0].observed) for one in rows)
    scales = [Transform(fit.spec.formula.response, ()) if as_fitted else fit.transform for fit in fits]
    observed = [scale.back(one.observed) for scale, one in zip(scales, rows, strict=True)]
    for fit, values in zip(fits, observed, strict=True):
        if not np.allclose(values, observed[0], SAME, SAME * np.ptp(observed[0])):
            raise ModelError(
                f"{fits[0].formula} and {fit.formula} have different responses, or different rows of data. Only a log, "
                "root, reciprocal or arcsine of one response can be compared."
            )
    common = all(same_weights(one, rows[0]) for one in rows)
    each = [_measures(*one, common) for one in zip(fits, rows, scales, strict=True)]
    columns: dict[str, Any] = {"model": [label(fit) for fit in fits]} | {
        name: np.array([one[name] for one in each]) for name in each[0]
    }
    response = scales[0].base.text
    notes = ["A lower AIC and a lower leave-one-out error are better. R-squared is measured about the mean."]
    if not as_fitted:
        notes.append(
            f"All numbers are on the scale of {response}: fits are transformed back, and AIC has the Jacobian."
        )
    if not common:
        notes.append("The weights differ, so R-squared and the errors are unweighted.")
    if any(isinstance(fit, Curved) for fit in fits):
        notes.append(
            f"A curve's leave-one-out error comes from refits for the rows of leverage over {REFITTED_LEVERAGE}, and "
            "is approximate for the others."
        )
    if any(isinstance(fit, Additive) for fit in fits):
        notes.append(
            "With smooths, df is the effective number. AIC allows for the choice of their smoothness, and the "
            "leave-one-out error holds it fixed."
        )
    if not np.isfinite([columns["aic"], columns["loo_rmse"]]).all():
        notes.append(
            "A number is missing where a fit is exact, rests on a single row or does not converge without one, or "
            "reaches the edge of its transformation, as a square root does at zero."
        )
    return Comparison(given, columns, notes)


def _is_least_squares(fit: Model) -> bool:
    if isinstance(fit, Additive):
        return fit.family.normal and not fit.spec.formula.random
    return isinstance(fit, Likelihood) and with_leverage(fit) is not None and fit.family.normal


def label(fit: Model) -> str:
    weights = fit.options().get("weights")
    return f"{fit.formula}, weights = {weights}" if weights else fit.formula


def _left_out(fit: Linearisation) -> Vector:
    """Each row's fitted value in a fit to all the others."""

    def linearly(rows: Rows) -> list[Any]:
        positions, found = rows.scope.indices, fit.linearised(rows)
        hat = leverage(found.basis)
        return [positions, hat, found.observed - found.residuals / np.where(hat < 1, 1 - hat, np.nan)]

    positions, hat, predicted = fit.per_row(linearly, fit.rank)
    if isinstance(fit, Curved):
        for at in np.flatnonzero(hat > REFITTED_LEVERAGE):
            if np.isnan(predicted).any():
                break
            predicted[at] = fit.predicted_without(int(positions[at]))
    return predicted


def _measures(fit: Model, rows: Observations, scale: Transform, weigh: bool) -> dict[str, Any]:
    linearisation = fit.examined()
    assert linearisation is not None and isinstance(fit, Likelihood)

    def mean_square(values: Any) -> float:
        return float(np.average((observed - values) ** 2, weights=weights))

    observed, weights = scale.back(rows.observed), rows.weights if weigh else None
    with np.errstate(all="ignore"):
        error, about_mean = mean_square(scale.back(rows.fitted)), mean_square(np.average(observed, weights=weights))
        stretch = np.abs(scale.slope(rows.observed)) if scale.steps else np.ones(1)
        # At the edge of its range, a transformation's density is infinite.
        jacobian = (
            np.log(stretch).sum() if stretch.min() > 1e-14 * np.median(stretch) or scale.names == ["log"] else np.nan
        )
        found = {
            "r_squared": 1 - error / (about_mean or np.nan),
            "rmse": np.sqrt(error),
            "loo_rmse": np.sqrt(mean_square(scale.back(_left_out(linearisation)))),
            **criteria(fit.log_likelihood - jacobian, fit.parameter_count, fit.tally.used),
        }
    return {name: value if np.isfinite(value) else np.nan for name, value in found.items()} | {
        "df": fit.effective_rank,
        "nobs": fit.tally.used,
    }
