"""The exponential of a coefficient or of a difference, where the scale makes that a ratio."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.analysis.marginal.spline_terms import term_columns
from fitline.arrays import Vector
from fitline.errors import ModelError
from fitline.fit.capabilities import Coefficients
from fitline.spelling import method_name


def ratios(fit: Coefficients, level: float) -> dict[str, Any]:
    if fit.family.normal:
        raise ModelError(
            f"With normal errors the coefficients are differences, and no ratios. See {method_name('tidy')}."
        )
    if not fit.family.ratio_name:
        raise ModelError(
            f"With the {fit.family.link.name} link, the exponential of a coefficient is no ratio. Use logit or log."
        )
    found = term_columns(fit, level)
    with np.errstate(over="ignore"):
        exponentials = {name: np.exp(found[name]) for name in ("estimate", "conf_low", "conf_high")}
    return {"term": found["term"], **exponentials, "p_value": found["p_value"]}


@dataclass(frozen=True, slots=True)
class RatioScale:
    """A scale on which a difference stands for a ratio."""

    name: str
    rate: float = 1.0  # the natural log of the ratio that a difference of 1 stands for

    def columns(self, difference: Vector, low: Vector, high: Vector) -> dict[str, Vector]:
        with np.errstate(over="ignore"):
            ratio, *limits = np.exp(self.rate * np.array([difference, low, high]))
        return {"ratio": ratio, "ratio_low": np.minimum(*limits), "ratio_high": np.maximum(*limits)}


def ratio_scale(fit: Coefficients) -> RatioScale | None:
    """That of the fit's predictor. With a shift, as in log(y + 1), a difference stands for no one ratio of the data."""
    link, transform, zero = fit.family.link.name, fit.transform, np.zeros(1)
    if link == "logit" or (link == "log" and not transform.names and transform.back(zero)[0] == 0):
        return RatioScale(fit.family.ratio_name or "ratio of means")
    if link != "identity" or transform.names != ["log"] or transform.back(np.array([-np.inf, np.inf])).all():
        return None
    with np.errstate(all="ignore"):
        rate = float(transform.slope(zero)[0] / transform.back(zero)[0])
    return RatioScale("ratio of geometric means", rate) if np.isfinite(rate) else None
