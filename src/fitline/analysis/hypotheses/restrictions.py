"""Tests of linear hypotheses on a fit's coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.analysis.hypotheses.quantities import as_written, each_as_written
from fitline.design.formula.hypothesis import Ratio, parse_hypotheses
from fitline.errors import FormulaError, ModelError, OptionError, check_level, listing
from fitline.fit.capabilities import (
    Combinations,
)
from fitline.inference.estimates import Estimates, checked_alternative
from fitline.inference.wald import FTest, added_squares


@dataclass(frozen=True, slots=True)
class HypothesisTest:
    each: Estimates
    joint: FTest | None  # for several hypotheses at once
    level: float
    notes: list[str]

    def columns(self) -> dict[str, Any]:
        if self.joint is None:
            return {
                **self.each.columns(self.level),
                "null_value": self.each.null,
                "df": np.ravel(self.each.df).tolist(),
            }
        return {
            "term": [", ".join(self.each.terms)],
            "statistic": np.array([self.joint.statistic]),
            "p_value": np.array([self.joint.p_value]),
            "df": [self.joint.df],
            "df_residual": [self.joint.df_residual],
        }


def linear_test(fit: Combinations, texts: Sequence[Any], alternative: str, level: float) -> HypothesisTest:
    side = checked_alternative(alternative)
    check_level(level)
    flat = [text for given in texts for text in (given if isinstance(given, list | tuple) else [given])]
    if not flat or not all(isinstance(text, str) for text in flat):
        raise FormulaError("A hypothesis is text, such as 'x = 2'.")
    names = fit.estimates().terms  # a smooth's penalized coefficients have no test
    hypotheses = [one for text in flat for one in parse_hypotheses(text, names)]
    multipliers, null = np.array([one.multipliers for one in hypotheses]), np.array([one.value for one in hypotheses])
    below = [one.quantity.denominator[:-1] for one in hypotheses if isinstance(one.quantity, Ratio)]
    involved = np.vstack([multipliers, *below]).any(axis=0)
    if aliased := [names[at] for at in np.flatnonzero(involved & fit.aliased[: len(names)])]:
        raise ModelError(f"The hypothesis cannot be tested: {listing(aliased)} is aliased and has no estimate.")
    each = fit.combined([one.text for one in hypotheses], multipliers, null, side)
    if len(hypotheses) == 1:
        each, remarks = as_written(fit, hypotheses[0], each, level)
        return HypothesisTest(each, None, level, remarks + fit.notes())
    if side != "two-sided":
        raise OptionError("Several hypotheses at once give an F test, which has no direction. Test them one by one.")
    if np.isnan(added_squares(multipliers, null)):
        raise ModelError("One of the hypotheses repeats or contradicts the others. Leave it out.")
    each = each_as_written(fit, hypotheses, each, level)
    return HypothesisTest(each, fit.joint_test(multipliers, null), level, fit.notes())
