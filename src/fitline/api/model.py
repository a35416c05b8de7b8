"""What every fitted model can do. Each method imports what it needs, so that a plain fit starts quickly."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from fitline.api.answers import Check, Marginals, Plottable, drawn
from fitline.api.results import LabelledMatrix, Result
from fitline.backends.sources import source_of
from fitline.data.output import Frames
from fitline.data.sources.source import Source
from fitline.fit import model
from fitline.fit.design_fit import DesignFit
from fitline.fit.notes import row_notes
from fitline.fit.summary import call_text
from fitline.render import results
from fitline.render.table import Document, as_text, notes

Inner = TypeVar("Inner", bound=model.Model)
Design = TypeVar("Design", bound=DesignFit)
PLOTTED_ROWS = 50_000


def new_rows(new: Any, like: Source, predictors: Sequence[str]) -> Source:
    """Rows to predict. Those that are no frame give results in the library of the fitted data."""
    from fitline.fit.prediction import repeat_scalars

    source = source_of(repeat_scalars(new), predictors)
    if isinstance(new, dict):
        source.frames = Frames(like.frames.pandas)
    return source


@dataclass(frozen=True, repr=False, eq=False)
class Model(Generic[Inner]):
    """A fitted model of any kind. It never changes; frames come back in the library that the data came in."""

    _fit: Inner
    _classes: ClassVar[dict[str, type[Model[Any]]]] = {}

    def __init_subclass__(cls, kinds: Sequence[str] = ()) -> None:
        super().__init_subclass__()
        cls._classes.update(dict.fromkeys(kinds, cls))

    @classmethod
    def _of(cls, fit: model.Model) -> Any:
        return cls._classes[fit.kind](fit)

    def _document(self) -> Document:
        return results.fit(call_text(self._fit), self._fit.estimates(), self._fit.notes() + row_notes(self._fit))

    def __repr__(self) -> str:
        return as_text(self._document())

    def _repr_html_(self) -> str:
        return Result(self._document(), {}, self._fit.source).to_html()

    @property
    def _frames(self) -> Frames:
        return self._fit.source.frames

    @property
    def formula(self) -> str:
        """The formula, spaced as R prints it."""
        return self._fit.formula

    @property
    def coef(self) -> dict[str, float]:
        """Each term's coefficient, NaN where the term is aliased."""
        found = self._fit.estimates()
        return dict(zip(found.terms, found.estimate.tolist(), strict=True))

    def summary(self) -> Result:
        """The coefficients with their tests, and how well the model fits, as R's `summary` prints them."""
        from fitline.render.summaries import summary

        return Result(summary(self._fit), self._fit.estimates().columns(0.95), self._fit.source)

    def tidy(self, level: float = 0.95) -> Any:
        """A row for each coefficient: `term estimate std_error statistic p_value conf_low conf_high`."""
        return self._frames.table(self._fit.estimates().columns(level))

    def glance(self) -> Any:
        """One row on the model as a whole. For `lm`: R², sigma, F and its p-value, the counts, AIC and BIC."""
        return self._frames.table({name: np.array([value]) for name, value in self._fit.glance().items()})

    def confint(self, level: float = 0.95) -> Any:
        """A row for each coefficient: `term conf_low conf_high`."""
        self._fit.require_errors()
        found = self._fit.estimates().columns(level)
        return self._frames.table({name: found[name] for name in ("term", "conf_low", "conf_high")})

    def vcov(self) -> LabelledMatrix:
        """The covariance matrix of the coefficients."""
        self._fit.require_errors()
        names, values = self._fit.estimates().terms, self._fit.covariance()
        return LabelledMatrix(results.matrix(names, values, None, []), names, values, self._fit.source)

    def fitted(self) -> Any:
        """The fitted value of each row of the data, as a series; missing where the row was left out."""
        return self._frames.per_row({"fitted": self._fit.by_row(fitted=True)})["fitted"]

    def residuals(self) -> Any:
        """Observed minus fitted for each row of the data, as a series; missing where the row was left out."""
        return self._frames.per_row({"residuals": self._fit.by_row(fitted=False)})["residuals"]

    def augment(self) -> Any:
        """The data with `.fitted .resid` and, where they apply, `.hat .sigma .cooksd .std_resid` or `.weight`."""
        from fitline.analysis.diagnostics.measures import augmented

        columns = augmented(self._fit)
        return self._frames.beside(self._fit.source.whole(), columns)

    def predict(
        self,
        new: Any = None,
        interval: Literal["confidence", "prediction"] | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: Literal["median", "mean"] | None = None,
    ) -> Any:
        """A row for each of `new`, or of the fitted data: `fit std_error lower upper extrapolated`.

        A confidence interval is for the mean, and a prediction interval for one new observation. `std_error` is that
        of the mean. A weighted fit's prediction interval takes the weights from `weights` or from the new rows.
        `back_transform` undoes a log, root, reciprocal or arcsine of the response.
        """
        from fitline.fit.prediction import predict

        fit = self._fit
        source = fit.verified().source if new is None else new_rows(new, fit.source, list(fit.spec.predictors))
        found = predict(fit, source, interval, level, weights, back_transform)
        found.warn()
        return found.frames.per_row(found.columns())

    def audit(self) -> Result:
        """What was read and what was left out: skipped lines, missing values with their rows, and suspected codes."""
        from fitline.fit.audit import audit
        from fitline.render import data

        found = audit(self._fit)
        return Result(data.audit(found, self._fit.source), found.columns(), self._fit.source)

    def check(self, order: Any = None, groups: Any = None) -> Check:
        """A verdict on each assumption, with the remedies that were fitted and seen to work.

        `order` and `groups` name a column, or give a value for each row, and let independence be tested.
        """
        from fitline.analysis.check.remedies import check

        return Check(check(self._fit, order, groups), self._of)

    def plot(
        self,
        x: str | Sequence[str] | None = None,
        *,
        prediction: bool = False,
        residuals: bool = False,
        equation: bool = False,
        level: float = 0.95,
        ax: Any = None,
    ) -> Any:
        """The points, the line and its confidence band, in a panel for each predictor or for those named in `x`.

        The flags add the prediction band, a segment for each residual, and the equation with R².
        """
        from fitline.analysis.diagnostics.cases import cases_of
        from fitline.analysis.marginal.grid import Grid
        from fitline.analysis.plots.effects import Effects, titled

        cases = cases_of(self._fit, PLOTTED_ROWS)
        sheet = Effects(cases, Grid(cases.fit), level, prediction, residuals).sheet(x)
        if equation:
            share = self._fit.glance().get("r_squared", np.nan)
            sheet = titled(sheet, self.equation() + f",  R² = {share:.3f}" * bool(np.isfinite(share)))
        return drawn(sheet, ax)

    def plot_diagnostics(self, which: str | Sequence[str] | None = None, *, ax: Any = None) -> Any:
        """The residual plots: by default `residuals standardized scale_location qq cooks leverage`.

        `which` also takes `histogram boxplot predictors order observed added_variable`, or "all".
        """
        from fitline.analysis.diagnostics.cases import cases_of
        from fitline.analysis.plots.diagnostics import Diagnostics

        return drawn(Diagnostics(cases_of(self._fit, PLOTTED_ROWS)).sheet(which), ax)

    def plot_coefficients(self, level: float = 0.95, *, intercept: bool = False, ax: Any = None) -> Any:
        """Each coefficient with its confidence interval."""
        from fitline.analysis.plots.estimates import coefficients

        return drawn(coefficients(self._fit, level, intercept), ax)

    def equation(self, format: Literal["text", "latex"] = "text", digits: int = 4) -> str:
        """The fitted equation. Its LaTeX form goes inside math mode."""
        from fitline.render.models import equation

        return equation(self._fit, format, digits)

    def report(
        self, path: str | os.PathLike[str], *, order: Any = None, groups: Any = None, level: float = 0.95
    ) -> None:
        """Write one offline page with the finding in words, plots, tables, checks and methods."""
        from fitline.analysis.report.contents import report_contents
        from fitline.data.writing import replacing
        from fitline.render.pages.report import report

        with replacing(path, self._fit.source.inputs) as scratch:
            scratch.write_bytes(report(report_contents(self._fit, level, order, groups)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON that `load` reads. It holds no rows and no code."""
        from fitline.fit.saving.format import save

        save(self._fit, path)


class Calibrating(Model[Inner]):
    def calibrate(
        self,
        measured: float | Sequence[float],
        level: float = 0.95,
        *,
        interval: Literal["prediction", "confidence"] = "prediction",
        replicates: int = 1,
        weight: float | None = None,
    ) -> Plottable:
        """The x that each measured y points to: `measured estimate conf_low conf_high extrapolated`.

        Each value is the mean of `replicates` readings. `interval="confidence"` takes it as a true mean instead, as
        for the dose at which half respond.
        """
        from fitline.analysis.marginal.calibration import calibrate
        from fitline.analysis.plots.estimates import calibration

        found = calibrate(self._fit, measured, level, interval, replicates, weight)
        title = f"{found.name} read from the curve, with {100 * level:g}% inversion intervals"
        document = [title, "", *results.frame(found.columns, 4), *notes(found.notes)]
        return Plottable(document, found.columns, partial(calibration, found), self._fit.source)


class Testing(Calibrating[Design]):
    def test(self, *hypotheses: str | Sequence[str], alternative: str = "two-sided", level: float = 0.95) -> Result:
        """A t test of one linear hypothesis, such as `"Temp = 2"` or `"a - b = 0"`, or an F test of several."""
        from fitline.analysis.hypotheses.restrictions import linear_test

        test = linear_test(self._fit, hypotheses, alternative, level)
        return Result(results.hypothesis(test), test.columns(), self._fit.source)

    def means(self, factor: str | Sequence[str], by: Any = None, *, at: Any = None, level: float = 0.95) -> Marginals:
        """The marginal mean at each level, as R's emmeans defines it. Pairs are compared within each level of `by`.

        Numbers are held at their mean, or at the values in `at`, and other factors are averaged with equal weight.
        """
        from fitline.analysis.marginal.grid import Grid
        from fitline.analysis.marginal.means import means

        return Marginals(means(Grid(self._fit), factor, by, at, level))

    def slopes(self, variable: str, by: Any = None, *, at: Any = None, level: float = 0.95) -> Marginals:
        """The slope of a predictor at each level of `by`. `pairs` then says whether the lines differ."""
        from fitline.analysis.marginal.grid import Grid
        from fitline.analysis.marginal.means import slopes

        return Marginals(slopes(Grid(self._fit), variable, by, at, level))
