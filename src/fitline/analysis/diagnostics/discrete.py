"""A response of counts or shares as the whole numbers behind it, and its quantile residuals."""

from dataclasses import dataclass

import numpy as np

from fitline.analysis.diagnostics.cases import Cases
from fitline.arrays import Vector
from fitline.inference.families import WHOLE, Family
from fitline.inference.quantile_residuals import count_scores, seeded_places, share_scores


def is_discrete(family: Family) -> bool:
    return not family.normal and bool(family.allows(np.zeros(1))[0])


@dataclass(frozen=True, slots=True)
class Tallies:
    counts: Vector  # of events, or of successes
    sizes: Vector  # the exposure, or the number of trials
    repeats: Vector  # how many alike each row stands for


def tallies(cases: Cases) -> Tallies | None:
    """Weights are repeats of whole responses, and otherwise sizes. None if neither gives whole numbers."""
    observed, weights = cases.found.observed, cases.rows().weights
    ones = np.ones(len(observed))
    weights = ones if weights is None else weights
    if _whole(observed):
        return Tallies(np.rint(observed), sizes=ones, repeats=weights)
    if _whole(observed * weights) and (not cases.fit.family.of_trials or _whole(weights)):
        return Tallies(np.rint(observed * weights), sizes=weights, repeats=ones)
    return None


def _whole(values: Vector) -> bool:
    return bool(np.all(np.abs(values - np.rint(values)) <= WHOLE))


def quantile_residuals(cases: Cases, widening: Vector | float = 1.0) -> Vector | None:
    """None unless each row is one count or share. `widening` multiplies the variance that the fit gives it."""
    family = cases.fit.family
    if not is_discrete(family):
        return None
    if cases.fit.spec.formula.zeros:
        return cases.found.deviance
    whole = tallies(cases)
    if whole is None or np.ptp(whole.repeats) > 0:
        return None
    mean, places = family.mean(cases.found.predictor)[0], seeded_places(cases.positions)
    dispersion = widening * cases.fit.sigma**2 / whole.repeats if family.quasi else widening
    if family.of_trials:
        scores = share_scores(whole.counts, np.rint(whole.sizes), mean, places)
        scores /= np.where(whole.sizes > 1, np.sqrt(dispersion), 1)
    else:
        ratio = dispersion * family.variance(mean) / np.maximum(mean, 1e-300)
        scores = count_scores(whole.counts, mean * whole.sizes, ratio - 1, places)
        scores /= np.sqrt(np.clip(ratio, 1e-12, 1))  # no distribution of counts here is narrower than Poisson's
    return np.where(cases.informative, scores, np.nan)
