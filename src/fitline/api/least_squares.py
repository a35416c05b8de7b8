"""The methods that need exact least squares."""

import os
from functools import partial
from typing import Literal, cast

from fitline.api.answers import Plottable
from fitline.api.model import Model
from fitline.api.results import Result
from fitline.api.types import Frame
from fitline.data.row_labels import labelling_rows
from fitline.fit.least_squares import LeastSquares
from fitline.render import results
from fitline.render.table import Prose


class WithSumsOfSquares(Model[LeastSquares, Frame]):
    def anova(self, type: Literal[1, 2, 3] = 1, total: bool = False) -> Result[Frame]:
        """The analysis of variance. `total=True` adds a Total row.

        Type 1 tests each term after those before it, type 2 after all that do not contain it, and type 3 after all
        others, with contrasts that sum to zero.
        """
        from fitline.analysis.hypotheses.anova import anova_table

        table = anova_table(self._fit, type, total)
        return Result(results.anova(table), table.columns(), self._fit.source)

    def influence(self) -> Frame:
        """A row for each row of the data: `student_resid dffits covratio`, and `dfbetas_<term>` for each term."""
        from fitline.analysis.diagnostics.measures import influence_measures

        return cast(Frame, self._frames.per_row(influence_measures(self._fit)))

    def assumption_tests(self) -> Frame:
        """A row for each classical test: `test statistic p_value df df_residual note`. `check` interprets a fit."""
        from fitline.analysis.diagnostics.assumptions import assumption_tests

        return self._table(assumption_tests(self._fit))

    def boxcox(self, level: float = 0.95) -> Plottable[Frame]:
        """The most likely power of the response, with its profile interval. A power of zero stands for the log."""
        from fitline.analysis.diagnostics.boxcox import boxcox
        from fitline.analysis.plots import estimates

        with labelling_rows(self._fit.source):
            found = boxcox(self._fit, level)
        title = f"Box-Cox power of {found.response}, with its {100 * level:g}% interval"
        document = [title, "", *results.frame(found.columns(), 4), "", Prose(found.advice())]
        return Plottable(document, found.columns(), partial(estimates.boxcox, found), self._fit)

    def sensitivity(self, term: str | None = None, level: float = 0.95) -> Plottable[Frame]:
        """A term's estimate, or each term's, under other methods, and whether sign and significance hold throughout.

        The methods are robust errors, the bootstrap, leaving out the most influential rows, and Huber's fit.
        """
        from fitline.analysis.covariance.sensitivity import sensitivity
        from fitline.analysis.plots import estimates
        from fitline.render import findings

        found = sensitivity(self._fit, term, level)
        return Plottable(findings.sensitivity(found), found.columns, partial(estimates.sensitivity, found), self._fit)

    def explain(self) -> Result[Frame]:
        """The calculation worked through with these numbers, and what each line of the summary means."""
        from fitline.render.explanation import explanation

        return Result(explanation(self._fit), self._fit.estimates().columns(0.95), self._fit.source)

    def explore(self, path: str | os.PathLike[str] | None = None) -> str:
        """Write an offline page on which to drag this line and its points, and return its path.

        Without a path, the page opens in the browser.
        """
        from fitline.analysis.report.exploring import starting_points
        from fitline.fit.notes import scale_notes
        from fitline.render.pages import page, publish

        data = starting_points(self._fit)
        content = page("explore.html", formula=self.formula, data=data, notes=scale_notes(self._fit))
        return publish(content, path, self._fit.source.inputs)
