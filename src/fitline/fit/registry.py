"""The kinds of model, by the names of their functions. Each is imported when it is first used."""

from importlib import import_module
from typing import Any

from fitline.design.formula.nodes import column_names
from fitline.design.formula.terms import mentioned_names, sides
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe

# The module, the function that fits, and the class of the fit.
KINDS = {
    "lm": ("design_fit", "fit_linear", "LinearFit"),
    "glm": ("kinds.glm.fit", "fit_generalized", "GeneralizedFit"),
    "nls": ("kinds.nls.fit", "fit_curve", "CurveFit"),
    "rlm": ("kinds.rlm", "fit_robust", "RobustFit"),
    "ridge": ("kinds.shrinkage", "fit_ridge", "RidgeFit"),
    "pcr": ("kinds.shrinkage", "fit_components", "ComponentFit"),
    "gls": ("kinds.gls", "fit_serial", "SerialFit"),
    "sma": ("kinds.errors_in_x", "fit_major_axis", "MajorAxisFit"),
    "deming": ("kinds.errors_in_x", "fit_deming", "DemingFit"),
}


def member(kind: str, at: int) -> Any:
    return getattr(import_module(f"fitline.fit.{KINDS[kind][0]}"), KINDS[kind][at])


def class_of(kind: str) -> type[Model]:
    found: type[Model] = member(kind, 2)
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
