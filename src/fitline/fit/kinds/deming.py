"""Deming's line, with errors from the jackknife."""

from dataclasses import dataclass
from numbers import Real
from operator import add
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix
from fitline.data.sources.source import Source
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import OptionError
from fitline.fit.capabilities import SlopeTest
from fitline.fit.kinds.errors_in_x import AxisFit, spreads_of, straight_line, through_the_means
from fitline.fit.least_squares import LeastSquares
from fitline.fit.options import Option
from fitline.fit.registry import register
from fitline.fit.saving.state import State
from fitline.inference.estimates import t_p_value
from fitline.spelling import option_name


@register
@dataclass(frozen=True, eq=False, kw_only=True)
class DemingFit(AxisFit):
    kind, title = "deming", "Deming regression"
    takes = (Option("variance_ratio", "y's error variance over x's.", float),)
    compares_methods = True
    r_summary = "mcr::getCoefficients(fit)"

    variance_ratio: float

    @classmethod
    def fit(cls, formula: str, source: Source, variance_ratio: Any = 1.0, **_: Any) -> Self:
        if not (isinstance(variance_ratio, Real) and 0 < float(variance_ratio) < np.inf):
            raise OptionError(f"{option_name('variance_ratio')} must be a positive number, not {variance_ratio!r}.")
        start, ratio = straight_line(formula, source), float(variance_ratio)
        return cls.after(start, variance_ratio=ratio, **through_the_means(start, *_jackknifed(start, ratio)))

    def own_options(self) -> dict[str, Any]:
        return {"variance_ratio": self.variance_ratio}

    def slope_hypothesis(self) -> SlopeTest:
        """Two methods that agree have a slope of 1."""
        found = self.estimates()
        statistic = (found.estimate[1:] - 1) / found.std_error[1:]
        return SlopeTest(1.0, statistic[0], t_p_value(statistic, self.df)[0])

    def method(self) -> str:
        return f"{super().method()}, with a ratio of error variances (y to x) of {self.variance_ratio:g}"

    def interval_method(self) -> str:
        return "based on jackknife standard errors and the t distribution"

    def notes(self) -> list[str]:
        ratio = f"{self.variance_ratio:g}"
        return [
            f"The errors in y are taken to have {ratio} times the variance of those in x.",
            "Standard errors are from the jackknife.",
        ]

    def r_call(self, arguments: str) -> str:
        options = f'error.ratio = 1 / {self.variance_ratio}, method.reg = "Deming", method.ci = "jackknife"'
        return f"with(list(rows = model.frame({arguments})), mcr::mcreg(c(rows[[2]]), c(rows[[1]]), {options}))"

    def state(self) -> dict[str, Any]:
        return super().state() | {"variance_ratio": self.variance_ratio}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        ratio = state.number("variance_ratio", low=0)
        return super().restored_fields(state, spec, tally) | {"variance_ratio": ratio}


def _deming_slope(xx: Any, xy: Any, yy: Any, ratio: float) -> Any:
    excess = yy - ratio * xx
    root = np.hypot(excess, 2 * np.sqrt(ratio) * xy)
    with np.errstate(all="ignore"):  # of the two forms, take the one that adds
        return np.where(excess > 0, (excess + root) / (2 * xy), 2 * ratio * xy / (root - excess))


def _jackknifed(start: LeastSquares, ratio: float) -> tuple[float, Matrix]:
    """The slope, and a root of the covariance of the line's height at the mean and its slope."""
    (xx, xy, yy, _), count = spreads_of(start), start.tally.used
    slope, work = float(_deming_slope(xx, xy, yy, ratio)), start.on(start.source)

    def left_out(rows: Rows) -> Matrix:
        found = work.linearised(rows)
        x = found.basis[1] * np.sqrt(xx)
        y, grown = x * xy / xx + found.residuals, count / (count - 1)
        slopes = _deming_slope(xx - grown * x * x, xy - grown * x * y, yy - grown * y * y, ratio)
        changes = np.array([np.ones(len(x)), (slopes * x - y) / (count - 1), slopes - slope])
        return np.asarray(changes @ changes.T)

    sums = work.fold(left_out, add, 12)
    covariance = (sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / count) * (count - 1) / count
    root = np.full((2, 2), np.nan)
    if start.solution.rss and np.isfinite(covariance).all():
        sizes = np.sqrt(covariance.diagonal())
        values, vectors = np.linalg.eigh(covariance / np.outer(sizes, sizes))
        root = sizes[:, None] * vectors * np.sqrt(np.maximum(values, 0))
    return slope, root
