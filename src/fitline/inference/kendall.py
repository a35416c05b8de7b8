"""Kendall's tau from counts of pairs (Knight 1966), and its distribution where there is no association."""

from math import sqrt

import numpy as np

from fitline.arrays import Indices
from fitline.inference.ranks import Ranks, run_lengths

LONGEST_RUN = 32  # within which comparing every pair is quicker than sorting


def tau(x: Ranks, y: Ranks) -> float:
    """Tau-b, which allows for ties; missing if a side does not vary."""
    of_x, of_y = _pairs_across(x.counts), _pairs_across(y.counts)
    if not of_x or not of_y:
        return np.nan
    bits = len(y.counts).bit_length()
    cells = np.sort(x.places << bits | y.places)
    distinct = _pairs_across(run_lengths(cells))
    discordant = _inversions(cells & ((1 << bits) - 1))
    concordant = of_x + of_y - distinct - discordant
    return min(max((concordant - discordant) / sqrt(of_x * of_y), -1.0), 1.0)


def standard_error(x: Ranks, y: Ranks) -> float:
    """That of tau, allowing for ties (Kendall 1970)."""
    n = len(x.places)
    untied = _pairs_across(x.counts) * _pairs_across(y.counts)
    return sqrt(_varied_triples(x) * _varied_triples(y) / (9 * _triples(n) * untied) + 2 / (n * (n - 1)))


def chance_of_at_most(concordant: int, n: int) -> float:
    """Without ties. The k-th row is concordant with any number from 0 to k - 1 of those before it, all as likely."""
    chances = np.ones(1)
    for k in range(2, n + 1):
        chances = np.convolve(chances, np.full(k, 1 / k))
    return min(float(chances[: concordant + 1].sum()), 1.0)


def _triples(count: int) -> int:
    return count * (count - 1) * (count - 2)


def _varied_triples(ranks: Ranks) -> int:
    """The ordered triples that are not all alike, in Python's integers, which cannot overflow."""
    return _triples(len(ranks.places)) - sum(map(_triples, ranks.counts[ranks.counts > 2].tolist()))


def _pairs_across(counts: Indices) -> int:
    """The pairs whose members lie in different groups of these sizes."""
    return (int(counts.sum()) ** 2 - int(counts @ counts)) // 2


def _inversions(places: Indices) -> int:
    """The pairs in which the earlier value is the greater, counted within short runs and then as the runs merge."""
    n = len(places)
    merges = ((n - 1) // LONGEST_RUN).bit_length()
    run = -(-n >> merges)
    keys = np.full(run << merges, n, np.promote_types(np.uint32, np.min_scalar_type(2 * n + 1)))
    keys[:n] = places
    by_position = np.ascontiguousarray(keys.reshape(-1, run).T)
    count = sum(int(np.count_nonzero(by_position[:at] > by_position[at])) for at in range(1, run))
    keys <<= 1  # the last bit marks the later of two runs, which also keeps equal values in their order
    for length in (run << merge for merge in range(merges)):
        pairs = keys.reshape(-1, 2 * length)
        pairs[:, length:] |= 1
        pairs.sort(axis=1)
        marks = pairs & 1
        pairs ^= marks
        # The later run's values move forward by one place for each greater value of the earlier run.
        before = len(pairs) * length * (3 * length - 1) // 2
        count += before - int(marks.sum(axis=0, dtype=keys.dtype) @ np.arange(2 * length))
    return count
