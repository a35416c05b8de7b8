"""What lines share whose x is measured with error too."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fitline.arrays import Matrix
from fitline.data.numerals import short
from fitline.data.sources.source import Source
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import ModelError, counted
from fitline.fit.capabilities import Symmetric
from fitline.fit.design_fit import DerivedFit
from fitline.fit.least_squares import LeastSquares, fit_linear
from fitline.fit.saving.state import State, require
from fitline.fit.summary import missing_lines

UNRELATED = 1e-12  # a correlation below this is rounding, and gives the line no direction


class Spreads(NamedTuple):
    """Sums of squares and products about the means; `left` is what least squares leaves of y's."""

    xx: Any
    xy: Any
    yy: Any
    left: Any


@dataclass(frozen=True, eq=False, kw_only=True)
class AxisFit(DerivedFit, Symmetric):
    @property
    def spreads(self) -> Spreads:
        return spreads_of(self.plain)

    @property
    def sigma(self) -> float:
        """Of the vertical distances from the line."""
        return float(np.sqrt(vertical_squares(self.spreads, self.predictor[1]) / self.df_residual))

    def glance(self) -> dict[str, Any]:
        plain = self.plain.glance()
        return {"r_squared": plain["r_squared"], "sigma": self.sigma} | {
            name: plain[name] for name in ("p_value", "df_residual", "nobs")
        }

    def summary_lines(self) -> list[str]:
        return [*self.line_summary(), *missing_lines(self)]

    def line_summary(self) -> list[str]:
        low, high = (short(limit[1]) for limit in self.estimates().interval(0.95))
        return [
            f"95 percent confidence interval of the slope: {low} to {high}",
            f"R-squared: {short(self.glance()['r_squared'])}, from {counted(self.tally.used, 'row')}",
        ]

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        require(spec.formula.intercept and spec.size == fields["least_squares"].rank == 2 < tally.used, "a line")
        return fields


def spreads_of(start: LeastSquares) -> Spreads:
    r = start.solution.triangle.r
    return Spreads(r[1, 1] ** 2, r[1, 1] * r[1, 2], r[1, 2] ** 2 + r[2, 2] ** 2, r[2, 2] ** 2)


def vertical_squares(spreads: Spreads, slope: float) -> float:
    return float(spreads.left + spreads.xx * (slope - spreads.xy / spreads.xx) ** 2)


def straight_line(formula: str, source: Source) -> LeastSquares:
    start = fit_linear(formula, source)
    spec = start.spec
    if not spec.formula.intercept or spec.size != 2 or spec.levels or spec.formula.offsets:
        raise ModelError("This line relates two measurements. Write the formula as y ~ x, or log(y) ~ log(x).")
    spreads = spreads_of(start)
    if start.df_residual < 1 or start.rank < 2 or spreads.xy**2 <= UNRELATED**2 * spreads.xx * spreads.yy:
        raise ModelError("The line needs three rows or more in which x and y both vary and are correlated.")
    return start


def through_the_means(start: LeastSquares, slope: float, root: Matrix) -> dict[str, Any]:
    """The fields of such a line. `root` is that of the covariance of its height at the mean of x, and its slope."""
    r, effects = start.solution.triangle.r, start.solution.effects
    predictor = np.array([(effects[0] - r[0, 1] * slope) / r[0, 0], slope])
    return {"predictor": predictor, "root": r.diagonal()[:2, None] * root}
