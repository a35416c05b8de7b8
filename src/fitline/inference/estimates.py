"""Estimates with standard errors, and the t tests and intervals that follow from them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import special

from fitline.arrays import Vector
from fitline.errors import check_choice, check_level

type Alternative = Literal["two-sided", "less", "greater"]


def checked_alternative(alternative: Any) -> Alternative:
    """The alternative hypothesis, which may be spelled as R spells it."""
    chosen: Alternative = "two-sided" if alternative == "two.sided" else alternative
    check_choice("alternative", chosen, ("two-sided", "less", "greater"))
    return chosen


def t_p_value(statistic: Any, df: float, alternative: Alternative = "two-sided") -> Any:
    if alternative == "two-sided":
        return 2 * special.stdtr(df, -np.abs(statistic))
    return special.stdtr(df, statistic if alternative == "less" else -statistic)


def t_interval(
    estimate: Any, std_error: Any, df: Any, level: float, alternative: Alternative = "two-sided"
) -> tuple[Any, Any]:
    """The confidence limits, of which one is infinite for a one-sided alternative. Infinite `df` gives z limits."""
    check_level(level)
    tail = (1 - float(level)) / (2 if alternative == "two-sided" else 1)
    if isinstance(df, np.ndarray):  # many groups share few values, and each quantile is a search
        distinct, which = np.unique(df, return_inverse=True)
        margin = -special.stdtrit(distinct, tail)[which] * std_error
    else:
        margin = -special.stdtrit(df, tail) * std_error
    return (
        estimate - (np.inf if alternative == "less" else margin),
        estimate + (np.inf if alternative == "greater" else margin),
    )


@dataclass(frozen=True, slots=True)
class Estimates:
    """Named estimates, each tested against `null`. A standard error is positive or missing."""

    terms: Any  # a list or, for many groups, a series
    estimate: Vector
    std_error: Vector
    df: Any  # one number, or one for each
    null: Vector | float = 0.0
    alternative: Alternative = "two-sided"
    shows_df: bool = False
    bounds: tuple[Vector, Vector] | None = None  # the lowest and highest values that are possible

    @property
    def statistic(self) -> Vector:
        return (self.estimate - self.null) / self.std_error

    @property
    def p_value(self) -> Vector:
        p_value: Vector = t_p_value(self.statistic, self.df, self.alternative)
        return p_value

    def interval(self, level: float) -> tuple[Vector, Vector]:
        low, high = t_interval(self.estimate, self.std_error, self.df, level, self.alternative)
        return (low, high) if self.bounds is None else (np.clip(low, *self.bounds), np.clip(high, *self.bounds))

    def columns(self, level: float) -> dict[str, Any]:
        low, high = self.interval(level)
        return {
            "term": self.terms,
            "estimate": self.estimate.copy(),
            "std_error": self.std_error.copy(),
            "statistic": self.statistic,
            "p_value": self.p_value,
            "conf_low": low,
            "conf_high": high,
        } | ({"df": np.where(np.isnan(self.std_error), np.nan, self.df)} if self.shows_df else {})
