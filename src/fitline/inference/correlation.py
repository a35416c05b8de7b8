"""Pearson's, Spearman's and Kendall's correlations, with the tests that R documents for `cor.test`."""

from dataclasses import dataclass
from functools import cache
from math import factorial
from typing import Literal

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from fitline.arrays import Matrix, Vector
from fitline.inference import kendall
from fitline.inference.estimates import Alternative, t_interval, t_p_value
from fitline.inference.ranks import Ranks

type Method = Literal["pearson", "spearman", "kendall"]
METHODS = ("pearson", "spearman", "kendall")

SPEARMAN_EXACT_ROWS = 9
SPEARMAN_SERIES_ROWS = 1290
KENDALL_EXACT_ROWS = 49
LONGEST_STRIDE = 32  # between the rows that give a rough mean; the products' rounding grows by at most this factor
# Best and Roberts (1975), algorithm AS 89: row i, column j multiplies (z²)^i / n^j in the Edgeworth series.
_EDGEWORTH = np.array(
    [
        [0.2274, 0.2531, 0.1745],
        [-0.0758, 0.1033, 0.3932],
        [0.0, -0.0879, -0.0151],
        [0.0, 0.0072, -0.0831],
        [0.0, 0.0, 0.0131],
        [0.0, 0.0, -0.00046],
    ]
)


@dataclass(frozen=True, slots=True)
class CorrelationTest:
    estimate: float
    statistic_name: str
    statistic: float
    p_value: float
    basis: str = ""  # how the p-value was found, where there is a choice
    df: int | None = None
    interval: tuple[float, float] = (np.nan, np.nan)


def correlations(columns: Matrix, method: Method) -> Matrix:
    """The correlations among the rows of `columns`, which it overwrites; missing for a row that does not vary."""
    if method == "kendall":
        ranks = [Ranks.of(values) for values in columns]
        result = np.diag(np.where(np.ptp(columns, axis=1) > 0, 1.0, np.nan))
        for i, j in zip(*np.triu_indices(len(columns), 1), strict=True):
            result[i, j] = result[j, i] = kendall.tau(ranks[i], ranks[j])
        return result
    if method == "spearman":
        columns = np.array([Ranks.of(values).averaged for values in columns])
    first, some = columns[:, :1], columns[:, :: min(1 + columns.shape[1] // 4096, LONGEST_STRIDE)]
    columns -= first + (some - first).mean(axis=1, keepdims=True)  # makes a constant exactly zero
    with np.errstate(all="ignore"):
        products = _products(columns)
        if not 1e-140 < products.diagonal().min() <= products.diagonal().max() < 1e140:
            columns /= np.abs(columns).max(axis=1, keepdims=True)
            products = _products(columns)
        scaled: Matrix = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    return np.clip(scaled, -1, 1)


def _products(columns: Matrix) -> Matrix:
    """About the means, which are near zero. BLAS's product of matrices gains nothing on a mere pair."""
    products = np.vecdot(columns[:, None], columns) if len(columns) == 2 else np.dot(columns, columns.T)
    sums = columns.sum(axis=1)
    return np.asarray(products - np.outer(sums, sums) / columns.shape[1])


def correlation_test(pair: Matrix, method: Method, alternative: Alternative, level: float) -> CorrelationTest:
    """The test of no association between the two rows of `pair`."""
    n = pair.shape[1]
    if method == "kendall":
        return _kendall(pair, alternative)
    tied = method == "spearman" and any((np.diff(np.sort(values)) == 0).any() for values in pair)
    r = float(correlations(pair, method)[0, 1])
    t = r * np.sqrt((n - 2) / ((1 - r) * (1 + r))) if abs(r) < 1 else r * np.inf
    p_value = float(t_p_value(t, n - 2, alternative))
    if method == "pearson":
        fisher = np.arctanh(np.clip(r, np.nextafter(-1, 0), np.nextafter(1, 0)))
        low, high = (
            np.tanh(t_interval(fisher, 1 / np.sqrt(n - 3), np.inf, level, alternative)) if n > 3 else [np.nan] * 2
        )
        return CorrelationTest(r, "t", float(t), p_value, df=n - 2, interval=(float(low), float(high)))
    most = (n**3 - n) // 3
    squares = most * (1 - r) / 2
    if tied or n > SPEARMAN_SERIES_ROWS:
        return CorrelationTest(r, "S", squares, p_value, "a t approximation" + _ties_remark(tied))
    tails = {"less": _spearman_tail(round(squares), n), "greater": _spearman_tail(most - round(squares), n)}
    nearer_tail = tails["less" if r < 0 else "greater"]
    p_value = min(2 * nearer_tail, 1.0) if alternative == "two-sided" else tails[alternative]
    basis = "the exact distribution" if n <= SPEARMAN_EXACT_ROWS else "an Edgeworth series"
    return CorrelationTest(r, "S", round(squares), p_value, basis)


def _ties_remark(tied: bool) -> str:
    return ", since there are ties" if tied else ""


def _spearman_tail(squares: int, n: int) -> float:
    """The chance that the squared differences of two random rankings sum to `squares` or more."""
    most = (n**3 - n) // 3
    if n <= SPEARMAN_EXACT_ROWS or squares <= 0:
        return float(_spearman_counts(n)[squares:].sum() / factorial(n)) if squares > 0 else 1.0
    z = (2 * (squares - 1) / most - 1) * np.sqrt(n - 1)
    correction = z / n * polyval(z * z, polyval(1 / n, _EDGEWORTH.T)) * np.exp(-z * z / 2)
    return float(np.clip(special.ndtr(-z) + correction, 0, 1))


@cache
def _spearman_counts(n: int) -> Vector:
    """How many rankings have each sum of squared differences, built up over the sets of ranks already taken."""
    counts = np.zeros((1 << n, (n**3 - n) // 3 + 1))
    counts[0, 0] = 1
    for taken in range((1 << n) - 1):
        for rank in range(n):
            if not taken >> rank & 1:
                square = (rank - taken.bit_count()) ** 2
                counts[taken | 1 << rank, square:] += counts[taken, : counts.shape[1] - square]
    complete: Vector = counts[-1]
    return complete


def _kendall(pair: Matrix, alternative: Alternative) -> CorrelationTest:
    x, y = map(Ranks.of, pair)
    n, tau, tied = pair.shape[1], kendall.tau(x, y), x.tied or y.tied
    if tied or n > KENDALL_EXACT_ROWS:
        z = tau / kendall.standard_error(x, y)
        p_value = float(t_p_value(z, np.inf, alternative))
        return CorrelationTest(tau, "z", z, p_value, "a normal approximation" + _ties_remark(tied))
    pairs = n * (n - 1) // 2
    concordant = round((tau + 1) * pairs / 2)
    counts = {"less": concordant, "greater": pairs - concordant}
    if alternative == "two-sided":
        p_value = min(2 * kendall.chance_of_at_most(min(counts.values()), n), 1.0)
    else:
        p_value = kendall.chance_of_at_most(counts[alternative], n)
    return CorrelationTest(tau, "T", concordant, p_value, "the exact distribution")
