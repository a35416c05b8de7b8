"""The exponential of each coefficient, where the link makes that a ratio."""

from typing import Any

import numpy as np

from fitline.analysis.marginal.spline_terms import term_columns
from fitline.errors import ModelError
from fitline.fit.capabilities import Coefficients


def ratios(fit: Coefficients, level: float) -> dict[str, Any]:
    if fit.family.normal:
        raise ModelError("With normal errors the coefficients are differences, and no ratios. See tidy().")
    if not fit.family.ratio_name:
        raise ModelError(
            f"With the {fit.family.link.name} link, the exponential of a coefficient is no ratio. Use logit or log."
        )
    found = term_columns(fit, level)
    with np.errstate(over="ignore"):
        exponentials = {name: np.exp(found[name]) for name in ("estimate", "conf_low", "conf_high")}
    return {"term": found["term"], **exponentials, "p_value": found["p_value"]}
