"""The regressions of groups whose designs have one shape."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.design.spec import DesignSpec
from fitline.fit.kinds.lm_by.sums import Sums
from fitline.inference.goodness import Squares, measures, squares
from fitline.linalg.batch import Triangles


@dataclass(frozen=True, kw_only=True)
class Batch:
    spec: DesignSpec
    groups: Indices  # ascending, among all groups
    keys: pl.DataFrame
    sums: Sums
    triangles: Triangles
    failed: Mask  # the groups that have no fit

    def places(self, groups: Indices) -> Indices:
        """Where some of all groups stand in this batch."""
        return groups if self.groups[-1] == len(self.groups) - 1 else np.searchsorted(self.groups, groups)

    @cached_property
    def used(self) -> Indices:
        return self.sums.used.astype(np.intp)

    @cached_property
    def aliased(self) -> Mask:
        return np.asarray(self.triangles.lengths[: self.spec.size] == 0)

    @cached_property
    def rank(self) -> Indices:
        return np.asarray(np.count_nonzero(~self.aliased, axis=0))

    @cached_property
    def df(self) -> Indices:
        return self.used - self.rank

    @property
    def total_weight(self) -> Vector:
        constant = 0 if self.spec.formula.intercept else -1
        return np.asarray(self.sums.products.gram[constant, constant])

    @cached_property
    def sigma(self) -> Vector:
        """Missing where there is no scatter to estimate it from."""
        left = self.triangles.lengths[self.spec.size]
        return np.asarray(
            np.where((left > 0) & (self.df > 0) & ~self.failed, left / np.sqrt(np.maximum(self.df, 1)), np.nan)
        )

    @cached_property
    def coefficients(self) -> tuple[Matrix, Matrix]:
        """With their standard errors."""
        estimate, unit = self.triangles.coefficients(self.spec.size)
        return np.where(self.failed, np.nan, estimate), unit * self.sigma

    @cached_property
    def squares(self) -> Squares:
        size = self.spec.size
        with np.errstate(all="ignore"):
            return squares(self.triangles.r, size, self.spec.formula.intercept, self.triangles.rounding[size])

    def glance(self) -> dict[str, Any]:
        with np.errstate(all="ignore"):
            found = measures(self.squares, self.rank, self.used, self.total_weight, self.sums.log_weight)
        return {
            name: values if name == "nobs" else np.where(self.failed, np.nan, values) for name, values in found.items()
        }
