"""What every fitted model can do. Each method imports what it needs, so that a plain fit starts quickly."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast, overload

import numpy as np

from fitline.api.answers import drawn
from fitline.api.attributes import measure
from fitline.api.results import Result
from fitline.api.types import (
    BackTransform,
    Colors,
    Data,
    DiagnosticPlot,
    Frame,
    Interval,
    Labels,
    LogAxes,
    RowLike,
    Size,
)
from fitline.api.validation import Validation
from fitline.backends.sources import source_of
from fitline.data.output import Columns, Frames
from fitline.data.row_labels import labelling_rows, with_row_labels
from fitline.data.series import is_from
from fitline.data.sources.source import Source
from fitline.errors import ModelError
from fitline.fit import model
from fitline.fit.notes import row_notes
from fitline.fit.summary import call_text
from fitline.render.table import Document, as_text, notes

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from matplotlib.figure import Figure

    from fitline.api.types import AxesLike
    from fitline.fit.prediction import Predictions

Inner = TypeVar("Inner", bound=model.Model)
PLOTTED_ROWS = 50_000


def new_rows(new: Any, like: Source, predictors: Sequence[str]) -> Source:
    """Rows to predict. Those that are no frame give results in the library of the fitted data."""
    from fitline.fit.prediction import repeat_scalars

    if is_from("pandas", new, "Series"):
        is_column = new.name in predictors and new.name not in new.index
        new = new.to_frame() if is_column else new.to_frame().T.infer_objects()
    source = source_of(repeat_scalars(new), predictors)
    if isinstance(new, dict):
        source.frames = Frames(like.frames.pandas)
    return source


@dataclass(frozen=True, repr=False, eq=False)
class Model(Generic[Inner, Frame]):
    """A fitted model of any kind. It never changes; frames come back in the library that the data came in."""

    _fit: Inner

    def _document(self) -> Document:
        return ["Call:", call_text(self._fit), *notes(self._fit.notes() + row_notes(self._fit))]

    def _equation_title(self) -> str:
        raise ModelError(f"{self._fit.title.capitalize()} has no equation.")

    def __repr__(self) -> str:
        return as_text(self._document())

    def _repr_html_(self) -> str:
        return Result(self._document(), {}, self._fit.source).to_html()

    @property
    def _frames(self) -> Frames:
        return self._fit.source.frames

    def _table(self, columns: Columns) -> Frame:
        return cast(Frame, self._frames.table(columns))

    @property
    def formula(self) -> str:
        """The formula, spaced as R prints it."""
        return self._fit.formula

    @property
    def nobs(self) -> int:
        """How many rows were used."""
        return self._fit.tally.used

    @property
    def r_squared(self) -> float:
        """The share of the variation that the model explains, for the kinds whose `glance` has it."""
        return measure(self._fit, "r_squared")

    @property
    def sigma(self) -> float:
        """The residual standard deviation, for the kinds whose `glance` has it."""
        return measure(self._fit, "sigma")

    def glance(self) -> Frame:
        """One row on the model as a whole. For `lm`: R², sigma, F and its p-value, the counts, AIC and BIC."""
        return self._table({name: np.array([value]) for name, value in self._fit.glance().items()})

    @overload
    def fitted(self: Model[Any, pl.DataFrame]) -> pl.Series: ...

    @overload
    def fitted(self: Model[Any, pd.DataFrame]) -> pd.Series[float]: ...

    def fitted(self) -> pl.Series | pd.Series[float]:
        """The fitted value of each row of the data, as a series; missing where the row was left out."""
        return self._frames.per_row({"fitted": self._fit.by_row(fitted=True)})["fitted"]

    @overload
    def residuals(self: Model[Any, pl.DataFrame]) -> pl.Series: ...

    @overload
    def residuals(self: Model[Any, pd.DataFrame]) -> pd.Series[float]: ...

    def residuals(self) -> pl.Series | pd.Series[float]:
        """Observed minus fitted for each row of the data, as a series; missing where the row was left out."""
        return self._frames.per_row({"residuals": self._fit.by_row(fitted=False)})["residuals"]

    @overload
    def augment(self, new: dict[str, Any] | None = None) -> Frame: ...

    @overload
    def augment[Given = pl.DataFrame](self, new: Data[Given]) -> Given: ...

    def augment[Given = pl.DataFrame](self, new: Data[Given] | None = None) -> Frame | Given:
        """The data with `.fitted .resid` and, where they apply, `.hat .sigma .cooksd .std_resid` or `.weight`.

        `new` rows get `.fitted`, and `.resid` if they have the response. Both are on the scale of the formula.
        """
        from fitline.analysis.diagnostics.measures import augmented
        from fitline.analysis.validation.new_rows import augmented_at

        fit = self._fit
        source = fit.source if new is None else new_rows(new, fit.source, list(fit.spec.predictors))
        with labelling_rows(source):
            columns = augmented(fit) if new is None else augmented_at(fit, source)
        return cast("Frame | Given", source.frames.beside(source.whole(), columns))

    def cross_validate(
        self,
        folds: int | Literal["all"] = 10,
        groups: Any = None,
        seed: int = 0,
        *,
        back_transform: BackTransform = "median",
    ) -> Validation[Frame]:
        """The errors in rows that were held out of the fit, as `score` measures them: `rmse mae bias r_squared`.

        `groups`, a column's name or a label for each row, keeps each group in one fold. `folds="all"` leaves out each
        row or group in turn. Knots, penalties, smoothness and pruning are learnt again in each fold. A fold that
        cannot be fitted or predicted is refused, never dropped.
        """
        from fitline.analysis.validation.crossing import cross_validate

        with labelling_rows(self._fit.source):
            return Validation(cross_validate(self._fit, folds, groups, seed, back_transform), self._fit)

    @overload
    def score(self, new: dict[str, Any], *, back_transform: BackTransform = "median") -> Validation[Frame]: ...

    @overload
    def score[Given = pl.DataFrame](
        self, new: Data[Given], *, back_transform: BackTransform = "median"
    ) -> Validation[Given]: ...

    def score(self, new: Data[Any], *, back_transform: BackTransform = "median") -> Validation[Any]:
        """The errors, observed minus predicted, in `new` rows that have the response: `rmse mae bias r_squared`.

        They are on the response's own scale: a log or root is undone as `predict` undoes it, and a binomial response
        is a share. Each row counts once, whatever its weight. A mixed model uses the effects of the groups it knows.
        """
        from fitline.analysis.validation.new_rows import score, sought_names

        fit = self._fit
        source = new_rows(new, fit.source, sought_names(fit))
        with labelling_rows(source):
            return Validation(score(fit, source, back_transform), fit)

    @overload
    def predict(
        self,
        new: dict[str, Any] | None = None,
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: BackTransform | None = None,
    ) -> Frame: ...

    @overload
    def predict[Given](
        self,
        new: RowLike[Given],
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: BackTransform | None = None,
    ) -> Given: ...

    @overload
    def predict[Given = pl.DataFrame](
        self,
        new: Data[Given],
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: BackTransform | None = None,
    ) -> Given: ...

    def predict[Given = pl.DataFrame](
        self,
        new: Data[Given] | RowLike[Given] | None = None,
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: BackTransform | None = None,
    ) -> Frame | Given:
        """A row for each of `new`, or of the fitted data: `fit std_error lower upper extrapolated`.

        `new` is a table, a dict of values, or one row of a pandas frame.
        A confidence interval is for the mean, and a prediction interval for one new observation. `std_error` is that
        of the mean. A weighted fit's prediction interval takes the weights from `weights` or from the new rows.
        `back_transform` undoes a log, root, reciprocal or arcsine of the response.
        """
        found = self._predicted(new, interval=interval, level=level, weights=weights, back_transform=back_transform)
        found.warn()
        return cast("Frame | Given", found.frames.per_row(found.columns()))

    def _predicted(self, new: Any, **options: Any) -> Predictions:
        from fitline.fit.prediction import predict

        fit = self._fit
        source = fit.verified().source if new is None else new_rows(new, fit.source, list(fit.spec.predictors))
        with labelling_rows(source):
            found = predict(fit, source, **options)
        return replace(found, notes=[with_row_labels(source, note) for note in found.notes])

    def audit(self) -> Result[Frame]:
        """What was read and what was left out: skipped lines, missing values with their rows, and suspected codes."""
        from fitline.fit.audit import audit
        from fitline.render import data

        found = audit(self._fit)
        return Result(data.audit(found, self._fit.source, labelled=True), found.columns(), self._fit.source)

    def plot(
        self,
        x: str | Sequence[str] | None = None,
        *,
        prediction: bool = False,
        residuals: bool = False,
        equation: bool = False,
        log: LogAxes = "auto",
        xlim: tuple[Any, Any] | None = None,
        color: str | None = None,
        level: float = 0.95,
        labels: Labels | None = None,
        size: Size | None = None,
        colors: Colors | None = None,
        ax: AxesLike | None = None,
    ) -> Figure:
        """The points, the line and its confidence band, in a panel for each predictor or for those named in `x`.

        The flags add the prediction band, a segment for each residual, and the equation with R².
        `log` is "x", "y", "xy" or "none"; by default a logged variable that spans decades has a log axis. `xlim`
        extends the line, dashed beyond the data. `color` names any column, which colours the points.

        Every plot takes `labels`, a dict from a column or term to its label; `size` in millimetres, a width or a width
        and a height; and `colors`, a list in the order of the groups, a dict by level, or a colormap's name.
        """
        from fitline.analysis.marginal.grid import Grid
        from fitline.analysis.plots.choice import effects_for, plotted_cases
        from fitline.analysis.plots.effects import titled
        from fitline.analysis.plots.view import Asked

        cases = plotted_cases(self._fit, PLOTTED_ROWS)
        asked = Asked(log, xlim, color, equation)
        sheet = effects_for(cases.fit)(cases, Grid(cases.fit), level, prediction, residuals, asked=asked).sheet(x)
        if equation:
            sheet = titled(sheet, self._equation_title(), self._fit.glance().get("r_squared", np.nan))
        return drawn(sheet, ax, self._fit, labels=labels, size=size, colors=colors)

    def plot_diagnostics(
        self,
        which: DiagnosticPlot | Sequence[DiagnosticPlot] | Literal["all"] | None = None,
        *,
        labels: Labels | None = None,
        size: Size | None = None,
        colors: Colors | None = None,
        ax: AxesLike | None = None,
    ) -> Figure:
        """The residual plots: by default `residuals standardized scale_location qq cooks leverage`.

        `which` also takes `histogram boxplot predictors order observed added_variable`, or "all". A mixed model
        also has, by default, `random_effects` and `groups`: its effects' normal plots, and each group's influence.
        """
        from fitline.analysis.plots.choice import diagnostics_of, plotted_cases

        sheet = diagnostics_of(plotted_cases(self._fit, PLOTTED_ROWS)).sheet(which)
        return drawn(sheet, ax, self._fit, labels=labels, size=size, colors=colors)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON that `load` reads. It holds no rows and no code."""
        from fitline.fit.saving.format import save

        save(self._fit, path)
