"""The sums by group of a stream, taken in the same pass as least squares.

Each chunk has its own levels, shift and centres. All of these change the columns linearly, so sums can be restated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from fitline.arrays import Matrix, Vector
from fitline.data.columns import Chunk
from fitline.data.sources.agreement import restarting
from fitline.data.sources.source import Source
from fitline.design.coding import to_more_levels
from fitline.design.formula.nodes import Node
from fitline.design.formula.terms import Formula
from fitline.design.learn import plan
from fitline.design.spec import DesignSpec
from fitline.fit.least_squares import LeastSquares, fit_stream
from fitline.fit.mixed.factors import Factor, factors_of
from fitline.fit.mixed.sums import GroupSums, sums_of_chunk
from fitline.fit.passes.blocks import Fitted
from fitline.fit.passes.keyed_sums import Pool


@dataclass(frozen=True, slots=True)
class _Sums:
    spec: DesignSpec
    factors: Sequence[Factor]
    shift: Vector
    pool: Pool[GroupSums]
    has_rows: bool

    @classmethod
    def of(cls, spec: DesignSpec, fitted: Fitted, chunk: Chunk) -> _Sums:
        with np.errstate(invalid="ignore"):  # a chunk without usable rows has no middle
            factors = [replace(one, centre=np.nan_to_num(one.centre)) for one in factors_of(spec, fitted.tally)]
        shift = fitted.triangle.shift
        return cls(spec, factors, shift, sums_of_chunk(spec, factors, shift, chunk), has_rows=fitted.tally.used > 0)

    def merge(self, other: _Sums) -> _Sums:
        if not (self.has_rows and other.has_rows):
            return self if self.has_rows else other
        return replace(self, pool=self.pool.merge(Pool(other.restated(self.spec, self.factors, self.shift))))

    def recoded(self, spec: DesignSpec, fitted: Fitted) -> _Sums:
        if not self.has_rows:
            return self
        factors, shift = factors_of(spec, fitted.tally), fitted.triangle.shift
        return _Sums(spec, factors, shift, Pool(self.restated(spec, factors, shift)), has_rows=True)

    def restated(self, spec: DesignSpec, factors: Sequence[Factor], shift: Vector) -> GroupSums:
        fixed = block_diag(_recoding(self.spec, spec), np.eye(spec.width - spec.size))
        fixed[:, 0] += fixed @ self.shift - shift  # only a model whose first column is the constant has a shift
        random = [
            new.uncentring.T @ block_diag(*map(_recoding, old.terms, new.terms, strict=True)) @ old.centring.T
            for old, new in zip(self.factors, factors, strict=True)
        ]
        return self.pool.total().combined(fixed, random)


def _recoding(old: DesignSpec, new: DesignSpec) -> Matrix:
    """A row for each new column."""
    if old.levels == new.levels:
        return np.eye(old.size)
    columns = to_more_levels(old.terms, old.levels, new.levels)
    assert columns is not None
    return columns.T


@restarting
def fit_with_sums(
    formula: Formula, weights: Node | None, source: Source
) -> tuple[LeastSquares, list[Factor], GroupSums]:
    start, sums = fit_stream(plan(formula, weights, source), source, _Sums.of)
    factors = factors_of(start.spec, start.tally)
    return start, factors, sums.restated(start.spec, factors, start.solution.triangle.shift).occupied()
