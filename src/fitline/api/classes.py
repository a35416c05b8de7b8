"""The public class of each kind of model. What does not apply to a kind is absent."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from fitline.api.additive import WithSmooths
from fitline.api.group_predictions import WithGroupPredictions
from fitline.api.least_squares import WithSumsOfSquares
from fitline.api.mixed import WithFixedTests, WithVariances
from fitline.api.mixins import (
    WithCalibration,
    WithChecks,
    WithCoefficients,
    WithDeviances,
    WithHypotheses,
    WithInflation,
    WithRatios,
    WithTests,
)
from fitline.api.model import Model
from fitline.api.other_errors import WithOtherErrors
from fitline.api.results import Result
from fitline.api.selection import WithSelection, WithTwoParts
from fitline.api.trees import TreeFit
from fitline.api.types import Frame
from fitline.fit import model
from fitline.fit.capabilities import Coefficients, Deviances, Likelihood, Linearisation, LinearPredictor
from fitline.fit.least_squares import LeastSquares
from fitline.render import results

if TYPE_CHECKING:
    from fitline.fit.additive.fit import Additive  # noqa: F401
    from fitline.fit.kinds import deming, glm, gls, nls, rlm, shrinkage, sma  # noqa: F401
    from fitline.fit.kinds.inflated import fit as inflated  # noqa: F401
    from fitline.fit.mixed.fit import Mixed  # noqa: F401


Estimated = TypeVar("Estimated", bound=Coefficients)
Linear = TypeVar("Linear", bound=LinearPredictor)


class _Estimated(WithCoefficients[Estimated, Frame], WithChecks[Estimated, Frame]):
    pass


class _Linear(_Estimated[Linear, Frame], WithHypotheses[Linear, Frame], WithCalibration[Linear, Frame]):
    pass


class Fit(
    _Linear[LeastSquares, Frame],
    WithInflation[LeastSquares, Frame],
    WithSumsOfSquares[Frame],
    WithSelection[LeastSquares, Frame],
    WithOtherErrors[LeastSquares, Frame],
):
    """A linear model fitted by least squares."""


class GlmFit(
    _Linear["glm.GeneralizedFit", Frame],
    WithInflation["glm.GeneralizedFit", Frame],
    WithDeviances["glm.GeneralizedFit", Frame],
    WithRatios["glm.GeneralizedFit", Frame],
    WithSelection["glm.GeneralizedFit", Frame],
    WithOtherErrors["glm.GeneralizedFit", Frame],
):
    """A generalized linear model. Predictions are on the scale of the response, and intervals are Wald's."""


class ZeroInflatedFit(
    _Linear["inflated.InflatedFit", Frame],
    WithRatios["inflated.InflatedFit", Frame],
    WithSelection["inflated.InflatedFit", Frame],
    WithTwoParts["inflated.InflatedFit", Frame],
):
    """Counts with extra zeros. Predictions, means and slopes are of the overall mean, those zeros included."""


class MixedFit(
    WithGroupPredictions[Frame],
    _Estimated["Mixed", Frame],
    WithHypotheses["Mixed", Frame],
    WithRatios["Mixed", Frame],
    WithVariances[Frame],
    WithFixedTests["Mixed", Frame],
    WithSelection["Mixed", Frame],
):
    """A model with random effects. Its coefficients, means and slopes are the population's."""


class GamFit(
    WithSmooths[Frame],
    _Estimated["Additive", Frame],
    WithHypotheses["Additive", Frame],
    WithRatios["Additive", Frame],
    WithSelection["Additive", Frame],
):
    """An additive model. Its coefficients are those of the parametric terms, and its bands are Bayesian."""


class GammFit(WithGroupPredictions[Frame], GamFit[Frame], WithVariances[Frame]):
    """An additive model with random effects. Its smooths, means and slopes are the population's."""


class CurveFit(
    _Estimated["nls.CurveFit", Frame],
    WithTests["nls.CurveFit", Frame],
    WithCalibration["nls.CurveFit", Frame],
    WithOtherErrors["nls.CurveFit", Frame],
):
    """A curve fitted by nonlinear least squares."""


class RobustFit(_Linear["rlm.RobustFit", Frame]):
    """A linear model fitted by Huber's method."""

    def weighted_down(self) -> Frame:
        """The rows that have less than full weight, the lowest first: `row residual weight`."""
        return self._table(self._fit.weighted_down_rows())


class ShrunkFit(_Estimated["shrinkage.ShrunkFit", Frame]):
    """A ridge or principal-component regression. It has no standard errors, intervals or p-values."""


class SerialFit(_Linear["gls.GlsFit", Frame], WithFixedTests["gls.GlsFit", Frame], WithSelection["gls.GlsFit", Frame]):
    """A linear model whose errors have an estimated spread, AR(1) correlation, or both."""


class MajorAxisFit(_Estimated["sma.MajorAxisFit", Frame]):
    """A standardised major axis."""

    def test(self, slope: float, level: float = 0.95) -> Result[Frame]:
        """Test whether the slope is the given one, such as 0.75 or 1."""
        from fitline.fit.kinds.sma import slope_line

        found = self._fit.slope_test(slope, level)
        shown = {name: found[name] for name in ("term", "estimate", "conf_low", "conf_high")}
        return Result([*results.frame(shown, 4), "", slope_line(found)], found, self._fit.source)


class DemingFit(_Linear["deming.DemingFit", Frame]):
    """A Deming regression."""


type AnyFit = (
    "Fit | GlmFit | MixedFit | GamFit | CurveFit | RobustFit | ShrunkFit | SerialFit | MajorAxisFit | DemingFit"
    " | TreeFit | ZeroInflatedFit"
)

_CLASSES: dict[str, type[Model[Any]]] = {
    "lm": Fit,
    "glm": GlmFit,
    "nls": CurveFit,
    "rlm": RobustFit,
    "ridge": ShrunkFit,
    "pcr": ShrunkFit,
    "gls": SerialFit,
    "sma": MajorAxisFit,
    "deming": DemingFit,
    "lmer": MixedFit,
    "glmer": MixedFit,
    "gam": GamFit,
    "tree": TreeFit,
}


def public(fit: model.Model) -> Any:
    """The fit in its public class. A kind that has none gets the methods of its capabilities."""
    if fit.kind == "gam" and fit.spec.formula.random:
        return GammFit(cast(Any, fit))
    if fit.spec.formula.zeros:
        return ZeroInflatedFit(cast(Any, fit))
    return (_CLASSES.get(fit.kind) or _composed(type(fit)))(fit)


@cache
def _composed(kind: type) -> type:
    is_linear = issubclass(kind, LinearPredictor)
    has_errors = issubclass(kind, Coefficients) and kind.has_errors
    mixins = {
        WithSumsOfSquares: issubclass(kind, LeastSquares),
        WithDeviances: issubclass(kind, Deviances),
        WithRatios: issubclass(kind, Deviances),
        WithSelection: is_linear and issubclass(kind, Likelihood),
        WithInflation: is_linear and issubclass(kind, Linearisation),
        WithOtherErrors: issubclass(kind, Linearisation) and kind.has_leverage,
        WithHypotheses: is_linear and has_errors,
        WithCalibration: has_errors,
        WithChecks: issubclass(kind, Coefficients),
        WithCoefficients: issubclass(kind, Coefficients),
        Model: True,
    }
    members = {"__reduce__": lambda self: (public, (self._fit,))}  # pickle cannot find such a class by its name
    return type(kind.__name__, tuple(mixin for mixin, applies in mixins.items() if applies), members)
