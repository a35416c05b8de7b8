"""The columns that rank models: AICc (Hurvich and Tsai 1989) and Akaike's weights (Burnham and Anderson 2002)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fitline.errors import ModelError
from fitline.fit.capabilities import Likelihood
from fitline.fit.model import Model
from fitline.inference.goodness import criteria
from fitline.spelling import method_name, option

OF_SQUARES = ("r_squared", "rmse", "loo_rmse")


def with_likelihood(function: str, fit: Model) -> Likelihood:
    """Refuses a fit that has no AIC."""
    if not isinstance(fit, Likelihood):
        raise ModelError(
            f"{function} takes fits that have a likelihood, which {fit.title} has not. Judge it by "
            f"{method_name('cross_validate')}."
        )
    if fit.family.quasi:
        remedy = (
            "a binomial glmer with a random term" if fit.family.of_trials else option("family", "negative_binomial")
        )
        raise ModelError(
            f"The {fit.family.name} family has no likelihood, and so no AIC. Test its terms with "
            f"{method_name('drop1')} or {method_name('anova')}, or allow for the overdispersion with {remedy}."
        )
    if fit.penalized:
        raise ModelError(
            "A penalized likelihood gives no AIC, since each model has a penalty of its own. Test the terms with "
            f"{method_name('drop1')} or {method_name('anova')}."
        )
    return fit


def by_full_likelihood(fit: Likelihood) -> Likelihood:
    full = fit.unrestricted()
    if full.restricted:
        raise ModelError(
            f"{fit.title.capitalize()} has only a restricted likelihood, which does not compare models with different "
            f"terms. Test the terms with {method_name('drop1')}."
        )
    return full


def ranking(models: Sequence[str], measures: Mapping[str, Any], rows: int) -> dict[str, Any]:
    """`measures` has each model's `log_lik`, `df` and `parameters`, and those of its squares that are known."""
    parameters = measures["parameters"]
    found = criteria(measures["log_lik"], parameters, rows)
    spare = rows - parameters - 1
    aicc = found["aic"] + 2 * parameters * (parameters + 1) / np.where(spare > 0, spare, np.nan)
    delta = aicc - np.fmin.reduce(aicc)
    support = np.exp(-delta / 2)
    return {
        "model": models,
        **{name: measures.get(name, np.full(len(models), np.nan)) for name in OF_SQUARES},
        **found,
        "df": measures["df"],
        "nobs": np.full(len(models), rows),
        "parameters": parameters,
        "aicc": aicc,
        "delta": delta,
        "weight": support / (np.nansum(support) or np.nan),
    }


def ranking_notes(columns: Mapping[str, Any]) -> list[str]:
    if np.any(columns["nobs"] <= columns["parameters"] + 1):
        return ["AICc needs two more rows than parameters. A model with fewer has none, and takes no weight."]
    return []
