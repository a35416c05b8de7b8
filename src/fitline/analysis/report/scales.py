"""A change in the predictor as a change that a reader knows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.fit.model import Model


@dataclass(frozen=True, slots=True)
class Change:
    values: Any
    quantity: str
    sign: str = ""  # "%" if it is relative
    is_chance: bool = False
    is_odds: bool = False


def change_in_response(fit: Model, values: Any) -> Change:
    response, link, steps = fit.spec.formula.response.text.strip("`"), fit.family.link.name, fit.transform.steps
    with np.errstate(all="ignore"):
        if link == "logit" or (link == "log" and not steps):
            if not fit.family.of_trials:
                return Change(100 * np.expm1(values), response, "%")
            quantity = f"{'odds' if link == 'logit' else 'chance'} of {response}"
            if fit.family.success is not None:
                quantity += f" being {fit.family.success}"
            return Change(100 * np.expm1(values), quantity, "%", is_chance=True, is_odds=link == "logit")
        if link != "identity":
            return Change(values, f"{response} on the {link} scale")
        if fit.transform.names == ["log"] and len(steps) == 1:
            return Change(100 * (fit.transform.back(values) - 1), fit.transform.base.text.strip("`"), "%")
    return Change(values, response)
