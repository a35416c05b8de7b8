"""The results that come with smooths."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fitline.api.model import Model
from fitline.api.results import Result
from fitline.api.types import Frame
from fitline.render.table import Document, notes

if TYPE_CHECKING:
    from fitline.fit.additive.fit import Additive  # noqa: F401


class WithSmooths(Model["Additive", Frame]):
    def smooths(self) -> Result[Frame]:
        """A row for each smooth, with a test that it is zero everywhere: `term edf statistic p_value`.

        The statistic is F where the dispersion is estimated, and otherwise chi-square. The p-value is approximate.
        """
        from fitline.render.additive import smooth_columns, smooths_table

        fit = self._fit
        tests = fit.smooth_tests()
        return Result([*smooths_table(fit, tests), *notes(fit.notes())], smooth_columns(tests), fit.source)

    def anova(self) -> Result[Frame]:
        """A Wald test of each parametric term and then of each smooth: `term df df_residual statistic p_value`.

        Each is tested after all terms that do not contain it. The statistics are F or chi-square, as in `smooths`.
        """
        from fitline.analysis.hypotheses.parametric import parametric_tests
        from fitline.render.additive import term_columns, terms_table

        fit = self._fit
        columns = term_columns(fit, parametric_tests(fit))
        return Result([*terms_table(fit, columns), *notes(fit.notes())], columns, fit.source)

    def _document(self) -> Document:
        from fitline.render.additive import brief

        return brief(self._fit)
