"""The classical tests of a least-squares fit. With weights, each is taken on the weighted residuals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from fitline.analysis.diagnostics.measures import influence_of
from fitline.arrays import Matrix
from fitline.data.output import as_counts
from fitline.design.reader import Rows
from fitline.errors import ModelError
from fitline.fit.least_squares import LeastSquares
from fitline.fit.residuals import weighted
from fitline.inference import serial
from fitline.inference.influence import two_sided_p
from fitline.inference.shapiro import shapiro_wilk
from fitline.linalg.block import self_products
from fitline.linalg.lagged import Lagged

SHAPIRO_ROWS = 5000  # the most that its p-value was worked out for
MOST_SETTINGS = 200_000  # distinct values of the predictors that the test of lack of fit keeps apart
NEW = 1e-11  # a column that adds less than this share of its squares adds only rounding


class Test(NamedTuple):
    test: str
    statistic: float
    p_value: float
    df: int | None = None
    df_residual: int | None = None
    note: str | None = None


@dataclass(frozen=True, slots=True)
class _Sums:
    curves: Matrix  # products of the directions, the powers of the fitted values, and the residuals
    spreads: Matrix  # products of 1, the fitted values, the unweighted directions, and the squared residuals
    lagged: Lagged
    worst: tuple[float, float, int]  # the size of the largest studentized residual, itself, and its position
    settings: pl.DataFrame | None  # for each value of the predictors, the weights and the weighted residuals

    def merge(self, later: _Sums) -> _Sums:
        known = [part for part in (self.settings, later.settings) if part is not None]
        settings = _by_setting(pl.concat(known)) if len(known) == 2 else None
        lagged, worst = self.lagged.merge(later.lagged), max(self.worst, later.worst, key=lambda one: one[0])
        return _Sums(self.curves + later.curves, self.spreads + later.spreads, lagged, worst, settings)


def assumption_tests(fit: LeastSquares) -> dict[str, Any]:
    if not fit.solution.rss:
        raise ModelError(f"{fit.notes()[-1]} There are no residuals to test.")
    fit, rows, df = fit.verified(), fit.tally.used, fit.df_residual
    sums = _sums(fit)
    count, gained = _added(sums.curves, fit.rank, fit.rank + 2)
    tests = [_f_test("reset", gained, count, fit)]
    about_mean = sums.spreads[-1, -1] - sums.spreads[0, -1] ** 2 / rows
    count, gained = _added(np.delete(np.delete(sums.spreads, 1, 0), 1, 1), 1, fit.rank + 1)
    tests.append(_chi_square("breusch_pagan", rows * gained / about_mean if about_mean > NEW * rows else np.nan, count))
    count, gained = _added(sums.spreads, 1, 2)
    tests += [_chi_square("variance_score", gained * (rows / df) ** 2 / 2, count), _shapiro_wilk(fit)]
    _, t, position = sums.worst
    [row] = fit.source.row_numbers(np.array([position]))
    tests.append(
        Test(
            test="outlier",
            statistic=t,
            p_value=float(np.minimum(rows * two_sided_p(np.array(t), df), 1)),
            df=None,
            df_residual=df - 1,
            note=f"row {row}",
        )
    )
    statistic, p_value = serial.durbin_watson(sums.lagged, rows)
    if rows < serial.EXACT_ROWS and df > 1:
        p_value = serial.exact_p_value(fit.per_row(lambda rows: [fit.linearised(rows).basis])[0], statistic)
    tests.append(Test("durbin_watson", statistic, p_value, note="in the order of the rows"))
    if sums.settings is not None and fit.rank < len(sums.settings) < rows:
        between = float((sums.settings["residual"] ** 2 / sums.settings["weight"]).sum())
        tests.append(_f_test("lack_of_fit", between, len(sums.settings) - fit.rank, fit))
    columns = dict(zip(Test._fields, zip(*tests, strict=True), strict=True))
    counts = {name: as_counts(np.array(columns[name], float)) for name in ("df", "df_residual")}
    numbers = {name: np.array(columns[name]) for name in ("statistic", "p_value")}
    return {"test": list(columns["test"]), **numbers, **counts, "note": np.array(columns["note"], object)}


def _sums(fit: LeastSquares) -> _Sums:
    spec, effects, root_weight = fit.spec, fit.solution.effects, np.sqrt(fit.tally.total_weight)
    # Centring keeps the powers apart, and changes nothing where the model spans a constant and its own fitted values.
    centred = spec.formula.intercept and not spec.formula.offsets
    centre = effects[0] / root_weight if centred else 0.0
    scale = (np.linalg.norm(effects[int(centred) :]) + np.sqrt(fit.solution.rss) * 1e-3) / root_weight

    def step(rows: Rows) -> _Sums:
        keys, found = _setting_keys(fit, rows), fit.linearised(rows)
        fitted, residuals, ones = (found.predictor - centre) / scale, found.pearson / fit.sigma, np.ones(len(keys))
        curves = np.vstack(
            [found.basis, weighted(np.array([fitted**2, fitted**2 * fitted]), rows.weights), found.pearson]
        )
        unweighted = found.basis if rows.weights is None else found.basis / np.sqrt(rows.weights)
        spreads = np.vstack([ones, fitted, unweighted, residuals**2])
        t = np.append(influence_of(fit, found).studentized, np.nan)
        sizes = np.nan_to_num(np.abs(t), nan=-1)
        at, weights = int(sizes.argmax()), ones if rows.weights is None else rows.weights
        worst = float(sizes[at]), float(t[at]), int(np.append(rows.scope.indices, 0)[at])
        settings = _by_setting(pl.DataFrame({"key": keys, "weight": weights, "residual": weights * found.residuals}))
        lagged = Lagged.of(np.vstack([found.basis, residuals]), serial.KERNELS)
        return _Sums(self_products(curves), self_products(spreads), lagged, worst, settings)

    return fit.fold(step, _Sums.merge, 4 * fit.rank)


def _setting_keys(fit: LeastSquares, rows: Rows) -> pl.Series:
    spec, scope = fit.spec, rows.scope
    values = [
        spec.level_codes(node, scope) if node.text in spec.levels else scope.finite(node)[0]
        for node in spec.formula.variables
    ]
    return pl.DataFrame({str(at): one for at, one in enumerate(values or [np.zeros(rows.tally.used)])}).hash_rows()


def _by_setting(frame: pl.DataFrame) -> pl.DataFrame | None:
    summed = frame.group_by("key", maintain_order=True).sum()
    return summed if len(summed) <= MOST_SETTINGS else None


def _added(products: Matrix, first: int, last: int) -> tuple[int, float]:
    """What columns `first` up to `last` add to those before, in rank and in explained squares of the final column."""
    left, count, gained = products.copy(), 0, 0.0
    for at in range(last):
        if left[at, at] > NEW * products[at, at]:
            if at >= first:
                count, gained = count + 1, gained + left[at, -1] ** 2 / left[at, at]
            left -= np.outer(left[at], left[at] / left[at, at])
    return count, gained


def _f_test(name: str, gained: float, count: int, fit: LeastSquares) -> Test:
    df, left = fit.df_residual - count, fit.solution.rss - gained
    if not count or df < 1:
        return Test(name, np.nan, np.nan, note="the model leaves nothing to test")
    statistic = gained / count / (left / df) if left > NEW * fit.solution.rss else np.inf
    return Test(name, statistic, float(special.fdtrc(count, df, statistic)), count, df)


def _chi_square(name: str, statistic: float, count: int) -> Test:
    if not count:
        return Test(name, np.nan, np.nan, note="the model leaves nothing to test")
    return Test(name, statistic, float(special.chdtrc(count, statistic)), count)


def _shapiro_wilk(fit: LeastSquares) -> Test:
    whole = fit.tally.used <= SHAPIRO_ROWS
    residuals = (fit if whole else fit.thinned(SHAPIRO_ROWS)).observations.weighted_residuals[:SHAPIRO_ROWS]
    note = None if whole else f"approximate: on a seeded sample of {len(residuals):,} rows"
    return Test("shapiro_wilk", *shapiro_wilk(residuals), note=note)
