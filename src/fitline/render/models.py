"""Models as a paper shows them: side by side in a table, and as an equation."""

from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np

from fitline.analysis.marginal.spline_terms import CurveTest, curve_notes, curve_tests, single_columns, stands_alone
from fitline.data.numerals import degrees, p_values, rough
from fitline.design.coding import INTERCEPT
from fitline.design.formula.terms import Formula, sides
from fitline.design.formula.zeros import PREFIX
from fitline.errors import OptionError, check_choice, listing
from fitline.fit.capabilities import (
    Coefficients,
    Likelihood,
    LinearPredictor,
)
from fitline.fit.labelling import UNLABELLED, Labelling
from fitline.fit.least_squares import least_squares_kind
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.variances import components
from fitline.render import mathematics, numbers
from fitline.render.formats import latex_text
from fitline.render.table import Document, Prose, Table
from fitline.spelling import option_name

_MEASURES = {
    "nobs": "Observations",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "r_squared_marginal": "Marginal R²",
    "r_squared_conditional": "Conditional R²",
    "icc": "ICC",
    "sigma": "Residual SD",
    "edf": "Effective df",
    "deviance": "Deviance",
    "deviance_explained": "Deviance explained",
    "aic": "AIC",
}


def _check_digits(digits: int) -> None:
    if not (isinstance(digits, Integral) and 1 <= digits <= 15):
        raise OptionError(f"{option_name('digits')} must be a whole number from 1 to 15, not {digits!r}.")


def side_by_side(
    fits: Sequence[Coefficients], names: Sequence[str], digits: int, level: float | None, labels: Labelling = UNLABELLED
) -> Document:
    """Under each estimate stands its standard error or, with a `level`, its interval."""
    _check_digits(digits)
    each, glances = [_estimate_cells(fit, digits, level) for fit in fits], [_glance(fit) for fit in fits]
    curves = [_curve_cells(fit, digits) for fit in fits]
    terms = list(dict.fromkeys(term for one in (*each, *curves) for term in one))
    each = [single | curved for single, curved in zip(each, curves, strict=True)]
    measures = [name for name in _MEASURES if any(np.isfinite(glance.get(name, np.nan)) for glance in glances)]
    randoms = [_random_cells(fit, digits, labels) for fit in fits]
    of_groups = sorted(dict.fromkeys(key for own in randoms for key in own), key=lambda key: key[0])
    columns = [["Response", *(cell for term in terms for cell in (labels.term(term), ""))]]
    columns[0] += [*(label for _, label in of_groups), *(_MEASURES[name] for name in measures)]
    for fit, cells, glance, random in zip(fits, each, glances, randoms, strict=True):
        body = [cell for term in terms for cell in cells.get(term, ("", ""))]
        columns.append(
            [
                labels.term(fit.spec.formula.response.text),
                *body,
                *(random.get(key, "") for key in of_groups),
                *(_measure(name, glance.get(name, np.nan), digits) for name in measures),
            ]
        )
    legend = (
        f"{100 * level:g}% confidence intervals are in brackets." if level else "Standard errors are in parentheses."
    )
    remarks = [legend + " * p < 0.05, ** p < 0.01, *** p < 0.001."]
    remarks += sorted((note for fit in fits for note in curve_notes(fit)), key=len)[-1:]  # the longest has the rest
    for name, fit in zip(names, fits, strict=True):
        if fit.method() != least_squares_kind().title:
            remarks.append(f"{name}: {fit.method()}.")
        remarks += [f"{name}: {remark}" for remark in _untested(fit)]
        remarks += [f"{name}: {caution}" for caution in fit.cautions()]
    responses = {(fit.spec.formula.response.text, fit.tally.used) for fit in fits}
    if len(responses) > 1 or len({isinstance(fit, Likelihood) and fit.restricted for fit in fits}) > 1:
        remarks.append("R² and AIC do not compare across different responses, rows or kinds of likelihood.")
    elif len({tuple(one) for one in each}) > 1 and isinstance(fits[0], Likelihood) and fits[0].restricted:
        remarks.append("AIC from a restricted likelihood does not compare across different fixed effects.")
    end = 1 + 2 * len(terms)
    rules = (1, end, end + len(of_groups)) if of_groups else (1, end)
    return [Table(["", *names], columns, "<" + ">" * len(fits), rules), "", Prose(" ".join(remarks))]


def _estimate_cells(fit: Coefficients, digits: int, level: float | None) -> dict[str, tuple[str, str]]:
    found, cells = single_columns(fit, level or 0.95), {}
    stars, low, high = numbers.stars(found["p_value"]), found["conf_low"], found["conf_high"]
    for at, term in enumerate(found["term"]):
        limits = f"[{rough(low[at], digits)}, {rough(high[at], digits)}]"
        spread = limits if level else f"({rough(found['std_error'][at], digits)})"
        cells[term] = rough(found["estimate"][at], digits) + stars[at].strip("."), "" if np.isnan(low[at]) else spread
    return cells


def _curve_cells(fit: Coefficients, digits: int) -> dict[str, tuple[str, str]]:
    cells = {}
    for test in curve_tests(fit):
        [stars] = numbers.stars([test.p_value])
        tested = f"{test.symbol} = {rough(test.statistic, digits)}{stars.strip('.')}"
        cells[test.term] = "not tested" if np.isnan(test.p_value) else tested, f"({degrees(test.df)} df)"
    return cells


def curves_table(fit: Coefficients, tests: Sequence[CurveTest]) -> Document:
    """A row for each curve, if there are any."""
    if not tests:
        return []
    columns = [
        [test.term for test in tests],
        [degrees(test.df) for test in tests],
        ["NA" if np.isnan(test.statistic) else f"{test.symbol} = {rough(test.statistic, 4)}" for test in tests],
        [p_values([test.p_value], 3)[0] for test in tests],
    ]
    shown = 4 if fit.has_errors else 2
    table = Table(["Curve", "df", "Test", "p"][:shown], columns[:shown], "<>>>"[:shown])
    return ["", table]


def _glance(fit: Coefficients) -> dict[str, float]:
    """A family that fixes the variance has no residual standard deviation to report."""
    fixed = isinstance(fit, Mixed) and not fit.family.estimates_dispersion
    return {name: value for name, value in fit.glance().items() if not (fixed and name == "sigma")}


def _random_cells(fit: Coefficients, digits: int, labels: Labelling) -> dict[tuple[int, str], str]:
    """Each cell under its row's place and label: first standard deviations, then correlations, then counts."""
    if not isinstance(fit, Mixed):
        return {}
    cells = {}
    for one in components(fit):
        if not one.term:
            continue
        whose = f"{labels.term(one.term)} by {labels.term(one.group)}"
        cells[0, f"SD of {whose}"] = rough(one.std_dev, digits)
        for other, value in one.correlations.items():
            cells[1, f"Correlation of {labels.term(other)} and {whose}"] = _correlation(value)
    return cells | {(2, f"Levels of {labels.term(group.factor.name)}"): f"{len(group.keys):,}" for group in fit.groups}


def _correlation(value: float) -> str:
    return "" if np.isnan(value) else f"{value:z.2f}"


def _untested(fit: Coefficients) -> list[str]:
    """An estimate without stars would otherwise read as not significant."""
    found = fit.estimates()
    bare = stands_alone(fit) & ~np.isnan(found.estimate) & np.isnan(found.std_error)
    if not (fit.has_errors and bare.any()):
        return []
    return [f"there is no standard error or test for {listing(np.array(found.terms)[bare][:10], int(bare.sum()))}."]


def _measure(name: str, value: float, digits: int) -> str:
    if not np.isfinite(value):
        return ""
    if name == "nobs":
        return f"{value:,}"
    return f"{value:,.1f}" if name == "aic" else rough(value, digits)


def equation(fit: Coefficients, format: str, digits: int, labels: Labelling = UNLABELLED) -> str:
    check_choice("format", format, ("text", "latex"))
    _check_digits(digits)
    latex, found, formula = format == "latex", fit.estimates(), fit.spec.formula

    def name(text: str) -> str:
        return rf"\mbox{{{latex_text(text)}}}" if latex else text

    def number(value: float) -> str:
        text = rough(value, digits).replace(",", "")
        return mathematics.number(text) if latex else text

    if not isinstance(fit, LinearPredictor):
        return _curve(formula.text, dict(zip(found.terms, map(number, found.estimate), strict=True)), latex, labels)
    response = labels.term(formula.response.text)
    link, times = fit.family.link.name, r" \times " if latex else " × "
    left = response if link == "identity" else f"{link}(mean of {response})"
    coefficients, exceptions = fit.finite_equation()
    terms = list(zip(found.terms, coefficients, stands_alone(fit), strict=True))

    def summed(own: Sequence[tuple[str, float, bool]], part: Formula, curves: Sequence[str] = ()) -> str:
        parts = [
            f"{'-' if value < 0 else '+'} {number(abs(value))}"
            + ("" if term == INTERCEPT else times + name(labels.factor(term)))
            for term, value, alone in own
            if alone and not np.isnan(value)
        ]
        parts += [f"+ {name(labels.term(offset.children()[0].text))}" for offset in part.offsets]
        right = " ".join(parts + [f"+ {name(labels.term(term))}" for term in curves])
        return f"{'-' if right.startswith('-') else ''}{right[2:] or 0}"

    curves = [test.term for test in curve_tests(fit) if test.df]
    ending = f", except that {listing(map(labels.phrase, exceptions))}" if exceptions else ""
    if len(curves) > 1:
        ending += f", where the last {len(curves)} terms are fitted curves"
    elif curves:
        ending += ", where the last term is a fitted curve"
    right = summed(terms[: fit.spec.size], formula, curves) + (name(ending) if ending else "")
    if formula.zeros is None:
        return f"{name(left)} = {right}"
    of_zeros = [(term.removeprefix(PREFIX), value, alone) for term, value, alone in terms[fit.spec.size :]]
    left, second = f"log(mean of {response} without extra zeros)", "; logit(chance of an extra zero)"
    return f"{name(left)} = {right}{name(second)} = {summed(of_zeros, formula.zeros)}"


def _curve(formula: str, values: Mapping[str, str], latex: bool, labels: Labelling) -> str:
    """A nonlinear formula, and then the value of each parameter."""
    if not latex:
        estimates = (f"{labels.term(name)} = {value}" for name, value in values.items())
        return ", ".join([" = ".join(labels.term(side.text) for side in sides(formula)), *estimates])
    typeset = mathematics.Mathematics(list(values), labels)
    estimates = (f"{typeset.parameter(name)} = {value}" for name, value in values.items())
    return r",\quad ".join([" = ".join(map(typeset.side, sides(formula))), *estimates])
