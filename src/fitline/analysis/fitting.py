"""A recipe, fitted."""

from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.design.subset import with_subset
from fitline.fit.model import Model
from fitline.fit.recipe import Recipe
from fitline.fit.registry import kind_named


def sought_names(recipe: Recipe) -> tuple[str, ...]:
    return kind_named(recipe.kind).sought_names(recipe.formula, recipe.options)


@restarting
def fitted(recipe: Recipe, source: Source) -> Model:
    options = dict(recipe.options)
    source = with_subset(source, options.pop("subset", None))
    fit = kind_named(recipe.kind).fit(recipe.formula, source, **options)
    if not recipe.errors:
        return fit
    from fitline.analysis.covariance.sandwich import with_errors

    return with_errors(fit, **recipe.errors)
