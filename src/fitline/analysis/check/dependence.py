"""Independence: whether residuals resemble their neighbours in time, or the others in their group."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from fitline.analysis.check.among_groups import GroupMeans
from fitline.analysis.check.curvature import Bend
from fitline.analysis.check.finding import LEVEL, Finding, caveat
from fitline.analysis.check.groupings import NamedGrouping, among_groups
from fitline.analysis.check.projection import Projection
from fitline.analysis.diagnostics.cases import LinearisedCases
from fitline.arrays import Indices, Vector
from fitline.design.reader import Rows
from fitline.fit.capabilities import (
    SerialErrors,
)
from fitline.fit.passes.keys import Groups, group_sums, in_order, key_names
from fitline.spelling import option

LARGE_CORRELATION = 0.2  # standard errors can then be a fifth too small
STREAMED_ROWS = 500_000  # of streamed rows, only about so many of the earliest are sorted
SERIAL_TEST = "z test of the lag-1 correlation"


def _unknown() -> Finding:
    return Finding(
        "independence",
        "not_checked",
        "This rests on how the data were collected. If rows follow each other in time, or share a plot, animal or "
        f"batch, name that column with {option('order')} or {option('groups')}.",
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
    groups: Groups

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

    def innovations(self, left: Projection) -> Vector:
        """What each residual adds to the one before it, where both rows are kept. The cases must be no sample."""
        of_rows = self._values(np.where(left.kept, left.residuals, np.nan))
        [series], _, codes = in_order(self.cases.fit, self.order, lambda rows: of_rows(rows)[None], self.groups)
        added = (series[1:] - self.serial(left.residuals)[0] * series[:-1])[codes[1:] == codes[:-1]]
        return np.asarray(added[np.isfinite(added)])

    def in_a_run(self, rows: Indices) -> bool:
        """Whether these cases, of no sample, tend to follow each other in time."""
        marks = np.zeros(len(self.cases.positions))
        marks[rows] = 1
        return len(rows) > 1 and self.serial(marks)[0] >= LARGE_CORRELATION

    @property
    def _plain(self) -> bool:
        """Whether the residuals are the fit's own, and not whitened."""
        return not isinstance(self.cases.fit, SerialErrors)

    @cached_property
    def groupings(self) -> list[NamedGrouping]:
        """Each column, and each with those before it, since plots are often numbered anew in every block."""
        names = key_names(self.groups)
        each = [(name,) for name in names] + [names[:count] for count in range(2, len(names) + 1)]
        return [NamedGrouping(self.cases, one, self._plain) for one in each]

    def _means(self, grouping: NamedGrouping, left: Projection) -> GroupMeans:
        if not self.cases.sampled:
            return grouping.means(left)
        if self._plain:
            return grouping.fitted_means
        fit, of_rows = self.cases.fit, self._values(left.residuals)
        sums = group_sums(fit, grouping.names, lambda rows: np.array([own := of_rows(rows), own**2]))
        return GroupMeans.of(sums[:2], fit.tally.used, sums[2].sum(), fit.tally.used - len(left.basis))

    def inflation(self, left: Projection, pattern: Vector) -> float:
        """How much dependence among the residuals inflates the evidence for a pattern in them."""
        factors = [1.0]
        if self.cases.sampled:
            return 1.0
        if self.order:
            both = np.clip(self.serial(left.residuals)[0] * self.serial(pattern)[0], 0, 0.95)
            factors.append((1 + both) / (1 - both))
        for grouping in self.groupings:
            among = grouping.means(Projection(left.basis[:0], pattern, left.counted))
            factors.append(1 + (grouping.means(left).statistic - 1) * among.overlap.gain / among.rss)
        return float(np.nanmax(factors))

    def explains(self, left: Projection, wider: Projection, term: Bend) -> bool:
        """Whether a further term may be no more than the named groups, as block:variety is the plot of a split plot."""
        for grouping in self.groupings:
            if grouping.means(wider).overlap.df == 0 < grouping.means(left).overlap.df:
                return True
        pattern = (term.directions @ left.residuals) @ term.directions
        return term.p_value(self.inflation(wider, pattern)) >= LEVEL

    def finding(self, left: Projection) -> Finding:
        tested = [(grouping, self._means(grouping, left)) for grouping in self.groupings]
        found = [among_groups(tested, left)] if tested else []
        found += [self._in_order(left.residuals, len(left.basis))] if self.order else []
        if not found:
            return _unknown()
        chosen = min(found, key=lambda one: ("concern", "ok", "not_checked").index(one.verdict))
        if chosen.concern:  # only the first says what follows for the estimates
            also = [f"{one.seen}." for one in found if one.concern and one is not chosen]
            return replace(chosen, message=" ".join([chosen.message, *also]))
        return chosen.saying(chosen.verdict, " ".join(one.message for one in found if one.verdict == chosen.verdict))

    def _in_order(self, residuals: Vector, rank: int) -> Finding:
        name, (correlation, pairs) = str(self.order).strip("()"), self.serial(residuals)
        if pairs < 5 or np.isnan(correlation):
            return _unknown().saying("not_checked", f"Too few rows follow each other in {name} to test them.")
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
