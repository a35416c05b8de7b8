"""The likelihood of a spread, given the columns of a linear problem, and its maximum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector
from fitline.fit.spread.functions import Spread
from fitline.linalg.block import self_products
from fitline.linalg.newton import minimise

LOST_DIGITS = 1e-2  # a column that shrinks to this share loses too many digits in cross products
WIDEST = 23.0  # the log of the largest ratio of two standard deviations; beyond 1e10, the smaller is rounding
CHEAP_CURVATURE = 50_000  # rows times values, up to which the curvature is measured and not taken as expected


class Whitened(NamedTuple):
    rows: Matrix  # the columns, with independent errors of one variance
    triangle: Matrix


@dataclass(frozen=True)
class SpreadProblem:
    columns: Matrix  # a row for each predictor, and then one of residuals
    keys: Vector
    spread: Spread
    restricted: bool
    carried: Vector | None = None  # each error's correlation with the one before

    def scaled(self, values: Vector) -> Matrix:
        return np.asarray(self.columns * np.exp(-self.spread.log_ratios(self.keys, values)))

    def whitened(self, values: Vector) -> Whitened:
        rows = self.scaled(values)
        if self.carried is not None:
            rows = innovations(rows, self.carried)
        return Whitened(rows, _triangle(rows))

    def deviance(self, values: Vector) -> tuple[float, Vector]:
        """With its gradient. It lacks the determinant of the correlations."""
        logs = self.spread.log_ratios(self.keys, values)
        if not np.ptp(logs) < WIDEST:
            return np.inf, values * np.nan
        rows, r = self.whitened(values)
        if not r.diagonal().all():
            return np.inf, values * np.nan
        inverse = lapack.dtrtri(r)[0]
        inverse[:, -1] *= np.sqrt(kept_rows(r, len(logs), self.restricted))
        counted = inverse.T if self.restricted else inverse.T[-1:]
        parts = counted @ rows
        if self.carried is None:
            shares = np.einsum("ij,ij->j", parts, parts)
        else:
            # A row enters its own innovation and the next one.
            parts /= np.sqrt(1 - self.carried**2)
            parts[:, :-1] -= self.carried[1:] * parts[:, 1:]
            shares = np.einsum("ij,ij->j", parts, counted @ self.columns) * np.exp(-logs)
        value = deviance_of(r, len(logs), self.restricted) + 2 * logs.sum()
        return float(value), 2 * self.spread.summed(self.keys, 1 - shares)

    def best(self, start: Vector) -> Vector:
        spread, count = self.spread, len(self.keys)
        totals = spread.summed(self.keys, np.ones(count))
        expected = 4 * (spread.cross(self.keys, np.ones(count)) - np.outer(totals, totals) / count)
        measure = None if count * len(start) <= CHEAP_CURVATURE else lambda _: expected
        with np.errstate(all="ignore"):
            found = minimise(self.deviance, start, expected, measure=measure)
        if not found.converged or np.ptp(spread.log_ratios(self.keys, found.point)) > WIDEST - 1:
            raise spread.failure(self.keys, spread.log_ratios(self.keys, found.point))
        return found.point

    def first_guess(self) -> Vector:
        """From the logs of the residuals' sizes. Few rows start from an even spread, to find the nearest maximum."""
        spread, sizes = self.spread, np.abs(self.columns[-1])
        if len(sizes) < 100 * (len(spread.values) + len(self.columns)):
            return np.zeros(len(spread.values))
        logs, ones = np.log(sizes + 1e-3 * sizes.mean()), np.ones(len(sizes))
        totals = spread.summed(self.keys, ones)
        squares = spread.cross(self.keys, ones) - np.outer(totals, totals) / len(sizes)
        return np.asarray(np.linalg.solve(squares, spread.summed(self.keys, logs - logs.mean())), float)


def innovations(values: Matrix, carried: Vector) -> Matrix:
    """What is new in each value along the last axis, once the share `carried` from the one before is taken out."""
    found = values.copy()
    found[..., 1:] -= carried[1:] * values[..., :-1]
    found /= np.sqrt(1 - carried**2)
    return found


def kept_rows(triangle: Matrix, rows: int, restricted: bool) -> int:
    """How many observations the likelihood counts."""
    return rows - (len(triangle) - 1) if restricted else rows


def deviance_of(triangle: Matrix, rows: int, restricted: bool) -> float:
    """That of whitened rows, at their best sigma."""
    df = kept_rows(triangle, rows, restricted)
    found = df * (np.log(2 * np.pi * triangle[-1, -1] ** 2 / df) + 1)
    return float(found + 2 * np.log(triangle.diagonal()[:-1]).sum() if restricted else found)


def _triangle(rows: Matrix) -> Matrix:
    products = self_products(rows)
    r, failed = lapack.dpotrf(products)
    if failed or np.any(r.diagonal() < LOST_DIGITS * np.sqrt(products.diagonal())):
        r = np.asarray(np.linalg.qr(rows.T, mode="r"))
        r *= np.copysign(1, r.diagonal())[:, None]
    return np.asarray(r)
