"""What a mean or a slope for each group would add to a model, from sums by group and without another fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fitline.analysis.check.projection import Projection
from fitline.arrays import Indices, Matrix, Vector
from fitline.linalg.block import grouped_sums

SPANNED = 1e-7  # a direction with less than this share of its squares left is already in the model


@dataclass(frozen=True)
class Overlap:
    """Orthonormal directions that belong to groups: the residuals along each, and the model's basis along each."""

    scores: Vector
    basis: Matrix

    @cached_property
    def _axes(self) -> tuple[Vector, Matrix]:
        return np.linalg.eigh(self.basis @ self.basis.T)

    @property
    def shares(self) -> Vector:
        """How much of each of the model's `axes` lies among the groups' directions."""
        return np.clip(self._axes[0], 0, 1)

    @property
    def axes(self) -> Matrix:
        return self._axes[1]

    @cached_property
    def pulls(self) -> Vector:
        return np.asarray(self.axes.T @ (self.basis @ self.scores))

    @cached_property
    def free(self) -> np.ndarray:
        return self.shares < 1 - SPANNED

    @property
    def df(self) -> int:
        return len(self.scores) - int(np.count_nonzero(~self.free))

    @cached_property
    def gain(self) -> float:
        """The fall in the residual squares, were the directions added to the model."""
        return float(self.scores @ self.scores + np.sum(self.pulls[self.free] ** 2 / (1 - self.shares[self.free])))


@dataclass(frozen=True)
class GroupMeans:
    """The F test of adding the groups to the model, on the degrees of freedom that it has not absorbed."""

    overlap: Overlap
    sizes: Vector  # each group's weight, where a row's is 1 on average
    rss: float
    residual_df: int  # of the model without the groups

    @classmethod
    def of(cls, sums: Matrix, rows: int, rss: float, residual_df: int) -> GroupMeans:
        """From each group's sums of `summands`."""
        sums = sums.compress(sums[0] > 0, axis=1)
        along = sums[1:] / np.sqrt(sums[0])
        return cls(Overlap(along[0], along[1:]), sums[0] * rows / sums[0].sum(), rss, residual_df)

    @property
    def within_df(self) -> int:
        return self.residual_df - self.overlap.df

    @property
    def testable(self) -> bool:
        return self.overlap.df > 0 and self.within_df > 0 and self.rss > 0

    @property
    def within_variance(self) -> float:
        return max(self.rss - self.overlap.gain, 1e-12 * self.rss) / self.within_df

    @property
    def statistic(self) -> float:
        return self.overlap.gain / self.overlap.df / self.within_variance if self.testable else np.nan

    @property
    def p_value(self) -> float:
        return float(special.fdtrc(self.overlap.df, self.within_df, self.statistic))

    @cached_property
    def size(self) -> float:
        """The typical number of rows in a group, as it enters the expected mean square (Henderson 1953)."""
        left = self.sizes @ (1 - np.sum(self.overlap.basis**2, axis=0))
        return max(float(left) / max(self.overlap.df, 1), 1.0)

    @property
    def correlation(self) -> float:
        return (self.statistic - 1) / (self.statistic - 1 + self.size)

    @property
    def design_effect(self) -> float:
        return 1 + (self.size - 1) * self.correlation


def summands(scale: Vector, residuals: Vector, basis: Matrix) -> Matrix:
    """`scale` is the constant on the scale of the residuals."""
    return np.vstack([scale, residuals, basis]) * scale


def group_means(left: Projection, codes: Indices, scale: Vector) -> GroupMeans:
    sums = grouped_sums(summands(scale * left.counted, left.residuals, left.basis), codes, int(codes.max()) + 1)
    return GroupMeans.of(sums, int(left.counted.sum()), left.rss, left.df)


def group_slopes(
    left: Projection, means: GroupMeans, codes: Indices, *, scale: Vector, values: Vector
) -> tuple[float, float]:
    """The F statistic and p-value of a slope for each group beside its mean; missing if the groups cannot show it."""
    scale, count = scale * left.counted, int(codes.max()) + 1

    def unit(column: Vector, floor: Vector | float) -> Vector:
        squares = np.bincount(codes, column**2, count)
        return np.asarray(column * np.where(squares > floor, 1 / np.sqrt(squares), 0)[codes])

    def along(direction: Vector, column: Vector) -> Vector:
        return np.asarray(direction * np.bincount(codes, direction * column, count)[codes])

    level, centred = unit(scale, 0), (values - values.mean()) * scale
    tilt = unit(centred - along(level, centred), 1e-9 * np.bincount(codes, centred**2, count))
    sums = grouped_sums(summands(tilt, left.residuals, left.basis), codes, count)
    sums = sums.compress(sums[0] > 0, axis=1)
    both = Overlap(np.append(means.overlap.scores, sums[1]), np.hstack([means.overlap.basis, sums[2:]]))
    df, rest = both.df - means.overlap.df, left.df - both.df
    if df < 1 or rest < 2:
        return np.nan, np.nan
    variance = max(left.rss - both.gain, 1e-12 * left.rss) / rest
    # Slopes rest on the rows at the ends, so a funnel would feign them if the average variance were used.
    free, own = 1 - level**2 - tilt**2, left.residuals - along(level, left.residuals) - along(tilt, left.residuals)
    at_ends = np.nan_to_num(np.divide(tilt**2 @ own**2, tilt**2 @ free)) if tilt**2 @ free > SPANNED else 0.0
    statistic = (both.gain - means.overlap.gain) / df / max(variance, at_ends)
    return statistic, float(special.fdtrc(df, rest, statistic))
