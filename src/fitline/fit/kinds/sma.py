"""The standardised major axis, with the standard errors of Warton and others (2006)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.data.numerals import format_number, p_clause
from fitline.data.sources.source import Source
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import OptionError, check_level
from fitline.fit.capabilities import SlopeTest
from fitline.fit.kinds.errors_in_x import AxisFit, spreads_of, straight_line, through_the_means, vertical_squares
from fitline.fit.options import Option
from fitline.fit.registry import register
from fitline.fit.saving.state import State, require
from fitline.inference.estimates import Estimates, t_interval, t_p_value


@dataclass(frozen=True, slots=True, kw_only=True)
class _AxisEstimates(Estimates):
    """Multiples of the slope have the correlation's test, and Pitman's (1939) limits, which never take in zero."""

    of_slope: Mask
    correlation_t: float

    @property
    def statistic(self) -> Vector:
        return np.where(self.of_slope, np.copysign(self.correlation_t, self.estimate), self.estimate / self.std_error)

    def interval(self, level: float) -> tuple[Vector, Vector]:
        low, high = t_interval(self.estimate, self.std_error, self.df, level)
        slopes = self.estimate[self.of_slope]
        margins = (high[self.of_slope] - slopes) / np.abs(slopes)
        ends = [slopes * (np.hypot(1, margins) + sign * margins) for sign in (-1, 1)]
        low[self.of_slope], high[self.of_slope] = np.minimum(*ends), np.maximum(*ends)
        return low, high


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class MajorAxisFit(AxisFit):
    kind, title = "sma", "standardised major axis regression"
    takes = (Option("slope", "a slope to test.", float),)

    tested_slope: float | None = None

    @classmethod
    def fit(cls, formula: str, source: Source, slope: float | None = None, **_: Any) -> Self:
        start = straight_line(formula, source)
        spreads, df = spreads_of(start), start.df_residual
        found = float(np.copysign(np.sqrt(spreads.yy / spreads.xx), spreads.xy))
        variances = [vertical_squares(spreads, found) / df / start.tally.used, spreads.left / spreads.xx / df]
        fit = cls.after(start, **through_the_means(start, found, np.diag(np.sqrt(variances))))
        return fit if slope is None else replace(fit, tested_slope=fit.slope_test(slope)["null_value"][0])

    def own_options(self) -> dict[str, Any]:
        return {"slope": self.tested_slope}

    def estimates(self) -> Estimates:
        return self._with_pitman_limits(super().estimates(), np.array([False, True]))

    def predictor_at(self, labels: Sequence[str], columns: Matrix) -> Estimates:
        return self._with_pitman_limits(super().predictor_at(labels, columns), (columns[0] == 0) & (columns[1] != 0))

    def _with_pitman_limits(self, found: Estimates, of_slope: Mask) -> Estimates:
        correlation_t = self.plain.estimates().statistic[1]
        return _AxisEstimates(
            found.terms, found.estimate, found.std_error, found.df, of_slope=of_slope, correlation_t=correlation_t
        )

    def slope_test(self, slope: Any, level: float = 0.95) -> dict[str, Any]:
        """Under the given slope, distances from the line are uncorrelated with distances along it (Pitman 1939)."""
        check_level(level)
        if not (isinstance(slope, Real) and np.isfinite(float(slope)) and slope):
            raise OptionError(f"The slope to test must be a number other than zero, such as 0.75, not {slope!r}.")
        xx, xy, yy, left = self.spreads
        given = float(slope)
        statistic = (yy - given * given * xx) / (2 * given) * np.sqrt(self.df_residual / (xx * (left or np.nan)))
        p_value = t_p_value(statistic, self.df_residual)
        if given * xy < 0:  # the axis test cannot tell a slope from its negative, but the correlation can
            p_value = min(p_value, self.plain.estimates().p_value[1])
        columns = {name: values[1:] for name, values in self.estimates().columns(level).items()}
        tested = {"statistic": np.array([statistic]), "p_value": np.array([p_value])}
        return columns | tested | {"null_value": [given], "df": [self.df_residual]}

    def slope_hypothesis(self) -> SlopeTest | None:
        if self.tested_slope is None:
            return None
        test = self.slope_test(self.tested_slope)
        return SlopeTest(self.tested_slope, test["statistic"][0], test["p_value"][0])

    def interval_method(self) -> str:
        return "Pitman's for the slope, and based on the t distribution for the intercept"

    def line_summary(self) -> list[str]:
        lines = super().line_summary()
        if self.tested_slope is not None:
            lines.append(slope_line(self.slope_test(self.tested_slope)))
        return lines

    def r_call(self, arguments: str) -> str:
        return f"smatr::sma({arguments})"

    def state(self) -> dict[str, Any]:
        return super().state() | {"slope": self.tested_slope}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        slope = state.number("slope") if state.has("slope") else None
        require(slope != 0, "slope")
        return super().restored_fields(state, spec, tally) | {"tested_slope": slope}


def slope_line(test: dict[str, Any]) -> str:
    statistic = f"t = {format_number(test['statistic'][0], 5)} on {test['df'][0]} DF"
    return f"Test that the slope is {test['null_value'][0]:g}: {statistic}, {p_clause(test['p_value'][0])}"
