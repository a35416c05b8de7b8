"""The estimate and interval of a ratio or a power of coefficients, whose test is that of a linear hypothesis."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from fitline.arrays import Vector
from fitline.design.formula.hypothesis import Hypothesis, Power, Ratio
from fitline.errors import ModelError
from fitline.fit.capabilities import Combinations
from fitline.inference.estimates import Estimates, t_interval
from fitline.inference.fieller import fieller_limits

FIELLER = "The ratio's interval is Fieller's. It holds the values that this test would keep, so it is not symmetric."
UNBOUNDED = "The denominator does not clearly differ from zero, so the data do not bound the ratio."
POWERED = "The test and the interval are those of the exponent, so the interval is not symmetric."


@dataclass(frozen=True, slots=True, kw_only=True)
class Quantity(Estimates):
    """Its standard error is the delta method's, on which neither the test nor the interval rests."""

    tested: Vector
    limits: tuple[Vector, Vector]  # at the level of the test

    @property
    def statistic(self) -> Vector:
        return self.tested

    def interval(self, level: float) -> tuple[Vector, Vector]:
        return self.limits


def each_as_written(fit: Combinations, hypotheses: Sequence[Hypothesis], tests: Estimates, level: float) -> Estimates:
    """Several tests, with each ratio or power as its own value."""
    if not any(one.quantity for one in hypotheses):
        return tests
    rows = []
    for one in hypotheses:
        test = fit.combined([one.text], one.multipliers[None], np.array([one.value]), tests.alternative)
        found = as_written(fit, one, test, level)[0]
        rows.append(np.hstack([found.estimate, found.std_error, found.null, found.statistic, *found.interval(level)]))
    estimate, std_error, null, statistic, low, high = np.array(rows).T
    return _quantity(replace(tests, estimate=estimate, std_error=std_error, null=null), statistic, low, high)


def as_written(fit: Combinations, hypothesis: Hypothesis, test: Estimates, level: float) -> tuple[Estimates, list[str]]:
    """The test, restated for the ratio or the power that the hypothesis names, and the notes on it."""
    match hypothesis.quantity:
        case Ratio() as ratio:
            found = _ratio(fit, ratio, test, level)
            return found, [UNBOUNDED if np.isinf(np.array(found.limits)).all() else FIELLER]
        case Power(base=base, null=null):
            value = null * base ** (test.estimate - test.null)
            low, high = (null * base ** (limit - test.null) for limit in test.interval(level))
            stated = replace(
                test, estimate=value, std_error=value * np.log(base) * test.std_error, null=np.array([null])
            )
            return _quantity(stated, test.statistic, low, high), [POWERED]
    return test, []


def _ratio(fit: Combinations, ratio: Ratio, test: Estimates, level: float) -> Quantity:
    def combined(*forms: Vector) -> Estimates:
        rows = np.array(forms)
        return fit.combined([""] * len(rows), rows[:, :-1], -rows[:, -1], "two-sided")

    parts = combined(ratio.numerator, ratio.denominator)
    numerator, denominator = parts.estimate - parts.null
    if not denominator:
        raise ModelError("The ratio has no estimate, since that of its denominator is zero.")
    value = numerator / denominator
    remainder = ratio.numerator - value * ratio.denominator
    errors = np.array([combined(remainder).std_error[0], parts.std_error[1]])
    # The variance of a sum gives the correlation, for any kind of standard errors.
    scaled_sum = remainder / errors[0] + ratio.denominator / errors[1]
    correlation = np.nan_to_num(combined(scaled_sum).std_error[0] ** 2) / 2 - 1
    covariance = np.outer(errors, errors) * np.array([[1, correlation], [correlation, 1]])
    sides = np.ravel(t_interval(0.0, 1.0, test.df, level, test.alternative))
    limits = fieller_limits(value, denominator, covariance, float(np.abs(sides).min()))
    low, high = np.where(np.isinf(sides), sides, limits)[:, None]
    stated = replace(
        test, estimate=np.array([value]), std_error=errors[:1] / abs(denominator), null=np.array([ratio.null])
    )
    return _quantity(stated, np.sign(denominator) * test.statistic, low, high)


def _quantity(stated: Estimates, statistic: Vector, low: Vector, high: Vector) -> Quantity:
    shared = {one.name: getattr(stated, one.name) for one in fields(Estimates)}
    return Quantity(**shared, tested=statistic, limits=(low, high))
