"""Standard errors for rows that follow each other in time (HAC)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fitline.analysis.covariance.meat import Meat, lacks_a_direction, lone_rows, stacked
from fitline.arrays import Indices, Matrix
from fitline.errors import OptionError, counted
from fitline.fit.capabilities import Linearisation
from fitline.fit.passes.keys import in_order
from fitline.inference.freedom import Wishart
from fitline.linalg.lagged import Lagged
from fitline.spelling import option, option_name

MOST_LAGS = 2000
MOST_COSINES = 200
MOST_RUNS = 4096  # a longer series is summed in runs, over which the cosines hardly change
MOST_CORRELATION = 0.97  # Andrews and Monahan 1992
NEXT_ROW = np.array([[0.0, 1.0]])


def newey_west(fit: Linearisation, lags: int, order: str | None) -> Meat:
    """Bartlett weights, with no prewhitening and the correction for degrees of freedom that HC1 has."""
    if lags >= min(fit.tally.used, MOST_LAGS):
        raise OptionError(f"{option_name('lags')} must be below {min(fit.tally.used, MOST_LAGS):,} here, not {lags:,}.")
    kernel = 1 - np.arange(lags + 1)[None] / (lags + 1)
    kernel[0, 0] = 0.5  # the transpose adds the other half
    half = _in_time(fit, order, lambda vectors, _: Lagged.of(vectors[:-1] * vectors[-1], kernel), Lagged.merge).sums[0]
    products = (half + half.T) * fit.tally.used / fit.df_residual
    label = (
        f"Newey and West's (HAC), with {counted(lags, 'lag')} in the order of {order or 'the rows'}; they are too "
        "small where a short series is strongly correlated"
    )
    return Meat(products, fit.df, label, lone_rows(fit) if lacks_a_direction(products) else np.zeros((fit.rank, 0)))


class _Series(NamedTuple):
    lagged: Lagged  # of the basis and the residuals
    runs: list[tuple[Indices, Indices, Matrix, Matrix]]  # their numbers and lengths, and their summed and last scores

    def merge(self, later: _Series) -> _Series:
        return _Series(self.lagged.merge(later.lagged), self.runs + later.runs)


def cosine_series(fit: Linearisation, order: str | None) -> Meat:
    """Prewhitened scores, projected on the slowest cosines (Lazarus, Lewis, Stock and Watson 2018).

    The projections are nearly independent, so that their number is the estimate's degrees of freedom.
    """
    rows, run_length = fit.tally.used, -(-fit.tally.read // MOST_RUNS)

    def step(vectors: Matrix, positions: Indices) -> _Series:
        scores, runs = vectors[:-1] * vectors[-1], positions // run_length
        starts = np.flatnonzero(np.diff(runs, prepend=-1))
        lengths = np.diff(starts, append=len(runs))
        sums = np.add.reduceat(scores, starts, axis=1)
        return _Series(Lagged.of(vectors, NEXT_ROW), [(runs[starts], lengths, sums, scores[:, starts + lengths - 1])])

    series = _in_time(fit, order, step, _Series.merge)
    runs, lengths, sums, last = (np.concatenate(parts, axis=-1) for parts in zip(*series.runs, strict=True))
    following, head = series.lagged.sums[0].T, series.lagged.head[:, 0]
    phi = following[-1, -1] / _squared_residuals(fit)
    # Residuals are less correlated than errors, the more so the smoother the predictors are.
    phi += (np.trace(following[:-1, :-1]) * (1 + phi) + 2 * phi) / fit.df_residual
    phi = np.clip(phi, -MOST_CORRELATION, MOST_CORRELATION)
    carried = phi * following[:-1, :-1]
    white = sums - carried @ (sums - np.diff(last, axis=1, prepend=0))
    white[:, 0] -= (1 - np.sqrt(1 - phi**2)) * head[:-1] * head[-1]
    run = np.cumsum(np.diff(runs, prepend=runs[0]) > 0)  # a run may have come in several pieces
    totals = np.bincount(run, lengths)
    middles = (np.cumsum(totals) - totals / 2)[run] / rows
    count = min(max(int(0.4 * rows ** (2 / 3)), 2), MOST_COSINES, fit.df_residual)
    projections = white @ np.cos(np.pi * np.outer(middles, np.arange(1, count + 1)))
    coloured = np.linalg.solve(np.eye(fit.rank) - carried, projections)
    products = coloured @ coloured.T * 2 / count * rows / fit.df_residual
    label = f"robust to serial correlation (HAC) in the order of {order or 'the rows'}, on {count} degrees of freedom"
    return Meat(products, count, label, lone_rows(fit), Wishart(count))


def _squared_residuals(fit: Linearisation) -> float:
    dispersion = fit.dispersion()
    return dispersion.pearson if dispersion else fit.sigma**2 * fit.df_residual


def _in_time[Folded](
    fit: Linearisation,
    order: str | None,
    step: Callable[[Matrix, Indices], Folded],
    merge: Callable[[Folded, Folded], Folded],
) -> Folded:
    """Folds the basis, with the residuals below it, and the rows' places in time."""
    if order is None:
        return fit.fold(lambda rows: step(stacked(fit, rows), rows.scope.indices), merge, 2 * fit.rank)
    if fit.source.streamed:
        raise OptionError(f"Streamed rows cannot be sorted. Put them in order first, and leave out {option('order')}.")
    return step(in_order(fit, order, lambda rows: stacked(fit, rows))[0], np.arange(fit.tally.used))
