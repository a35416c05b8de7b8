"""Whether one model lies within another, where either is a curve that is not linear in its parameters."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fitline.analysis.fitting import fitted
from fitline.data.sources.frames import with_sequence
from fitline.design.formula.terms import rewritten
from fitline.errors import ModelError
from fitline.fit.capabilities import Coefficients, Curved
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe

TARGET = "(fitted)"
MISSED = 1e-6  # the share of the smaller curve's variation that a converged fit may leave
UNDETERMINED = 1e5  # how many times less a parameter may move the curve than it does at the estimates
ROUNDING = 1e-10  # of its size, for a curve that is flat


def reproduces(small: Coefficients, large: Coefficients) -> bool:
    """Whether the larger model, fitted to the smaller one's fitted values, passes through them all.

    It does not count if it does so only in a limit, or with a parameter left undetermined: no usual test holds there.
    """
    target = small.by_row(fitted=True)
    source, values = with_sequence(large.source, TARGET, target), target[~np.isnan(target)]
    allowed = MISSED * values.std() + ROUNDING * np.abs(values).max()
    for recipe in _attempts(large):
        try:
            exact = fitted(recipe, source)
        except ModelError:
            continue
        if np.sqrt(np.mean(exact.observations.residuals**2)) <= allowed:
            return _is_determined(exact, large)
    return False


def _is_determined(exact: Model, large: Model) -> bool:
    """Whether each parameter still moves the curve, as c does not in b * exp(c * x) once b is zero."""
    if not (isinstance(exact, Curved) and isinstance(large, Curved)):
        return True
    now, before = (
        dict(zip(fit.estimates().terms, np.linalg.norm(fit.coefficient_directions, axis=1), strict=True))
        for fit in (exact, large)
    )
    return not any(now[name] > UNDETERMINED * before[name] > 0 for name in before)


def _attempts(fit: Coefficients) -> Iterator[Recipe]:
    response, formula = f"`{TARGET}`", fit.spec.formula
    options = {name: value for name, value in fit.options().items() if name != "variance"}
    if not isinstance(fit, Curved):
        yield Recipe("lm", rewritten(replace(formula, random=()), response), {"weights": options.get("weights")})
        return
    recipe, found = Recipe(fit.kind, response + formula.text.removeprefix(formula.response.text)), fit.estimates()
    yield replace(recipe, options=options | {"start": dict(zip(found.terms, found.estimate.tolist(), strict=True))})
    yield replace(recipe, options=options)
