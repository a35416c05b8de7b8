"""Intervals that hold each value of a coefficient that a likelihood ratio test would keep."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from fitline.data import progress
from fitline.errors import ModelError
from fitline.fit.capabilities import Coefficients, Likelihood
from fitline.inference.estimates import t_interval
from fitline.spelling import other_errors, wald_intervals

FIRST_STEP = 1 / 3  # in Wald margins, which a lopsided profile falls far short of on one side
GROWTH = 1.5  # of each step outward; a refit starts the better, the nearer it is
FARTHEST = 1e6  # in Wald margins; a limit beyond this is none
HALVINGS = 30  # of the way to a value at which the model cannot be refitted
PRECISION = 1e-8  # in Wald margins
JUMP = 1e-3  # a profile that misses the cutoff by this share has jumped past it, as when a refit goes astray


def profile_limits(fit: Coefficients, level: float) -> dict[str, Any]:
    """A limit is infinite where the profile never reaches the cutoff, and missing where the refits fail first."""
    fit.interval_df()
    if isinstance(fit, Likelihood):
        fit = fit.unrestricted()
    if not isinstance(fit, Likelihood) or fit.restricted:
        raise ModelError(f"A fit by {fit.title} has no full likelihood to profile. {wald_intervals()}.")
    if fit.errors:
        raise ModelError(
            f"The likelihood knows nothing of standard errors that are {fit.errors.label}. {wald_intervals()}, or "
            f"profile the fit without {other_errors()}."
        )
    cutoff = float(t_interval(0.0, 1.0, fit.profile_df, level)[1])
    found, work = fit.estimates(), fit.verified()
    limits = np.full((2, len(found.terms)), np.nan)
    scales = fit.profile_scales()
    for at in progress.steps(np.flatnonzero(np.isfinite(scales)), "interval"):
        estimate, margin = found.estimate[at], cutoff * scales[at]
        for side, step in enumerate((-margin, margin)):
            bound = found.bounds[side][at] if found.bounds else step * np.inf
            excess = partial(_excess, work, at=int(at), origin=estimate, step=step, cutoff=cutoff)
            limits[side, at] = _limit(cache(excess), estimate, step, bound)
    for at in np.flatnonzero(np.isinf(found.estimate)):
        limits[:, at] = _one_sided(work, int(at), float(np.sign(found.estimate[at])), cutoff)
    return {"term": found.terms, "conf_low": limits[0], "conf_high": limits[1]}


def _limit(excess: Callable[[float], float], estimate: float, step: float, bound: float) -> float:
    """On one side: the bound, if the profile gets there before it reaches the cutoff."""
    edge = (bound - estimate) / step
    steps = crossing(lambda steps: excess(min(steps, edge)), zero=-estimate / step) if edge else 0.0
    return bound if steps >= edge else estimate + step * steps


def _one_sided(fit: Likelihood, at: int, sign: float, cutoff: float) -> list[float]:
    """The limits of an infinite estimate. The search goes back from a value far enough towards it to be kept."""
    origin = 0.0
    while _excess(fit, 0.0, at=at, origin=origin, step=0.0, cutoff=cutoff) >= 0 and abs(origin) < FARTHEST:
        origin = 2 * origin + sign
    excess = cache(partial(_excess, fit, at=at, origin=origin, step=-sign, cutoff=cutoff))
    limit = origin - sign * crossing(excess, zero=abs(origin)) if excess(0.0) < 0 else np.nan
    return [limit, np.inf] if sign > 0 else [-np.inf, limit]


def _excess(fit: Likelihood, steps: float, *, at: int, origin: float, step: float, cutoff: float) -> float:
    """The root of the gain in deviance, which is nearly linear, as a share above the cutoff."""
    try:
        with np.errstate(all="ignore"):
            gain = fit.deviance_gain(at, origin + steps * step)
    except ModelError:
        return np.nan
    if np.isinf(gain) and not fit.family.has_edge:  # the refit failed, since no value is impossible
        return np.nan
    return float(np.sqrt(np.maximum(gain, 0.0)) / cutoff - 1)


def crossing(excess: Callable[[float], float], zero: float) -> float:
    """The first number of steps at which the excess, which starts below zero, reaches it.

    The search stops on its way at `zero`, where the coefficient changes sign, since a curve's other branch may lie
    beyond it and fit well again.
    """
    from scipy.optimize import brentq

    inside, trial, failed, halvings = 0.0, FIRST_STEP, np.inf, 0
    while True:
        if inside < zero < trial and excess(zero) >= 0:
            trial = zero
        if excess(trial) >= 0:
            break
        if np.isnan(excess(trial)):
            failed = trial
        else:
            inside = trial
        if inside > FARTHEST:
            return np.inf
        if np.isinf(failed):
            trial *= GROWTH
        elif (halvings := halvings + 1) > HALVINGS:
            return np.nan
        else:
            trial = (inside + failed) / 2
    root = brentq(lambda steps: np.nan_to_num(excess(steps), nan=1.0, posinf=1.0), inside, trial, xtol=PRECISION)
    return float(root) if abs(excess(root)) < JUMP or excess(root + 2 * PRECISION) == np.inf else np.nan
