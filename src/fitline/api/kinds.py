"""The fits of the other kinds of model. What does not apply to a kind is absent."""

from typing import TYPE_CHECKING, Any

from fitline.api.model import Calibrating, Model, Testing
from fitline.api.results import Result
from fitline.render import results
from fitline.render.table import notes

if TYPE_CHECKING:
    from fitline.fit.kinds import errors_in_x as axes  # noqa: F401
    from fitline.fit.kinds import gls as serial  # noqa: F401
    from fitline.fit.kinds import rlm as robust  # noqa: F401
    from fitline.fit.kinds import shrinkage  # noqa: F401
    from fitline.fit.kinds.glm import fit as generalized  # noqa: F401
    from fitline.fit.kinds.nls import fit as nonlinear  # noqa: F401


class GlmFit(Testing["generalized.GeneralizedFit"], kinds=["glm"]):
    """A generalized linear model. Predictions are on the scale of the response, and intervals are Wald's."""

    def anova(self) -> Result:
        """The analysis of deviance: each term after those before it."""
        from fitline.fit.kinds.glm.fit import deviance_table

        table = deviance_table(self._fit)
        return Result(results.deviance(table), table.columns(), self._fit.source)

    def ratios(self, level: float = 0.95) -> Result:
        """The exponential of each coefficient: an odds ratio for the logit link, and a rate ratio for the log link."""
        columns = self._fit.ratios(level)
        title = f"Each term's {self._fit.ratio_name}, with {100 * level:g}% intervals"
        remarks = ["The intercept's row is the baseline itself, not a ratio."] * self._fit.spec.formula.intercept
        return Result(
            [title, "", *results.frame(columns, 4), *notes(remarks + self._fit.notes())], columns, self._fit.source
        )

    def vif(self) -> Any:
        """A row for each term: `term vif df adjusted`."""
        from fitline.analysis.diagnostics.collinearity import inflation

        return self._frames.table(inflation(self._fit))


class CurveFit(Calibrating["nonlinear.CurveFit"], kinds=["nls"]):
    """A curve fitted by nonlinear least squares."""


class RobustFit(Testing["robust.RobustFit"], kinds=["rlm"]):
    """A linear model fitted by Huber's method."""

    def weighted_down(self) -> Any:
        """The rows that have less than full weight, the lowest first: `row residual weight`."""
        return self._frames.table(self._fit.weighted_down_rows())


class ShrunkFit(Model["shrinkage.ShrunkFit"], kinds=["ridge", "pcr"]):
    """A ridge or principal-component regression. It has no standard errors, intervals or p-values."""


class SerialFit(Testing["serial.SerialFit"], kinds=["gls"]):
    """A linear model with AR(1) errors."""


class MajorAxisFit(Model["axes.MajorAxisFit"], kinds=["sma"]):
    """A standardised major axis."""

    def test(self, slope: float, level: float = 0.95) -> Result:
        """Test whether the slope is the given one, such as 0.75 or 1."""
        from fitline.render.summaries import slope_line

        found = self._fit.slope_test(slope, level)
        shown = {name: found[name] for name in ("term", "estimate", "conf_low", "conf_high")}
        return Result([*results.frame(shown, 4), "", slope_line(found)], found, self._fit.source)


class DemingFit(Testing["axes.DemingFit"], kinds=["deming"]):
    """A Deming regression."""
