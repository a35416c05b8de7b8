"""The public class of a regression tree."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from fitline.api.answers import Plottable
from fitline.api.attributes import Inapplicable
from fitline.api.model import Model
from fitline.api.results import Result
from fitline.api.types import Colors, Frame, Labels, LogAxes, Size
from fitline.errors import OptionError
from fitline.render.table import Document
from fitline.spelling import method_name, option, option_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fitline.api.types import AxesLike
    from fitline.fit.partition.fit import Partition  # noqa: F401

_NO_TESTS = "it chose its splits from these same rows, so intervals and p-values would be far too sure. See {pruning}"
_NO_COEFFICIENTS = "it has rules in place of coefficients. See {tidy} and {importance}"
_ABSENT = {
    **dict.fromkeys(["confint", "vcov", "test", "anova", "with_errors", "means", "calibrate"], _NO_TESTS),
    **dict.fromkeys(["std_errors", "p_values"], _NO_TESTS),
    **dict.fromkeys(["coef", "equation", "plot_coefficients", "slopes"], _NO_COEFFICIENTS),
    "check": "it assumes no shape or distribution. See {pruning} for how well it predicts, and {plot_diagnostics}",
}


class TreeFit(Model["Partition", Frame]):
    """A regression tree. It has no standard errors, intervals or p-values."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name in _ABSENT:
                offers = {one: method_name(one) for one in ("pruning", "tidy", "importance", "plot_diagnostics")}
                raise Inapplicable(f"{name} does not apply to a regression tree: {_ABSENT[name].format_map(offers)}.")
            return object.__getattribute__(self, name)

    def _document(self) -> Document:
        from fitline.render import trees

        return trees.printed(self._fit)

    def summary(self) -> Result[Frame]:
        """The rules, each predictor's importance, and how well the tree predicts."""
        from fitline.fit.partition.rules import leaf_columns
        from fitline.render import trees

        return Result(trees.summary(self._fit), leaf_columns(self._fit), self._fit.source)

    def tidy(self) -> Frame:
        """A row for each leaf: `leaf rule nobs estimate`. The estimate is the mean of its rows."""
        from fitline.fit.partition.rules import leaf_columns

        return self._table(leaf_columns(self._fit))

    def importance(self) -> Plottable[Frame]:
        """How much the splits on each predictor lower the sum of squares: `term importance share splits`."""
        from fitline.analysis.plots.trees import importance
        from fitline.render import trees

        fit = self._fit
        return Plottable(trees.importance(fit), fit.importance(), partial(importance, fit), fit)

    def pruning(self) -> Plottable[Frame]:
        """A row for each nested tree: `cp leaves error cv_error cv_std_error chosen`, as in rpart's `printcp`.

        Errors are shares of the response's sum of squares. `plot` draws them against the number of leaves.
        """
        from fitline.analysis.plots.trees import pruning
        from fitline.render import trees

        fit = self._fit
        return Plottable(trees.pruning(fit), trees.pruning_columns(fit), partial(pruning, fit), fit)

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
        """The tree, with each leaf's mean and rows. With `x`, the points and the tree's steps along that predictor."""
        from fitline.fit.labelling import labelling
        from fitline.render.tree_drawing import tree_figure

        if prediction:
            self._fit.interval_df()
        if equation:
            self._equation_title()
        if x is not None:
            return super().plot(
                x,
                residuals=residuals,
                log=log,
                xlim=xlim,
                color=color,
                level=level,
                labels=labels,
                size=size,
                colors=colors,
                ax=ax,
            )
        asked = {"residuals": residuals, "log": log in ("x", "y", "xy"), "xlim": xlim is not None, "color": color}
        if given := [name for name, value in asked.items() if value]:
            raise OptionError(
                f"The drawing of a tree has no points. For {option_name(given[0])}, name a predictor with "
                f"{option('x')}."
            )
        return tree_figure(self._fit, ax, labels=labelling(labels, self._fit), size=size, colors=colors)

    def report(self, path: str | os.PathLike[str], *, labels: Labels | None = None) -> None:
        """Write one offline page with the finding in words, the tree, its rules, its pruning and the methods."""
        from fitline.data.writing import replacing
        from fitline.fit.labelling import labelling
        from fitline.render.pages.tree_report import tree_report

        with replacing(path, self._fit.source.inputs) as scratch:
            scratch.write_bytes(tree_report(self._fit, labelling(labels, self._fit)))
