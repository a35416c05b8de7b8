"""All findings on one fit, in the light of what its kind and its standard errors assume."""

import re

import numpy as np

from fitline.analysis.check import within_between
from fitline.analysis.check.dependence import SERIAL_TEST, Dependence
from fitline.analysis.check.examination import Examination
from fitline.analysis.check.families import family_findings
from fitline.analysis.check.finding import (
    ASSUMPTIONS,
    OF_ADDITIVE_MODELS,
    OF_COUNTS,
    OF_MIXED_MODELS,
    OF_SHAPE,
    Finding,
    named_rows,
)
from fitline.analysis.check.groupings import grouping_label
from fitline.analysis.check.smooths import concurvity
from fitline.analysis.diagnostics.cases import LinearisedCases, cases_of
from fitline.analysis.diagnostics.collinearity import inflation
from fitline.data.numerals import rough
from fitline.design.formula.nodes import column_names
from fitline.errors import ModelError, capitalised, listing
from fitline.fit.additive.fit import Additive
from fitline.fit.capabilities import (
    Coefficients,
    LinearPredictor,
    RobustWeights,
)
from fitline.fit.mixed.conditional import Conditional
from fitline.fit.model import Model
from fitline.fit.passes.keys import Groups
from fitline.spelling import method_name

LARGE_VIF = 10.0  # standard errors are then over three times those of uncorrelated predictors
COMFORT = re.compile(r"(?<=[Tt]he )estimates (mostly )?stand, but (their )?")


def examined_cases(fit: Model) -> LinearisedCases:
    """Those of the fit whose residuals are examined: for kinds with no residual theory of their own, least squares."""
    if (examined := fit.examined()) is None:
        raise ModelError(
            f"There are no checks for {fit.title}. Look at its residuals with {method_name('plot_diagnostics')}."
        )
    return cases_of(examined)


def findings(fit: Model, cases: LinearisedCases, order: str | None, groups: Groups) -> dict[str, Finding]:
    """`cases` are its `examined_cases`."""
    if not cases.fit.sigma > 0:
        exact = "The fit is exact, or has no residual degrees of freedom, so there are no residuals to judge."
        found = {name: Finding(name, "not_checked", exact) for name in ASSUMPTIONS}
    elif isinstance(cases.fit, Conditional):
        from fitline.analysis.check.mixed.verdicts import mixed_findings

        with np.errstate(all="ignore"):
            found = mixed_findings(cases, cases.fit, order, groups)
    else:
        with np.errstate(all="ignore"):
            seen = Examination(cases, Dependence(cases, order, groups))
            found = seen.findings if fit.family.normal else family_findings(seen)
    found["collinearity"] = _collinearity(fit)
    if isinstance(fit, Additive):
        found["concurvity"] = concurvity(fit)
    names = (*ASSUMPTIONS, *OF_ADDITIVE_MODELS, *OF_COUNTS, *OF_MIXED_MODELS)
    return _without_false_comfort({name: _allowing_for(fit, cases, found[name]) for name in names if name in found})


def _without_false_comfort(found: dict[str, Finding]) -> dict[str, Finding]:
    """No finding says that the estimates stand while another doubts them."""
    if not any(found[name].concern for name in (*OF_SHAPE, "influence") if name in found):
        return found
    return {name: one.saying(one.verdict, COMFORT.sub("", one.message)) for name, one in found.items()}


def _collinearity(fit: Model) -> Finding:
    if not isinstance(fit, LinearPredictor):
        return Finding(
            "collinearity",
            "not_checked",
            "Variance inflation is not defined for the parameters of a curve.",
            applies=False,
        )
    if "collinearity" in fit.made_for:
        return Finding("collinearity", "ok", f"{fit.title.capitalize()} is made for correlated predictors.")
    if fit.aliased.any():
        aliased = fit.spec.names[int(fit.aliased.argmax())]
        return Finding(
            "collinearity",
            "concern",
            f"{fit.notes()[0]} The terms that it depends on cannot be told apart.",
            term=aliased,
        )
    # An interaction with a factor always resembles its own main effects, and that does no harm.
    among = [term for term in fit.spec.terms if len(term.parts) == 1 or not any(part.is_factor for part in term.parts)]
    if isinstance(fit, Additive):
        among = [term for term in among if term.columns.start < fit.parametric_count]
        if len(among) < 2 + fit.spec.formula.intercept:
            return Finding("collinearity", "ok", "With fewer than two parametric terms, none can be collinear.")
    if len(among) < 2 + fit.spec.formula.intercept:
        return Finding("collinearity", "ok", "With fewer than two separate terms, there is nothing to be collinear.")
    table = inflation(fit, among)
    factors, at = table["adjusted"] ** 2, int(table["adjusted"].argmax())
    found = Finding(
        "collinearity",
        "ok",
        message="",
        test="variance inflation",
        statistic=factors[at],
        p_value=np.nan,
        size=table["adjusted"][at],
        term=table["term"][at],
    )
    if factors[at] <= LARGE_VIF:
        return found.saying(
            "ok", f"The terms can be told apart: the largest variance inflation is {rough(factors[at], 2)}."
        )
    terms = [term for term, factor in zip(table["term"], factors, strict=True) if factor > LARGE_VIF]
    used = [name for term in fit.spec.formula.terms for name in column_names(*term)]
    advice = " Powers and products of uncentred columns do this." if len(set(used)) < len(used) else ""
    return found.saying(
        "concern",
        f"{listing(terms)} {'are' if len(terms) > 1 else 'is'} nearly explained by the other terms (variance inflation "
        f"{rough(factors[at], 2)}), so standard errors are up to {rough(table['adjusted'][at], 2)} times as large. "
        f"The separate coefficients are in doubt, but predictions for rows like these are not.{advice}",
    )


def _unassumed(fit: Model, name: str) -> Finding:
    family, subject = fit.family, capitalised(fit.title)
    if name == "normality":
        if not family.normal:
            subject = f"A model of the {family.name.replace('_', ' ')} family"
        return Finding(name, "not_checked", f"{subject} does not assume normal residuals.", applies=False)
    if name == "outliers" and family.of_trials:
        message = "A yes-or-no response has no outlying values: either outcome can occur in any row."
        return Finding(name, "not_checked", message, applies=False)
    return Finding(name, "not_checked", f"{subject} has no sound test of {name.replace('_', ' ')} here.")


def _allowing_for(fit: Model, cases: LinearisedCases, found: Finding) -> Finding:
    """The finding in the light of what this kind of model, or of standard errors, does not assume."""
    name = found.assumption
    errors = fit.errors.options if isinstance(fit, Coefficients) and fit.errors else {"kind": None}
    if name in fit.unassumed():
        return _unassumed(fit, name)
    if not found.concern:
        return found
    dependent = (errors["kind"] == "HAC" and found.test == SERIAL_TEST) or (
        "by" in errors
        and found.test != within_between.TEST
        and [grouping_label([str(errors["by"])])] == list(found.groupings)
    )
    if (name == "constant_variance" and errors["kind"]) or (name == "independence" and dependent):
        return found.saying("ok", f"{found.seen}, which these standard errors allow for.")
    if isinstance(fit, RobustWeights) and name in ("outliers", "influence"):
        blamed = found.blamed or found.rows
        rows = cases.of(fit).found.pearson[np.isin(cases.numbers, blamed)]
        if fit.robust_weights(rows).max() < 0.6:
            return found.saying("ok", f"The robust fit gives {named_rows(blamed)} little weight.")
    return found
