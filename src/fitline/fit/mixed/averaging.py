"""The mean response over normal effects and errors that a link or a transformation bends."""

from typing import Any

import numpy as np
from scipy import special

from fitline.arrays import Vector
from fitline.errors import ModelError
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.new_rows import AtNewRows
from fitline.fit.smearing import SmearedMean
from fitline.inference.estimates import t_interval

# The trapezoid rule, which keeps its digits for a logit with a wide spread, where Gauss's does not.
_NODES = np.linspace(-12, 12, 97)
_SHARES = special.softmax(-(_NODES**2) / 2)
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)


def averaged_mean(fit: Mixed, at: AtNewRows, level: float | None) -> SmearedMean:
    """Its error has two parts: that of the predictor, and that of the variance which is averaged over."""
    if fit.family.link.name == "inverse":
        raise ModelError("With the inverse link, the mean over normal groups does not exist. Use the log link.")
    variance, std_error = at.unseen.plus_independent(at.residual), np.sqrt(at.error.value)
    mean, by_predictor, by_variance = _average(fit, at.predictor, variance.value)
    limits = [np.full(len(mean), np.nan)] * 2
    if level is not None:
        reach = t_interval(0.0, std_error, at.error.df, level)[1]
        # An estimated variance is a chi-square less a constant, which matters where it is near zero.
        df = np.clip(variance.df, min(len(group.keys) for group in fit.groups) - 1, fit.tally.used)
        for angle in _ANGLES:  # the limits are the extremes on the circle of both errors
            tail = special.ndtr(special.ndtri((1 + level) / 2) * np.sin(angle))
            moved = variance.value + np.sqrt(variance.doubt * df) * (df / special.chdtri(df, tail) - 1)
            there = _average(fit, at.predictor + reach * np.cos(angle), np.maximum(moved, 0))[0]
            limits = [np.fmin(limits[0], there), np.fmax(limits[1], there)]
    return SmearedMean(mean, np.hypot(by_predictor * std_error, by_variance * np.sqrt(2 * variance.doubt)), limits)


def _average(fit: Mixed, predictor: Vector, variance: Any) -> tuple[Vector, Vector, Vector]:
    """With its derivatives by the predictor and by the variance."""
    spread = np.sqrt(variance)
    mean, by_predictor, by_spread = np.zeros((3, len(predictor)))
    for node, share in zip(_NODES, _SHARES, strict=True):
        if fit.family.normal:
            moved = fit.transform.within_range(predictor) + node * spread
            value, slope = fit.transform.continued(moved), fit.transform.slope(moved)
        else:
            value, slope = fit.family.mean(predictor + node * spread)
        mean += share * value
        by_predictor += share * slope
        by_spread += share * node * slope
    return mean, by_predictor, np.where(spread > 0, by_spread / (2 * spread), 0)
