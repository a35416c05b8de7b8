"""Log likelihoods that mean the same in every kind of model, so that they can be subtracted."""

from collections.abc import Sequence
from operator import add

import numpy as np

from fitline.arrays import Vector
from fitline.design.reader import Rows
from fitline.errors import ModelError
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import Deviances, Likelihood
from fitline.spelling import method_name


def comparable_log_likelihoods(fits: Sequence[Likelihood], *, greatest: bool = False) -> Vector:
    """With the weights of a continuous response as precisions, wherever the fits allow that.

    A GLM states its own as R does. That takes weights as counts of rows, so that it grows with their unit, and takes
    the mean deviance as the dispersion. With `greatest`, the dispersion is the most likely one instead.
    """
    # In a mixed model, such counts also weigh the rows against the groups, so nothing turns them into precisions.
    as_counts = any(counts_rows(fit) and not isinstance(fit, Deviances) for fit in fits)
    if as_counts and not all(counts_rows(fit) and same_given_weights(fit, fits[0]) for fit in fits):
        raise ModelError(
            "A gamma glmer takes its weights as counts of rows, so its likelihood compares only with that of a gamma "
            "glm or glmer with the same weights. Leave out the weights, or compare the errors by "
            f"{method_name('cross_validate')}."
        )
    return np.array([_log_likelihood(fit, as_counts=as_counts, greatest=greatest) for fit in fits])


def counts_rows(fit: Likelihood) -> bool:
    """Whether the fit's own likelihood takes the weights of a continuous response as counts of rows."""
    is_skewed = fit.family.estimates_dispersion and not fit.family.normal
    return is_skewed and not isinstance(fit, Additive) and fit.tally.weight_range != (1, 1)


def same_given_weights(first: Likelihood, second: Likelihood) -> bool:
    """By their sums, for fits of the same rows."""
    sums = [(fit.tally.total_weight, fit.tally.log_weight) for fit in (first, second)]
    return bool(np.allclose(sums[0], sums[1], rtol=1e-12, atol=1e-9))


def _log_likelihood(fit: Likelihood, *, as_counts: bool, greatest: bool) -> float:
    if not (isinstance(fit, Deviances) and fit.family.estimates_dispersion) or np.isnan(fit.log_likelihood):
        return fit.log_likelihood
    work, deviance = fit.verified(), fit.deviance_within(fit.rank)
    mean_deviance = deviance / (fit.tally.total_weight if as_counts else fit.tally.used)

    def loss(log_ratio: float) -> float:
        dispersion = mean_deviance * np.exp(log_ratio)

        def step(rows: Rows) -> float:
            observed, weights = fit.spec.response(rows.scope), 1.0 if rows.weights is None else rows.weights
            if as_counts:
                return float(np.sum(weights * fit.family.saturated(observed, 1.0, dispersion)))
            return float(np.sum(fit.family.saturated(observed, 1.0, dispersion / weights)))

        return float(deviance / dispersion / 2 - work.fold(step, add, 8))

    if not greatest:
        return -loss(0.0)
    from scipy.optimize import minimize_scalar

    return -float(minimize_scalar(loss, bracket=(-1, 0)).fun)
