"""The kinds of model, by the names of their functions. Each is imported when it is first used."""

from importlib import import_module
from typing import Any

from fitline.data.agreement import restarting
from fitline.data.source import Source
from fitline.design.formula import mentioned_names, sides
from fitline.design.nodes import column_names
from fitline.fit.linear import LinearFit
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe

# The module, the function that fits, and the class of the fit.
KINDS = {
    "lm": ("linear", "fit_linear", "LinearFit"),
    "glm": ("generalized", "fit_generalized", "GeneralizedFit"),
    "nls": ("nonlinear", "fit_curve", "CurveFit"),
    "rlm": ("robust", "fit_robust", "RobustFit"),
    "ridge": ("shrinkage", "fit_ridge", "RidgeFit"),
    "pcr": ("shrinkage", "fit_components", "ComponentFit"),
    "gls": ("serial", "fit_serial", "SerialFit"),
    "sma": ("axes", "fit_major_axis", "MajorAxisFit"),
    "deming": ("axes", "fit_deming", "DemingFit"),
}


def _member(kind: str, at: int) -> Any:
    return getattr(import_module(f"fitline.fit.{KINDS[kind][0]}"), KINDS[kind][at])


def class_of(kind: str) -> type[Model]:
    found: type[Model] = _member(kind, 2)
    return found


def sought_names(recipe: Recipe) -> tuple[str, ...]:
    """The names that tell where a file's header is. Those of a curve may be parameters, unless `start` lists them."""
    names, start = mentioned_names(recipe.formula), recipe.options.get("start")
    if recipe.kind != "nls":
        return names
    return (
        tuple(name for name in names if name not in start)
        if isinstance(start, dict)
        else tuple(column_names(sides(recipe.formula)[0]))
    )


@restarting
def fitted(recipe: Recipe, source: Source) -> Model:
    fit: Model = _member(recipe.kind, 1)(recipe.formula, source, **recipe.options)
    if recipe.errors and isinstance(fit, LinearFit):
        from fitline.fit.sandwich import with_errors

        return with_errors(fit, **recipe.errors)
    return fit
