"""A recipe, fitted."""

from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.fit.design_fit import LinearFit
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe
from fitline.fit.registry import member


@restarting
def fitted(recipe: Recipe, source: Source) -> Model:
    fit: Model = member(recipe.kind, 1)(recipe.formula, source, **recipe.options)
    if recipe.errors and isinstance(fit, LinearFit):
        from fitline.analysis.covariance.sandwich import with_errors

        return with_errors(fit, **recipe.errors)
    return fit
