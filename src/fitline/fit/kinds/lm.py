"""Linear models fitted by least squares."""

from contextlib import suppress
from typing import Any, Self

from fitline.data.numerals import degrees, p_values, significant
from fitline.data.sources.source import Source
from fitline.errors import DataError
from fitline.fit.least_squares import LeastSquares, fit_linear
from fitline.fit.passes.row_sample import QUANTILES, Quartiles
from fitline.fit.registry import register
from fitline.fit.saving.state import State
from fitline.fit.summary import scatter_lines


@register
class LinearFit(LeastSquares):
    kind, title = "lm", "least squares"

    @classmethod
    def fit(cls, formula: str, source: Source, weights: Any = None, **_: Any) -> Self:
        found = fit_linear(formula, source, weights)
        return cls(**found.shared_fields(), least_squares=found.least_squares, row_sample=found.row_sample)

    def summary_lines(self) -> list[str]:
        found, overall = self.goodness.columns, self.goodness.overall
        if not overall.df:
            return scatter_lines(self)
        r_squared, adjusted, statistic = (
            significant(found[name]).rjust(5) for name in ("r_squared", "adj_r_squared", "statistic")
        )
        [p_value] = p_values([overall.p_value], 4)
        return [
            *scatter_lines(self),
            f"Multiple R-squared:  {r_squared},\tAdjusted R-squared:  {adjusted}",
            f"F-statistic: {statistic} on {overall.df} and {degrees(overall.df_residual)} DF,  p-value: {p_value}",
        ]

    def r_call(self, arguments: str) -> str:
        return f"lm({arguments})"

    def state(self) -> dict[str, Any]:
        state = super().state()
        with suppress(DataError):  # the rows may be gone
            if "Median" in self.quartiles.values:  # a short list of residuals would be rows
                state["quartiles"] = self.quartiles._asdict()
        return state

    def remembered(self, state: State) -> dict[str, Any]:
        if not state.has("quartiles"):
            return {"quartiles": Quartiles({})}
        saved = state.part("quartiles")
        values = {name: saved.part("values").number(name) for name in QUANTILES}
        return {"quartiles": Quartiles(values, saved.count("sampled"))}
