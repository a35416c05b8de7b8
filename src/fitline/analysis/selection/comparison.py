"""Fits of the same rows side by side, on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from fitline.analysis.hypotheses.likelihoods import comparable_log_likelihoods, counts_rows
from fitline.analysis.hypotheses.nested import has_sums_of_squares, labels, same_rows, same_weights
from fitline.analysis.selection.ranking import OF_SQUARES, by_full_likelihood, ranking, ranking_notes, with_likelihood
from fitline.arrays import Vector
from fitline.design.reader import Rows
from fitline.design.transforms import Transform
from fitline.errors import ModelError
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import (
    Curved,
    Deviances,
    Likelihood,
    Linearisation,
)
from fitline.fit.design_fit import DesignFit
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model
from fitline.fit.observations import Observations
from fitline.inference.influence import leverage
from fitline.spelling import method_name

SAME = 1e-7  # undoing an arcsine near its end keeps only half the digits
ROUNDING = 1e-13  # of an R-squared
REFITTED_LEVERAGE = 0.05  # leverages sum to the number of parameters, so each costs at most 20 refits


@dataclass(frozen=True, slots=True)
class Comparison:
    fits: Sequence[Model]
    columns: dict[str, Any]
    notes: list[str]


def compare(given: Sequence[Model], names: Sequence[str] | None = None) -> Comparison:
    fits = [with_likelihood("compare", fit).verified() for fit in given]
    rows = same_rows(fits)
    as_fitted = all(np.array_equal(one.observed, rows[0].observed) for one in rows)
    common = all(same_weights(one, rows[0]) for one in rows)
    _require_one_measure(fits, common)
    scales = [Transform(fit.spec.formula.response, ()) if as_fitted else fit.transform for fit in fits]
    _require_one_response(fits, [scale.back(one.observed) for scale, one in zip(scales, rows, strict=True)])
    restricted = as_fitted and all(fit.restricted and _same_fixed_effects(fit, fits[0]) for fit in fits)
    likely = fits if restricted else [by_full_likelihood(fit) for fit in fits]
    log_lik = comparable_log_likelihoods(likely)
    measures = {
        "log_lik": log_lik - [scale.log_jacobian(one.observed) for one, scale in zip(rows, scales, strict=True)],
        "df": np.array([fit.effective_rank for fit in fits]),
        "parameters": np.array([fit.parameter_count for fit in fits]),
    }
    each = [_errors(*one, common) for one in zip(fits, rows, scales, strict=True)]
    measures |= dict(zip(OF_SQUARES, np.array(each).T, strict=True))
    columns = ranking(labels(fits) if names is None else names, measures, fits[0].tally.used)

    notes = [
        "A lower AICc is better. Delta is the distance from the best, and weight is each model's share of support."
    ]
    if not as_fitted:
        response = scales[0].base.text
        notes.append(
            f"All numbers are on the scale of {response}: fits are transformed back, and AIC has the Jacobian."
        )
    if restricted:
        notes.append("The fixed effects are the same, so the likelihoods are the restricted ones (REML).")
    elif any(fit.restricted for fit in fits):
        notes.append("Fits by REML were refitted by maximum likelihood.")
    notes += _error_notes(fits, columns, common) + ranking_notes(columns) + likelihood_notes(fits)
    for best in compress(fits, columns["delta"] == 0):
        notes += [f"In the best model: {caution}" for caution in best.cautions()]
    return Comparison(given, columns, notes)


def _require_one_measure(fits: Sequence[Likelihood], common_weights: bool) -> None:
    """Refuses likelihoods that are not of the same events."""
    densities = [fit for fit in fits if fit.family.estimates_dispersion]
    counts = [fit for fit in fits if not fit.family.estimates_dispersion]
    if densities and counts:
        raise ModelError(
            f"A {counts[0].family.name} model gives the probability of counts, and a {densities[0].family.name} model "
            f"a density, so their likelihoods do not compare. Compare their errors by {method_name('cross_validate')}."
        )
    if counts and not common_weights:
        raise ModelError(
            "The fits have different weights or numbers of trials, so their likelihoods are of different counts. "
            "Give all the same weights."
        )
    if any(fit.spec.formula.random and isinstance(fit, Additive) for fit in fits) and any(
        isinstance(fit, Mixed) and not isinstance(fit, Additive) for fit in fits
    ):
        raise ModelError(
            "An additive model's likelihood is given its random effects, and that of lmer or glmer averages over "
            f"them, so the two do not compare. Compare their errors by {method_name('cross_validate')}."
        )


def _require_one_response(fits: Sequence[Model], observed: Sequence[Vector]) -> None:
    for fit, values in zip(fits, observed, strict=True):
        differ = not np.allclose(values, observed[0], SAME, SAME * np.ptp(observed[0]))
        if differ or (not fit.family.estimates_dispersion and fit.transform.names != fits[0].transform.names):
            raise ModelError(
                f"{fits[0].formula} and {fit.formula} have different responses, or different rows of data. Only a log, "
                "root, reciprocal or arcsine of one response can be compared."
            )


def _same_fixed_effects(first: Likelihood, second: Likelihood) -> bool:
    """A restricted likelihood changes even with the unit of a column."""
    if not (isinstance(first, DesignFit) and isinstance(second, DesignFit)):
        return False
    offsets = [sorted(node.text for node in fit.spec.formula.offsets) for fit in (first, second)]
    if sorted(first.spec.names) != sorted(second.spec.names) or offsets[0] != offsets[1]:
        return False
    # Bases are learnt with the weights.
    if first.spec.learnt and first.options().get("weights") != second.options().get("weights"):
        return False
    numeric = [
        name for name in first.spec.predictors if name in first.spec.reader.slots.keys() & second.spec.predictors
    ]
    return all(first.span(name) == second.span(name) for name in numeric)


def likelihood_notes(fits: Sequence[Likelihood]) -> list[str]:
    notes = []
    if any(isinstance(fit, Additive) for fit in fits):
        notes.append("With smooths, df is the effective number, and AIC allows for the choice of their smoothness.")
    counting = [fit for fit in fits if counts_rows(fit)]
    if not all(isinstance(fit, Deviances) for fit in counting):
        notes.append("The weights are taken as counts of rows, so the differences grow with their unit.")
    elif counting:
        notes.append(
            "Here a gamma model's weights are precisions. Its own AIC, like R's, takes them as counts of rows."
        )
    return notes


def _error_notes(fits: Sequence[Model], columns: dict[str, Any], common_weights: bool) -> list[str]:
    notes, judged = [], np.array([_is_least_squares(fit) for fit in fits])
    if judged.any():
        notes.append("A lower leave-one-out error is better. R-squared is measured about the mean.")
    if judged.any() and not judged.all():
        notes.append(
            f"Those two are given only for least squares. For the other fits, use {method_name('cross_validate')}."
        )
    if judged.any() and not common_weights:
        notes.append("The weights differ, so R-squared and the errors are unweighted.")
    if any(isinstance(fit, Curved) for fit in compress(fits, judged)):
        notes.append(
            f"A curve's leave-one-out error comes from refits for the rows of leverage over {REFITTED_LEVERAGE}, and "
            "is approximate for the others."
        )
    if any(isinstance(fit, Additive) for fit in compress(fits, judged)):
        notes.append("The leave-one-out error holds the smoothness fixed.")
    if np.isnan(columns["aic"]).any() or np.isnan(columns["loo_rmse"][judged]).any():
        notes.append(
            "A number is missing where a fit is exact, rests on a single row or does not converge without one, or "
            "reaches the edge of its transformation, as a square root does at zero."
        )
    return notes


def _is_least_squares(fit: Model) -> bool:
    if isinstance(fit, Additive):
        return fit.family.normal and not fit.spec.formula.random
    return has_sums_of_squares(fit)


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


def _errors(fit: Model, rows: Observations, scale: Transform, weigh: bool) -> Vector:
    """The measures `OF_SQUARES`, if the fit is by least squares."""
    if not _is_least_squares(fit):
        return np.full(len(OF_SQUARES), np.nan)
    linearisation = fit.examined()
    assert linearisation is not None

    def mean_square(values: Any) -> float:
        return float(np.average((observed - values) ** 2, weights=weights))

    observed, weights = scale.back(rows.observed), rows.weights if weigh else None
    with np.errstate(all="ignore"):
        error, about_mean = mean_square(scale.back(rows.fitted)), mean_square(np.average(observed, weights=weights))
        left_out = mean_square(scale.back(_left_out(linearisation)))
        found = np.array([1 - error / (about_mean or np.nan), np.sqrt(error), np.sqrt(left_out)])
    if abs(found[0]) < ROUNDING:
        found[0] = 0
    return np.where(np.isfinite(found), found, np.nan)
