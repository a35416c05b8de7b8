"""The methods that come with each capability. No mixin needs another."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from fitline.api.answers import Check, Marginals, Plottable, drawn
from fitline.api.attributes import Inapplicable, by_term
from fitline.api.model import Model
from fitline.api.results import LabelledMatrix, Result
from fitline.api.types import Colors, Frame, Interval, IntervalMethod, Labels, Size
from fitline.data.row_labels import labelling_rows
from fitline.errors import FitlineWarning, ModelError, check_choice
from fitline.fit import model
from fitline.fit.capabilities import (
    Coefficients,
    Combinations,
    Deviances,
    LinearPredictor,
)
from fitline.fit.notes import row_notes
from fitline.fit.summary import call_text
from fitline.inference.estimates import Alternative
from fitline.render import results
from fitline.render.table import Document, notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fitline.api.types import AxesLike

Inner = TypeVar("Inner", bound=model.Model)
Estimated = TypeVar("Estimated", bound=Coefficients)
Combinable = TypeVar("Combinable", bound=Combinations)
Linear = TypeVar("Linear", bound=LinearPredictor)
Nested = TypeVar("Nested", bound=Deviances)


class WithCoefficients(Model[Estimated, Frame]):
    def _document(self) -> Document:
        return results.fit(call_text(self._fit), self._fit.estimates(), self._fit.notes() + row_notes(self._fit))

    def _equation_title(self) -> str:
        return self.equation()

    def _caution(self) -> None:
        """A plain frame cannot carry the notes itself."""
        for note in self._fit.cautions():
            warnings.warn(note, FitlineWarning, stacklevel=3)

    @property
    def coef(self) -> dict[str, float]:
        """Each term's coefficient, NaN where the term is aliased."""
        found = self._fit.estimates()
        return by_term(found.terms, found.estimate)

    @property
    def std_errors(self) -> dict[str, float]:
        """Each coefficient's standard error, as in `tidy`."""
        return self._tested("std_error")

    @property
    def p_values(self) -> dict[str, float]:
        """Each coefficient's two-sided p-value, as in `tidy`."""
        return self._tested("p_value")

    def _tested(self, column: str) -> dict[str, float]:
        try:
            self._fit.interval_df()
        except ModelError as error:
            raise Inapplicable(str(error)) from None
        self._caution()
        found = self._fit.estimates()
        return by_term(found.terms, found.columns(0.95)[column])

    def summary(self) -> Result[Frame]:
        """The coefficients with their tests, and how well the model fits, as R's `summary` prints them."""
        from fitline.render.summaries import summary

        return Result(summary(self._fit), self._fit.estimates().columns(0.95), self._fit.source)

    def tidy(self, level: float = 0.95) -> Frame:
        """A row for each coefficient: `term estimate std_error statistic p_value conf_low conf_high`."""
        columns = self._fit.estimates().columns(level)
        self._caution()
        return self._table(columns)

    def confint(self, level: float = 0.95, *, method: IntervalMethod = "wald") -> Frame:
        """A row for each coefficient: `term conf_low conf_high`.

        "wald" gives the limits of `tidy`. "profile" follows the likelihood, as R's `confint` does for `glm` and `nls`.
        """
        check_choice("method", method, ("wald", "profile"))
        if method == "profile":
            from fitline.analysis.hypotheses.profile import profile_limits

            limits = profile_limits(self._fit, level)
            self._caution()
            return self._table(limits)
        self._fit.interval_df()
        found = self._fit.estimates().columns(level)
        self._caution()
        return self._table({name: found[name] for name in ("term", "conf_low", "conf_high")})

    def vcov(self) -> LabelledMatrix[Frame]:
        """The covariance matrix of the coefficients."""
        self._fit.interval_df()
        names, values = self._fit.estimates().terms, self._fit.covariance()
        document = results.matrix(names, values, None, self._fit.cautions())
        return LabelledMatrix(document, names, values, self._fit.source)

    def plot_coefficients(
        self,
        level: float = 0.95,
        *,
        intercept: bool = False,
        labels: Labels | None = None,
        size: Size | None = None,
        colors: Colors | None = None,
        ax: AxesLike | None = None,
    ) -> Figure:
        """Each coefficient with its confidence interval."""
        from fitline.analysis.plots.estimates import coefficients

        return drawn(coefficients(self._fit, level, intercept), ax, self._fit, labels=labels, size=size, colors=colors)

    def equation(
        self, format: Literal["text", "latex"] = "text", digits: int = 4, *, labels: Labels | None = None
    ) -> str:
        """The fitted equation. Its LaTeX form goes inside math mode."""
        from fitline.fit.labelling import labelling
        from fitline.render.models import equation

        return equation(self._fit, format, digits, labelling(labels, self._fit))


class WithChecks(Model[Estimated, Frame]):
    def check(self, order: Any = None, groups: Any = None) -> Check[Frame]:
        """A verdict on each assumption, with the remedies that were fitted and seen to work.

        `order` and `groups` name a column, or give a value for each row, and let independence be tested.
        `groups` may list several columns, largest units first: each is tested, and so is each with those before it.
        """
        from fitline.analysis.check.remedies import check
        from fitline.api.classes import public

        with labelling_rows(self._fit.source):
            return Check(check(self._fit, order, groups), public)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        order: Any = None,
        groups: Any = None,
        level: float = 0.95,
        labels: Labels | None = None,
    ) -> None:
        """Write one offline page with the finding in words, plots, tables, checks and methods."""
        from fitline.analysis.report.contents import report_contents
        from fitline.data.writing import replacing
        from fitline.fit.labelling import labelling
        from fitline.render.pages.report import report

        names = labelling(labels, self._fit)
        with replacing(path, self._fit.source.inputs) as scratch:
            scratch.write_bytes(report(report_contents(self._fit, level, order, groups, names)))


class WithCalibration(Model[Inner, Frame]):
    def calibrate(
        self,
        measured: float | Sequence[float],
        level: float = 0.95,
        *,
        interval: Interval = "prediction",
        replicates: int = 1,
        weight: float | None = None,
        at: Mapping[str, Any] | None = None,
    ) -> Plottable[Frame]:
        """The x that each measured y points to: `measured estimate conf_low conf_high extrapolated`.

        Each value is the mean of `replicates` readings. `interval="confidence"` takes it as a true mean instead, as
        for the dose at which half respond. With a curve for each level, each value is read from every curve, or from
        those that `at` names, as in `at={"plate": "A"}`.
        """
        from fitline.analysis.marginal.calibration import calibrate
        from fitline.analysis.plots.estimates import calibration

        found = calibrate(self._fit, measured, level, interval=interval, replicates=replicates, weight=weight, at=at)
        title = f"{found.name} read from the curve, with {100 * level:g}% inversion intervals"
        document = [title, "", *results.frame(found.columns, 4), *notes(found.notes)]
        return Plottable(document, found.columns, partial(calibration, found), self._fit)


class WithTests(Model[Combinable, Frame]):
    def test(
        self, *hypotheses: str | Sequence[str], alternative: Alternative = "two-sided", level: float = 0.95
    ) -> Result[Frame]:
        """A t test of one linear hypothesis, such as `"Temp = 2"` or `"a - b = 0"`, or an F test of several.

        A ratio such as `"ec50[a] / ec50[b]"` gets Fieller's interval, and is tested against 1 unless a value follows.
        For parameters on a log scale, write `"exp(xmid[a] - xmid[b])"` or `"10^(xmid[a] - xmid[b])"`.
        """
        from fitline.analysis.hypotheses.restrictions import linear_test

        test = linear_test(self._fit, hypotheses, alternative, level)
        return Result(results.hypothesis(test), test.columns(), self._fit.source)


class WithHypotheses(WithTests[Linear, Frame]):
    def means(
        self, factor: str | Sequence[str], by: Any = None, *, at: Any = None, level: float = 0.95
    ) -> Marginals[Frame]:
        """The marginal mean at each level, as R's emmeans defines it. Pairs are compared within each level of `by`.

        Numbers are held at their mean, or at the values in `at`, and other factors are averaged with equal weight.
        """
        from fitline.analysis.marginal.grid import Grid
        from fitline.analysis.marginal.means import means

        return Marginals(means(Grid(self._fit), factor, by, at, level))

    def slopes(self, variable: str, by: Any = None, *, at: Any = None, level: float = 0.95) -> Marginals[Frame]:
        """The slope of a predictor at each level of `by`. `pairs` then says whether the lines differ.

        Of a spline or a smooth it is the derivative, over the predictor's range or at the values in `at`.
        """
        from fitline.analysis.marginal.derivative import slopes_or_derivative
        from fitline.analysis.marginal.grid import Grid

        return Marginals(slopes_or_derivative(Grid(self._fit), variable, by, at, level))


class WithInflation(Model[Linear, Frame]):
    def vif(self) -> Frame:
        """A row for each term: `term vif df adjusted`. For a factor, `vif` is generalized, as in R's car."""
        from fitline.analysis.diagnostics.collinearity import inflation

        return self._table(inflation(self._fit))


class WithDeviances(Model[Nested, Frame]):
    def anova(self, type: Literal[1, 2, 3] = 1) -> Result[Frame]:
        """The analysis of deviance: likelihood ratio tests, or F tests where the dispersion is estimated.

        Type 1 tests each term after those before it, type 2 after all that do not contain it, and type 3 after all
        others, with contrasts that sum to zero.
        """
        from fitline.analysis.hypotheses.deviance import deviance_table
        from fitline.analysis.hypotheses.terms import deviance_tests
        from fitline.render.selection import term_table

        check_choice("type", type, (1, 2, 3))
        if type != 1:
            tests = deviance_tests(self._fit, type)
            return Result(term_table(tests), tests.columns(), self._fit.source)
        table = deviance_table(self._fit)
        return Result(results.deviance(table), table.columns(), self._fit.source)


class WithRatios(Model[Estimated, Frame]):
    def ratios(self, level: float = 0.95) -> Result[Frame]:
        """The exponential of each coefficient: an odds ratio for the logit link, and a rate ratio for the log link."""
        from fitline.analysis.marginal.ratios import ratios
        from fitline.analysis.marginal.spline_terms import curve_notes

        columns = ratios(self._fit, level)
        title = f"Each term's {self._fit.ratio_name}, with {100 * level:g}% intervals"
        remarks = (
            ["The intercept's row is the baseline itself, not a ratio."] if self._fit.spec.formula.intercept else []
        )
        remarks += curve_notes(self._fit) + self._fit.notes()
        return Result([title, "", *results.frame(columns, 4), *notes(remarks)], columns, self._fit.source)
