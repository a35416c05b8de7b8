"""A covariance in place of a model's own, for the coordinates of its linearisation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.inference.freedom import Freedom
from fitline.inference.wald import FTest, added_squares

LONE_SHARE = 0.01  # of a variance; leaving out less than this changes a standard error by under half a percent


@dataclass(frozen=True, slots=True)
class Errors:
    """The covariance is `root @ root.T`. Each row of `directions` is a combination of the coordinates."""

    root: Matrix
    df: float
    label: str  # completes "Standard errors are"
    options: Mapping[str, Any]  # the arguments of `with_errors`
    lone: Matrix  # orthonormal columns: what one row or cluster decides, so that no residual shows its variance
    freedom: Freedom | None = None  # in place of `df`

    @property
    def by_cluster(self) -> bool:
        return "by" in self.options

    def rests_on_one(self, directions: Matrix) -> Mask:
        lost = np.sum((directions @ self.lone) ** 2, axis=1)
        return np.asarray(lost > LONE_SHARE * np.sum(directions**2, axis=1))

    def roots(self, directions: Matrix) -> Matrix:
        roots: Matrix = directions @ self.root
        if self.lone.size:
            roots[self.rests_on_one(directions)] = np.nan
        return roots

    def df_of(self, directions: Matrix) -> Vector | float:
        if self.freedom is None:
            return self.df
        with np.errstate(all="ignore"):
            return np.where(self.rests_on_one(directions), np.nan, self.freedom.of_each(directions))

    def test(self, directions: Matrix, values: Vector) -> FTest:
        """That all the combinations, whose estimates are `values`, are zero. With `freedom`, Hotelling's test."""
        count, squares = len(values), added_squares(directions @ self.root, values)
        lost = np.linalg.qr(directions.T)[0].T @ self.lone if self.lone.size else self.lone
        if lost.size and np.linalg.norm(lost, 2) ** 2 > LONE_SHARE:
            squares = np.nan
        if self.by_cluster and count > self.df:  # CR2's adjustment hides that the covariance is singular
            squares = np.nan
        if self.freedom is None:
            return FTest(squares / max(count, 1), count, self.df)
        wishart = np.nan if np.isnan(squares) else self.freedom.of_all(directions)
        df = wishart - count + 1
        return FTest(squares * df / (wishart * count), count, df) if df > 0 else FTest(np.nan, count, np.nan)
