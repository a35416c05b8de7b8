"""Pearson's, Spearman's and Kendall's correlations, with the tests that R documents for `cor.test`."""

from dataclasses import dataclass
from functools import cache
from math import factorial
from typing import Literal

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy import special

from fitline.arrays import Matrix, Vector
from fitline.inference.estimates import Alternative, t_interval, t_p_value

type Method = Literal["pearson", "spearman", "kendall"]
METHODS = ("pearson", "spearman", "kendall")

SPEARMAN_EXACT_ROWS = 9
SPEARMAN_SERIES_ROWS = 1290
KENDALL_EXACT_ROWS = 49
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
        from scipy.stats import kendalltau

        result = np.diag(np.where(np.ptp(columns, axis=1) > 0, 1.0, np.nan))
        for i, j in zip(*np.triu_indices(len(columns), 1), strict=True):
            result[i, j] = result[j, i] = kendalltau(columns[i], columns[j]).statistic
        return result
    if method == "spearman":
        columns = np.array([_ranks(values) for values in columns])
    columns -= columns[:, :1].copy()  # makes a constant exactly zero
    columns -= columns.mean(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        products = np.dot(columns, columns.T)
        if not 1e-140 < products.diagonal().min() <= products.diagonal().max() < 1e140:
            columns /= np.abs(columns).max(axis=1, keepdims=True)
            products = np.dot(columns, columns.T)
        scaled: Matrix = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    return np.clip(scaled, -1, 1)


def _ranks(values: Vector) -> Vector:
    import polars as pl

    return pl.Series(values).rank("average").to_numpy()


def correlation_test(pair: Matrix, method: Method, alternative: Alternative, level: float) -> CorrelationTest:
    """The test of no association between the two rows of `pair`."""
    n = pair.shape[1]
    tied = method != "pearson" and any((np.diff(np.sort(values)) == 0).any() for values in pair)
    if method == "kendall":
        return _kendall(pair, tied, alternative)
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


def _kendall(pair: Matrix, tied: bool, alternative: Alternative) -> CorrelationTest:
    from scipy.stats import kendalltau

    n = pair.shape[1]
    exact = not tied and n <= KENDALL_EXACT_ROWS
    tau, p_value = map(float, kendalltau(*pair, method="exact" if exact else "asymptotic", alternative=alternative))
    if exact:
        return CorrelationTest(tau, "T", round((tau + 1) * n * (n - 1) / 4), p_value, "the exact distribution")
    # Kendall's variance of the score, allowing for ties. The p-value cannot give z back once it underflows.
    sizes = [np.unique(values, return_counts=True)[1].astype(float) if tied else np.zeros(0) for values in pair]
    pairs, triples = [(t * (t - 1)).sum() for t in sizes], [(t * (t - 1) * (t - 2)).sum() for t in sizes]
    all_pairs, all_triples = n * (n - 1), n * (n - 1) * (n - 2)
    untied = (all_pairs - pairs[0]) * (all_pairs - pairs[1])
    variance = (all_triples - triples[0]) * (all_triples - triples[1]) / (9 * all_triples) + untied / (2 * all_pairs)
    z = tau * np.sqrt(untied / variance) / 2
    return CorrelationTest(tau, "z", float(z), p_value, "a normal approximation" + _ties_remark(tied))
