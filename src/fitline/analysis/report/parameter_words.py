"""The finding of a fit whose coefficients are themselves what was asked for."""

from collections.abc import Iterator

import numpy as np

from fitline.analysis.report.evidence import Evidence, bracketed
from fitline.analysis.report.scales import figures, spoken
from fitline.design.coding import INTERCEPT
from fitline.errors import ModelError, listing
from fitline.fit.capabilities import Coefficients, Combinations, Symmetric
from fitline.fit.labelling import Labelling

MOST_LISTED = 6


def _estimate(fit: Coefficients, at: int, level: float, test: Evidence | None = None, of: str = "") -> str:
    found = fit.estimates()
    limits = [limit[at] for limit in found.interval(level)]
    estimate, low, high = figures(found.estimate[at], *limits)
    interval = "" if np.isnan(limits).any() else f"{100 * level:g}% CI {low} to {high}"
    return f"{estimate}{of}{bracketed(interval, test)}"


def of_parameters(fit: Coefficients, level: float, labels: Labelling) -> Iterator[str]:
    """Those that vary by level come first, since their test is what such a model is for."""
    names, varying = list(fit.estimates().terms), fit.varying_parameters()
    for symbol, factor, places in varying:
        test, among = _sameness(fit, list(places.values())), f"the levels of {labels.column(factor)}"
        verb = "did not clearly differ" if test.is_unclear(level) else "differed"
        text = f"The parameter {labels.term(symbol)} {verb if test else 'was allowed to differ'} "
        text += f"{'between' if len(places) == 2 else 'among'} {among}{bracketed(test)}."
        if len(places) <= MOST_LISTED:
            each = [_estimate(fit, at, level, of=f" for {name}") for name, at in places.items()]
            text += f" It was estimated as {listing(each)}."
        yield text
    described = {at for one in varying for at in one.places.values()}
    for at, name in enumerate(names):
        if at not in described:
            subject = "the intercept" if name == INTERCEPT else labels.term(name)
            yield f"The estimate of {subject} was {_estimate(fit, at, level)}."


def _sameness(fit: Coefficients, places: list[int]) -> Evidence:
    if not isinstance(fit, Combinations) or len(places) < 2:
        return Evidence()
    each = np.eye(len(fit.aliased))[places]
    try:
        return Evidence.of_wald(fit.joint_test(each[1:] - each[0], np.zeros(len(places) - 1)))
    except ModelError:  # one of them is at a bound
        return Evidence()


def of_line(fit: Symmetric, level: float, labels: Labelling) -> Iterator[str]:
    formula, found = fit.spec.formula, fit.estimates()
    line = f"the line relating {spoken(formula.response, labels)} to {spoken(formula.variables[0], labels)}"
    symbol = f"t({fit.df:.0f})"
    slope = _estimate(fit, 1, level, Evidence(symbol, found.statistic[1], found.p_value[1]))
    yield f"The slope of {line} was {slope}, and its intercept was {_estimate(fit, 0, level)}."
    if (asked := fit.slope_hypothesis()) and (test := Evidence(symbol, asked.statistic, asked.p_value)):
        verb = "did not clearly differ" if test.is_unclear(level) else "differed"
        yield f"The slope {verb} from {asked.slope:g}{bracketed(test)}."
