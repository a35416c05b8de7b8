"""The simulated data, and what a row of the table is made of."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

FORMULA, XS = "y ~ a + b + c", ["a", "b", "c"]


class Peer(NamedTuple):
    """`numbers` takes our answer and the peer's, outside the timing, and gives the two sets that must agree."""

    name: str
    run: Callable
    numbers: Callable
    tolerance: float = 1e-6

    def disagreement(self, our_answer, their_answer):
        """The largest difference, as a share of the largest number."""
        ours, theirs = (np.ravel(np.asarray(one, dtype=float)) for one in self.numbers(our_answer, their_answer))
        if ours.shape != theirs.shape:
            return np.inf
        return np.abs(ours - theirs).max() / np.abs(theirs).max()


class Workload(NamedTuple):
    name: str
    run: Callable
    peer: Peer | None = None


def column(name):
    """Compare one column of our table with the peer's whole answer."""
    return lambda ours, theirs: (ours[name], theirs)


def as_given(ours, theirs):
    return ours, theirs


def simulate(rows):
    """Three predictors, six sites `g`, groups `k` of up to 50 rows, and a response for each kind of model."""
    rng = np.random.default_rng(5)
    a, b, c = rng.uniform(1, 9, (3, rows))
    y = 30 + a - b + c / 2 + rng.normal(size=rows)
    groups = max(rows // 50, 5)
    site, k = rng.permutation(rows) % 6, rng.permutation(rows) % groups
    effects, slopes = rng.normal(size=(2, groups))[:, k]
    rate = np.exp(1 + a / 6 - b / 10)
    columns = {
        "w": rng.uniform(1, 3, rows),
        "g": pl.Series([f"site{at}" for at in range(6)]).gather(site),
        "k": k,
        "t": np.arange(rows),
        "dead": (y + 4 * rng.logistic(size=rows) > 32).astype(float),
        "count": rng.poisson(rate),
        "clumped": rng.poisson(rng.gamma(2, rate / 2)),
        "seen": rng.poisson(rate) * (rng.uniform(size=rows) > 0.3),
        "mass": rng.gamma(4, rate / 4),
        "fanned": 2 + a + a * rng.normal(0, 0.3, rows),
        "skewed": np.exp(a / 3 + rng.normal(0, 0.3, rows)),
        "wavy": 2 * np.sin(a) + (b - 5) ** 2 / 8 + rng.normal(size=rows),
        "uptake": 30 * a / (2 + a) + rng.normal(size=rows),
        "treated": y + site / 2,
        "grouped": y + 2 * effects + slopes * (a - 5) / 3,
        "alive": (a / 3 - b / 3 + effects + rng.logistic(size=rows) > 0).astype(float),
    }
    return pl.DataFrame({"y": y, "a": a, "b": b, "c": c, **columns})
