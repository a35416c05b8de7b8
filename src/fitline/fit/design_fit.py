"""Models whose predictor is linear in the design's columns."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import listing
from fitline.fit.capabilities import Linearisation, LinearPredictor
from fitline.fit.passes import blocks
from fitline.fit.residuals import Linearised, Residuals
from fitline.fit.saving.state import State, require
from fitline.fit.saving.triangle import restored_triangle, triangle_state
from fitline.inference.estimates import Alternative, Estimates
from fitline.inference.wald import FTest, added_squares
from fitline.linalg.block import Block
from fitline.linalg.solution import Solution

if TYPE_CHECKING:
    from fitline.fit.least_squares import LeastSquares


@dataclass(frozen=True, eq=False, kw_only=True)
class DesignFit(LinearPredictor):
    """The least-squares solution gives every kind its rank and its orthonormal directions."""

    least_squares: Solution

    @abstractmethod
    def covariance_roots(self, directions: Matrix) -> Matrix:
        """A root of the covariance of `directions @ effects`; missing where the fit cannot estimate it."""

    @property
    def solution(self) -> Solution:
        return self.least_squares

    @property
    def rank(self) -> int:
        return self.least_squares.rank

    @property
    def aliased(self) -> Mask:
        return ~self.solution.kept

    @property
    def plain(self) -> LeastSquares:
        """The least-squares fit of the same design."""
        from fitline.fit.least_squares import least_squares_kind

        return least_squares_kind()(**self.shared_fields(), least_squares=self.least_squares)

    def designs(self) -> Sequence[LeastSquares]:
        return [self.plain]

    def examined(self) -> Linearisation:
        return self if isinstance(self, Linearisation) else self.plain

    def design_root(self) -> Matrix:
        return self.coefficient_directions if isinstance(self, Linearisation) else self.solution.directions

    def std_errors(self, directions: Matrix) -> Vector:
        """The standard errors of `directions @ effects`."""
        roots = self.covariance_roots(directions)
        errors: Vector = np.sqrt(np.einsum("ij,ij->i", roots, roots))
        return errors

    def in_coordinates(self, directions: Matrix) -> Matrix:
        """The same combinations in the coordinates of the linearisation, which other errors are stated in."""
        return directions

    def df_of(self, directions: Matrix) -> Vector | float:
        return self.errors.df_of(self.in_coordinates(directions)) if self.errors else self.df

    def wald_test(self, directions: Matrix, values: Vector) -> FTest:
        """That `directions @ effects`, which is estimated as `values`, is all zero."""
        if self.errors:
            return self.errors.test(self.in_coordinates(directions), values)
        squares = added_squares(self.covariance_roots(directions), values)
        return FTest(squares / max(len(values), 1), len(values), self.df)

    def _estimated(self, labels: Sequence[str], estimate: Vector, directions: Matrix) -> Estimates:
        errors = self.std_errors(directions)
        errors[(errors == 0) | np.isnan(estimate)] = np.nan
        return Estimates(labels, estimate, errors, self.df_of(directions), shows_df=self.df_varies)

    def estimates(self) -> Estimates:
        return self._estimated(self.spec.names, self.solution.coefficients, self.solution.directions)

    def covariance(self) -> Matrix:
        roots = self.covariance_roots(self.solution.directions)
        return np.where(np.outer(self.solution.kept, self.solution.kept), roots @ roots.T, np.nan)

    def shifted_block(self, rows: Rows, with_response: bool = True) -> Block:
        """The rows' matrix as the solution's recipes expect it. This uses up the rows' scope."""
        return blocks.block_of(self.spec, rows, with_response).subtract(self.solution.triangle.shift)

    def residuals_of(self, block: Block) -> Vector:
        return block.combine(self.solution.residual_recipe)[0] if self.solution.rss else np.zeros(block.rows)

    def own_predictor(self, rows: Rows) -> Vector:
        block = self.shifted_block(rows, with_response=False)
        return np.asarray(self.spec.offset(rows.scope) - block.combine(self.solution.residual_recipe)[0])

    def residuals(self, rows: Rows) -> Vector:
        return self.residuals_of(self.shifted_block(rows)) if self.family.normal else super().residuals(rows)

    def evaluate(self, rows: Rows) -> tuple[Vector, Vector]:
        solution, block = self.solution, self.shifted_block(rows, with_response=False)
        # With a response of zero, the residual is minus the fitted value.
        estimate = self.spec.offset(rows.scope) - block.combine(solution.residual_recipe)[0]
        std_error = self.std_errors(block.combine(solution.shifted_directions).T)
        if not solution.kept.all():
            unknown = ~solution.determines(block.filled(), self.tally.total_weight)
            estimate[unknown] = std_error[unknown] = np.nan
        return estimate, std_error

    def row_df(self, rows: Rows) -> Vector | float:
        return self.df_of(self.shifted_block(rows, with_response=False).combine(self.solution.shifted_directions).T)

    def predictor_columns(self, rows: Rows) -> Matrix:
        """The shifted design, and below it the offset."""
        offset = self.spec.offset(rows.scope) + np.zeros(rows.tally.used)
        return np.vstack([self.shifted_block(rows, with_response=False).filled(), offset])

    def predictor_at(self, labels: Sequence[str], columns: Matrix) -> Estimates:
        solution, design = self.solution, columns[:-1]
        estimate: Vector = columns[-1] - solution.residual_recipe[:, 0] @ design
        if not solution.kept.all():
            estimate[~solution.determines(design, self.tally.total_weight)] = np.nan
        return self._estimated(labels, estimate, design.T @ solution.shifted_directions)

    def combined(self, labels: Sequence[str], multipliers: Matrix, null: Vector, side: Alternative) -> Estimates:
        estimate = multipliers @ np.nan_to_num(self.solution.coefficients)
        found = self._estimated(labels, estimate, multipliers @ self.solution.directions)
        return replace(found, null=null, alternative=side)

    def joint_test(self, multipliers: Matrix, null: Vector) -> FTest:
        departures = multipliers @ np.nan_to_num(self.solution.coefficients) - null
        return self.wald_test(multipliers @ self.solution.directions, departures)

    def on_least_squares_basis(self, rows: Rows, with_residuals: bool = True) -> Linearised:
        """The rows' residuals beside the directions of least squares. This uses up the rows' scope."""
        observed, solution = self.spec.response(rows.scope).copy(), self.solution
        residual_recipe = solution.residual_recipe if with_residuals else np.zeros_like(solution.residual_recipe)
        combined = self.shifted_block(rows).combine(np.hstack([solution.shifted_directions, residual_recipe]))
        basis, residuals = combined[:-1], combined[-1]
        if rows.weights is not None:
            basis *= np.sqrt(rows.weights)
        return Residuals.normal(observed, residuals, rows.weights).beside(basis)

    def aliased_names(self) -> list[str]:
        return [name for name, kept in zip(self.spec.names, self.solution.kept, strict=True) if not kept]

    def notes(self) -> list[str]:
        return aliased_notes(self.aliased_names())

    def state(self) -> dict[str, Any]:
        return {"triangle": triangle_state(self.least_squares.triangle, self.spec.size)}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        rows = tally.used + cls.ridge_rows(spec)
        triangle = restored_triangle(state.part("triangle"), size=spec.size, width=spec.width, rows=rows)
        solution = Solution.of(triangle, spec.size)
        require(solution.rank <= rows, "the rank")
        return {"least_squares": solution}

    @classmethod
    def ridge_rows(cls, spec: DesignSpec) -> int:
        """How many rows `least_squares` has besides the data's."""
        return 0


@dataclass(frozen=True, eq=False, kw_only=True)
class DerivedFit(DesignFit):
    """A kind that starts from least squares and ends at other coefficients."""

    predictor: Vector  # the coefficients of the shifted columns
    root: Matrix | None  # of the covariance of the effects, if the kind has one

    @classmethod
    def after(cls, start: DesignFit, **own: Any) -> Self:
        return cls(**start.shared_fields(), least_squares=start.least_squares, **own)

    @cached_property
    def solution(self) -> Solution:
        return self.least_squares.at(self.predictor)

    def covariance_roots(self, directions: Matrix) -> Matrix:
        if self.errors:
            return self.errors.roots(self.in_coordinates(directions))
        return directions * np.nan if self.root is None else directions @ self.root

    def residuals_of(self, block: Block) -> Vector:
        residuals: Vector = block.combine(self.solution.residual_recipe)[0]
        return residuals

    def state(self) -> dict[str, Any]:
        return super().state() | {"predictor": self.predictor, "root": self.root}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        root = state.square("root", fields["least_squares"].rank, finite=False) if cls.has_errors else None
        return fields | {"predictor": state.vector("predictor", spec.size), "root": root}


def aliased_notes(aliased: Sequence[str]) -> list[str]:
    if not aliased:
        return []
    one = len(aliased) == 1
    return [
        f"{listing(aliased)} {'is' if one else 'are'} aliased: in these rows {'it is' if one else 'each is'} zero, "
        "or a combination of earlier terms, and so has no estimate."
    ]
