"""The likelihood of first-order autoregressive errors in one series or many, and its maximum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.columns import ranked
from fitline.errors import ModelError
from fitline.fit.spread.search import deviance_of
from fitline.linalg.block import self_products

REACH = 8.0  # the correlation is sought within ±tanh of this, which is 1 less 2e-7
NUDGE = 1e-4
WIDEST_ERROR = 2.0  # of the correlation's inverse tanh, where the likelihood is flat


def gaps_of(times: Vector, series: Indices) -> Vector:
    """The time since the row before, in rows sorted by series and time; infinite where a series starts."""
    return np.append(np.inf, np.where(series[1:] == series[:-1], np.diff(times), np.inf))


def carried(correlation: float, steps: Vector) -> Vector:
    return np.asarray(correlation ** np.rint(steps) if correlation < 0 else correlation**steps)


@dataclass(frozen=True, slots=True)
class Steps:
    counts: Vector  # each row's gap, in units of `spacing`
    spacing: float
    whole: bool  # a negative correlation has a meaning only over whole numbers of steps

    @staticmethod
    def of(every_gap: Vector) -> Steps:
        gaps = every_gap[np.isfinite(every_gap)]
        steps = gaps / gaps.min()
        if np.all(np.abs(steps - np.rint(steps)) < 1e-6):
            return Steps(np.rint(every_gap / gaps.min()), float(gaps.min()), whole=True)
        usual = float(np.median(gaps))
        if np.all(gaps % 1 == 0) and usual <= 100 * (common := float(np.gcd.reduce(gaps.astype(np.int64)))):
            return Steps(np.rint(every_gap / common), common, whole=True)
        return Steps(every_gap / usual, usual, whole=False)


class Peak(NamedTuple):
    correlation: float
    ends: Vector  # the correlations a standard error below and above


class Series:
    """Rows in order of time, reduced to a few for each distinct gap, so that trying a correlation costs little."""

    def __init__(self, vectors: Matrix, steps: Steps, restricted: bool) -> None:
        width, gaps = len(vectors), steps.counts[1:]
        self.first, self.rows = vectors[:, :1], vectors.shape[1]
        self.whole, self.restricted = steps.whole, restricted
        codes, self.distinct = ranked(gaps)
        self.counts = np.bincount(codes)
        pairs = np.empty((2 * width, len(gaps)))  # differences keep their digits where the correlation is near 1
        np.subtract(vectors[:, 1:], vectors[:, :-1], out=pairs[:width])
        pairs[width:] = vectors[:, :-1]
        frequent = self.counts > max(20 * width, len(gaps) / 200)
        rare = ~frequent[codes]
        parts, part_gaps = [pairs.compress(rare, axis=1)], [gaps[rare]]
        for code in np.flatnonzero(frequent):
            values, axes = np.linalg.eigh(
                self_products(pairs if len(frequent) == 1 else pairs.compress(codes == code, axis=1))
            )
            parts.append(axes * np.sqrt(np.maximum(values, 0)))
            part_gaps.append(np.full(2 * width, self.distinct[code]))
        self.changes, self.earlier = np.split(np.hstack(parts), 2)
        self.gaps = np.concatenate(part_gaps)

    def factor(self, correlation: float) -> tuple[Matrix, float]:
        """The triangle of the whitened rows, and the deviance up to the design's own determinant."""
        shares = carried(correlation, self.gaps)
        whitened = (self.changes + (1 - shares) * self.earlier) / np.sqrt(1 - shares**2)
        r, failed = lapack.dpotrf(self_products(whitened) + self.first @ self.first.T)
        if failed:
            return r, np.inf
        return r, deviance_of(r, self.rows, self.restricted) + self.log_determinant(correlation)

    def log_determinant(self, correlation: float) -> float:
        return float(self.counts @ np.log1p(-(carried(correlation, self.distinct) ** 2)))

    def peak(self) -> Peak:
        from scipy.optimize import minimize_scalar

        def deviance(value: float) -> float:
            return self.factor(np.tanh(value))[1]

        grid = np.linspace(-REACH, REACH, 33)[0 if self.whole else 16 :]
        # Of equally good correlations the positive one is taken, and argmin takes the first.
        best = len(grid) - 1 - int(np.argmin([deviance(value) for value in grid[::-1]]))
        if abs(grid[best]) > REACH - 1:
            raise ModelError(
                "The fit did not converge: the errors wander without returning, so their correlation runs to 1. "
                "Model the changes from one time to the next instead."
            )
        found = minimize_scalar(deviance, bounds=(grid[max(best - 1, 0)], grid[best + 1]), options={"xatol": 1e-6}).x
        # Comparing heights finds a flat maximum to only half the digits; the vertex of a parabola finds the rest.
        before, here, after = (deviance(max(found + step, grid[0])) for step in (-NUDGE, 0, NUDGE))
        bend = before + after - 2 * here
        vertex = NUDGE * (before - after) / (2 * bend or np.nan)
        error = max(bend / 2 / NUDGE**2, WIDEST_ERROR**-2) ** -0.5
        return Peak(
            correlation=float(np.tanh(found + (vertex if abs(vertex) < NUDGE < found - grid[0] else 0))),
            ends=np.tanh(np.clip([found - error, found + error], grid[0], grid[-1])),
        )

    def drifts(self, peak: Peak) -> tuple[Matrix, float]:
        """Half the change between the peak's ends in the log of the covariance, and in that of sigma squared."""
        best, logs, scatters = self.factor(peak.correlation)[0], [], []
        for correlation in peak.ends:
            r, deviance = self.factor(correlation)
            if not np.isfinite(deviance):
                r = best
            root = best[:-1, :-1] @ lapack.dtrtri(r[:-1, :-1])[0] * r[-1, -1] / best[-1, -1]
            axes, lengths, _ = np.linalg.svd(root)
            logs.append(axes * np.log(lengths**2) @ axes.T)
            scatters.append(2 * np.log(r[-1, -1]))
        return np.asarray((logs[1] - logs[0]) / 2), float(scatters[1] - scatters[0]) / 2
