"""Independence: whether residuals resemble their neighbours in time, or the others in their group."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from fitline.analysis.check.finding import LEVEL, Finding, caveat
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Indices, Matrix, Vector
from fitline.data.numerals import rough
from fitline.design.reader import Rows
from fitline.fit.capabilities import (
    SerialErrors,
)
from fitline.fit.passes.keys import group_sums, in_order

LARGE_CORRELATION = 0.2  # standard errors can then be a fifth too small
LARGE_DESIGN_EFFECT = 1.3
STREAMED_ROWS = 500_000  # of streamed rows, only about so many of the earliest are sorted
SERIAL_TEST = "z test of the lag-1 correlation"
UNKNOWN = Finding(
    "independence",
    "not_checked",
    "This rests on how the data were collected. If rows follow each other in time, or share a plot, animal or batch, "
    "name that column with order= or groups=.",
)


def lag_correlation(series: Vector, codes: Indices) -> tuple[float, int]:
    """Between neighbours of the same group, with the number of such pairs."""
    together = codes[1:] == codes[:-1]
    pairs, series = int(together.sum()), series - series.mean()
    products = (series[1:] * together) @ series[:-1]
    return float(products / (series @ series or np.nan) * (len(series) - 1) / max(pairs, 1)), pairs


@dataclass(frozen=True)
class Dependence:
    """Measures how alike the values of related rows are. Where the cases are a sample, it takes the fit's residuals."""

    cases: LinearisedCases
    order: str | None
    groups: str | None

    def _values(self, values: Vector) -> Callable[[Rows], Vector]:
        fit = self.cases.fit
        if not self.cases.sampled:
            return lambda rows: values[np.searchsorted(self.cases.positions, rows.scope.indices)]
        if not isinstance(fit, SerialErrors):
            return lambda rows: fit.linearised(rows).pearson
        (positions, residuals), times, series = in_order(
            fit, fit.time, lambda rows: np.array([rows.scope.indices, fit.linearised(rows).pearson]), fit.series
        )
        by_position = np.empty(int(positions.max()) + 1)
        by_position[positions.astype(np.intp)] = fit.innovations(residuals, times, series)
        return lambda rows: by_position[rows.scope.indices]

    def serial(self, values: Vector) -> tuple[float, int]:
        """The correlation between neighbours, and the number of such pairs."""
        fit, of_rows, last = self.cases.fit, self._values(values), np.inf
        if fit.source.streamed and fit.tally.used > STREAMED_ROWS:
            times = in_order(fit.thinned(20_000), self.order, lambda rows: of_rows(rows)[None])[1]
            last = float(np.quantile(times, STREAMED_ROWS / fit.tally.used))
        [series], times, codes = in_order(
            fit, self.order, lambda rows: of_rows(rows)[None], self.groups, (-np.inf, last)
        )
        return lag_correlation(series, codes)

    def grouped(self, values: Vector) -> tuple[float, float, float, float]:
        """The F statistic among groups, its p-value, the correlation within groups, and their typical size."""
        of_rows = self._values(values)

        def powers(rows: Rows) -> Matrix:
            own = of_rows(rows)
            return np.array([own, own**2])

        counts, sums, squares = group_sums(self.cases.fit, self.groups or "", powers)
        groups, rows = len(counts), counts.sum()
        if not 1 < groups < rows:
            return np.nan, np.nan, np.nan, 1.0
        explained, size = np.sum(sums**2 / counts), (rows - counts @ counts / rows) / (groups - 1)
        within = max(squares.sum() - explained, 1e-12 * explained) / (rows - groups)
        statistic = (explained - sums.sum() ** 2 / rows) / (groups - 1) / (within or np.nan)
        return (
            statistic,
            special.fdtrc(groups - 1, rows - groups, statistic),
            (statistic - 1) / (statistic - 1 + size),
            size,
        )

    def inflation(self, residuals: Vector, pattern: Vector) -> float:
        """How much dependence among the residuals inflates the evidence for a pattern in them."""
        factors = [1.0]
        if self.order and not self.cases.sampled:
            both = np.clip(self.serial(residuals)[0] * self.serial(pattern)[0], 0, 0.95)
            factors.append((1 + both) / (1 - both))
        if self.groups and not self.cases.sampled:
            (*_, within, size), alike = self.grouped(residuals), self.grouped(pattern)[2]
            factors.append(1 + (size - 1) * max(within, 0) * max(alike, 0))
        return float(np.nanmax(factors))

    def finding(self, residuals: Vector, rank: int) -> Finding:
        found = [self._among_groups(residuals)] if self.groups else []
        found += [self._in_order(residuals, rank)] if self.order else []
        if not found:
            return UNKNOWN
        chosen = min(found, key=lambda one: ("concern", "ok", "not_checked").index(one.verdict))
        return chosen.saying(chosen.verdict, " ".join(one.message for one in found if one.verdict == chosen.verdict))

    def _among_groups(self, residuals: Vector) -> Finding:
        name, (statistic, p_value, within, size) = str(self.groups).strip("()"), self.grouped(residuals)
        if np.isnan(p_value):
            return UNKNOWN.saying(
                "not_checked", f"The test needs two groups or more by {name}, and some with several rows."
            )
        found = Finding(
            "independence",
            "ok",
            message="",
            test="F test among groups",
            statistic=statistic,
            p_value=p_value,
            size=within,
            term=self.groups,
        )
        effect = 1 + (size - 1) * within
        if p_value >= LEVEL or effect < LARGE_DESIGN_EFFECT:
            seen = f"Rows with the same {name} are not clearly more alike than others."
            return found.saying("ok", seen + caveat(self.cases.fit.tally.used, "a strong likeness"))
        return found.doubting(
            f"Rows with the same {name} have similar residuals (correlation {within:.2f}), so they hold less "
            "information than their number suggests",
            f"The estimates stand, but intervals can be {rough(effect**0.5, 2)} times too narrow.",
        )

    def _in_order(self, residuals: Vector, rank: int) -> Finding:
        name, (correlation, pairs) = str(self.order).strip("()"), self.serial(residuals)
        if pairs < 5 or np.isnan(correlation):
            return UNKNOWN.saying("not_checked", f"Too few rows follow each other in {name} to test them.")
        # Fitting makes neighbours' residuals a little unlike, by between one and all of the coefficients over n.
        bias = (1 if correlation > 0 else rank) / self.cases.fit.tally.used
        statistic = (correlation + bias) * np.sqrt(pairs)
        p_value = float(2 * special.ndtr(-abs(statistic)))
        found = Finding(
            "independence",
            "ok",
            message="",
            test=SERIAL_TEST,
            statistic=statistic,
            p_value=p_value,
            size=correlation,
            term=self.order,
        )
        if p_value >= LEVEL or abs(correlation) < LARGE_CORRELATION:
            seen = f"Residuals that are neighbours in {name} show no correlation that matters ({correlation:.2f})."
            return found.saying("ok", seen + caveat(self.cases.fit.tally.used, "a strong one"))
        return found.doubting(
            f"Residuals that are neighbours in {name} are correlated ({correlation:.2f})",
            f"The estimates stand, but their intervals are likely too {'narrow' if correlation > 0 else 'wide'}, and "
            "p-values are in doubt.",
        )
