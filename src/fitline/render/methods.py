"""The paragraph that says how a model was fitted."""

from importlib.metadata import version

import numpy as np

from fitline.analysis.marginal.spline_terms import curved_names
from fitline.design.bases.smooths import Smooth
from fitline.errors import counted, listing
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import (
    Coefficients,
)
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model

SPLINES = {"tp": "thin-plate", "cr": "cubic", "cc": "cyclic cubic"}


def methods(fit: Model, level: float, checked: list[str]) -> str:
    tally = fit.tally
    text = f"We fitted the model {fit.formula} to {counted(tally.used, 'observation')} by {fit.method()}."
    if isinstance(fit, Mixed):
        text += f" The observations came from {group_counts(fit)}."
    if isinstance(fit, Additive):
        text += f" {_additive_methods(fit)}"
    elif isinstance(fit, Mixed):
        text += f" {_mixed_methods(fit)}"
    if tally.incomplete:
        text += f" We left out {counted(tally.incomplete, 'observation')} with missing values."
    if isinstance(fit, Coefficients) and fit.has_errors and curved_names(fit):
        text += " We call a curve's rise or fall clear where a simultaneous band for its derivative leaves out zero."
    if fit.has_intervals:
        text += f" Intervals are {100 * level:g}% confidence intervals, and tests are two-sided."
    if checked:
        text += f" We examined the fit for {listing(checked)}."
    return f"{text} The analysis used fitline {version('fitline')}."


def group_counts(fit: Model) -> str:
    groups = fit.groups if isinstance(fit, Mixed) else []
    return listing([f"{len(one.keys):,} levels of {one.factor.name}" for one in groups]) if groups else ""


def _additive_methods(fit: Additive) -> str:
    bases = {one.basis.label: _basis_words(one.basis) for one in fit.smooths}
    chosen = "Smoothing parameters and variances" if isinstance(fit, Mixed) else "Smoothing parameters"
    approximation = "" if fit.family.normal else " in Laplace's approximation"
    text = (
        f"For the smooths, {'; '.join(f'{label} was {words}' for label, words in bases.items())}. "
        f"{chosen} were estimated by restricted maximum likelihood (REML){approximation} (Wood 2011). "
        "Intervals use the Bayesian covariance, and the tests of smooths are approximate (Wood 2013)."
    )
    if sampled := list(dict.fromkeys(one.basis.label for one in fit.smooths if one.shape.sampled)):
        text += f" The knots of {listing(sampled)} came from a sample of the distinct values."
    return text


def _basis_words(basis: Smooth) -> str:
    each = []
    for margin in basis.margins:
        period = "" if margin.period is None else f", period {margin.period:g}"
        each.append(f"a {SPLINES[margin.basis]} regression spline (k = {margin.k}{period})")
    return each[0] if len(each) == 1 else f"a tensor product of {listing(each)}"


def _mixed_methods(fit: Mixed) -> str:
    if fit.family.normal:
        criterion = "restricted maximum likelihood (REML)" if fit.restricted else "maximum likelihood"
        return f"Variances were estimated by {criterion}, and degrees of freedom by Satterthwaite's method."
    few = np.isfinite(fit.estimates().df).any()
    tests = "Wald's, with a t distribution where few groups support an estimate" if few else "Wald's"
    return f"The likelihood was maximised in Laplace's approximation. Tests and intervals are {tests}."
