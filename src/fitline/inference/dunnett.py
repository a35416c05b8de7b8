"""The largest absolute value of a multivariate t with any correlation, as in comparisons with a control.

Where each correlation is a product of two loadings, as for independent groups, quadrature gives it (Dunnett 1955).
Otherwise a fixed set of Sobol points does, with the nearest such case as a control variate. Nothing is random.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from fitline.arrays import Matrix, Vector
from fitline.inference import largest_t

WIDEST = 37.0  # a normal value beyond this has a chance that all but underflows
DEGREE, DEGREE_FOR_MANY, MANY = 96, 192, 20  # with many values, the chance falls from 1 more abruptly
SAME = 1e-7  # correlations that differ by less move no p-value in its first six digits
NEAR = 0.2  # a control variate that is further off adds more error than it takes away
HIGHEST_LOADING = 0.999995  # a higher one would need too fine a quadrature, and is left to the points
WORK, FEWEST_POINTS, MOST_POINTS = 2**24, 2**8, 2**15  # products in all, and points for each statistic


def adjusted(t: Vector, correlation: Matrix, df: Vector, level: float) -> tuple[Vector, Vector]:
    """The two-sided p-value and the critical value of each t, on its own degrees of freedom."""
    distinct = ~np.triu(np.abs(correlation) > 1 - SAME, 1).any(axis=0)
    tail = _normal_tail(correlation[np.ix_(distinct, distinct)])
    p_value, limit = np.full((2, len(t)), np.nan)
    for value in np.unique(df):
        own, p_values = df == value, partial(largest_t.studentized, tail, df=value)
        p_value[own], limit[own] = p_values(t[own]), largest_t.critical(p_values, level, int(distinct.sum()), value)
    return p_value, limit


def _normal_tail(correlation: Matrix) -> Callable[[Matrix], Matrix]:
    """The chance that the largest of such normal values, without its sign, exceeds a limit."""
    loadings = _loadings(correlation)
    nearest = np.outer(loadings, loadings)
    np.fill_diagonal(nearest, 1)
    distance = np.abs(correlation - nearest).max()

    def log_multiple(roots: Vector) -> Vector:
        """Of the chance for one value. It is smooth, and lies between 0 and the log of their number."""
        limits = roots**2
        if distance <= SAME:
            tails = _tail_by_quadrature(loadings, limits)
        else:
            points = _normal_points(len(correlation))
            tails = _tail_on_points(correlation, points, limits)
            if distance < NEAR and np.abs(loadings).max() < HIGHEST_LOADING:
                tails *= _tail_by_quadrature(loadings, limits) / _tail_on_points(nearest, points, limits)
        return np.asarray(np.log(np.clip(tails / (2 * special.ndtr(-limits)), 1, len(correlation))))

    curve = Chebyshev.interpolate(
        log_multiple, DEGREE if len(correlation) < MANY else DEGREE_FOR_MANY, (0, np.sqrt(WIDEST))
    )
    return lambda limits: 2 * special.ndtr(-limits) * np.exp(curve(np.sqrt(np.minimum(limits, WIDEST))))


def _loadings(correlation: Matrix) -> Vector:
    """Numbers whose products are near the correlations. Each square is fitted to r_ij r_ik = square × r_jk."""
    others = correlation - np.eye(len(correlation))
    squares = np.abs(others).max(axis=1)  # which is right for two values, where there is no such triple
    spread = np.sum(others**2) - 2 * np.sum(others**2, axis=1)
    np.divide(np.sum((others @ others) * others, axis=1), spread, out=squares, where=spread > SAME**2)
    sizes = np.sqrt(np.clip(squares, 0, HIGHEST_LOADING**2))
    return np.asarray(np.copysign(sizes, correlation[np.argmax(squares)]))


def _tail_by_quadrature(loadings: Vector, limits: Vector) -> Vector:
    """Given the part that they share, the values are independent."""
    sizes, counts = np.unique(np.abs(loadings).round(12), return_counts=True)
    spreads, reach = np.sqrt(1 - sizes**2), limits + 8
    nodes = int(3 * reach.max() / spreads.min())
    shared = (np.arange(nodes)[:, None] + 0.5) * reach / nodes
    log_inside = np.zeros_like(shared)
    for size, spread, count in zip(sizes, spreads, counts, strict=True):
        outside = special.ndtr((size * shared - limits) / spread) + special.ndtr((-size * shared - limits) / spread)
        with np.errstate(divide="ignore"):
            log_inside += count * np.log1p(-np.minimum(outside, 1))
    heights = -np.expm1(log_inside) * np.exp(-(shared**2) / 2)
    return np.asarray(np.sqrt(2 / np.pi) * reach * heights.mean(axis=0))


def _normal_points(size: int) -> Matrix:
    from scipy.stats import qmc

    power = int(np.log2(np.clip(WORK / size**2, FEWEST_POINTS, MOST_POINTS)))
    return np.asarray(special.ndtri(qmc.Sobol(size, scramble=False).random_base2(power).T + 0.5 / 2**power))


def _tail_on_points(correlation: Matrix, points: Matrix, limits: Vector) -> Vector:
    """The sum, over the values, of the chance that this one is the largest and exceeds the limit.

    Given what the others do not share with it, a value is the largest from some threshold on. So each point gives a
    normal tail and no mere count, and the relative error stays small however far out the limit is.
    """
    variances, axes = np.linalg.eigh(correlation)
    values = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T @ points
    beyond = np.empty_like(values)
    for at, row in enumerate(correlation):
        slopes = np.delete(row, at)[:, None]
        rest = np.delete(values, at, axis=0) - slopes * values[at]
        beyond[at] = special.ndtr(-np.maximum(rest / (1 - slopes), -rest / (1 + slopes)).max(axis=0))
    ordered, single = np.sort(beyond, axis=None), special.ndtr(-limits)
    below, sums = np.searchsorted(ordered, single), np.append(0, ordered.cumsum())
    shares, total = (sums[below] + (ordered.size - below) * single) / sums[-1], 2 * sums[-1] / points.shape[1]
    # The total should be 1. Its error is all that of a chance near 1, and none of that of a small chance.
    return np.asarray(shares * (total + (1 - total) * shares))
