"""Many small least-squares problems, solved at once. The last axis of every array runs over them."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.linalg.block import Block, grouped_products
from fitline.linalg.elimination import eliminate
from fitline.linalg.estimability import combined, estimable
from fitline.linalg.refinement import projections, refine, unit_recipes
from fitline.linalg.triangle import LARGE_LOSS, Triangle, stored_lengths

REFINED_LOSS = 1e9  # remainders in float64 then keep 11 digits; a group beyond it needs the single solver's passes


@dataclass(frozen=True, slots=True)
class Products:
    """Each group's weighted products of its columns less a shift, which is one of its own rows."""

    gram: Matrix
    shift: Matrix

    @classmethod
    def of(cls, block: Block, codes: Indices, count: int, *, shifted: bool) -> Products:
        columns, shift = block.filled(), np.zeros((block.width, count))
        if shifted and block.rows:
            member = np.zeros(count, np.intp)
            member[codes] = np.arange(block.rows)
            shift[1:] = columns[1:].take(member, axis=1)
        return cls(grouped_products(_shifted(columns, shift, codes, block.weights), codes, count), shift)

    def add(self, places: Indices | slice, other: Products) -> None:
        """Take in the other's groups, which stand at `places` among these."""
        shift = np.where(self.gram[0, 0, places] > 0, self.shift[:, places], other.shift)
        step, sums = other.shift - shift, other.gram[0]
        half = step[:, None] * (sums + step * (sums[0] / 2))
        self.gram[:, :, places] += other.gram + half + half.swapaxes(0, 1)
        self.shift[:, places] = shift


def _shifted(columns: Matrix, shift: Matrix, codes: Indices, weights: Vector | None) -> Matrix:
    """The columns, less each row's own shift and weighted, in place."""
    for column, own in zip(columns[1:], shift[1:], strict=True):
        column -= own.take(codes)
    if weights is not None:
        columns *= np.sqrt(weights)
    return columns


@dataclass(frozen=True, slots=True)
class Triangles:
    """As `Triangle`. Groups that are `unresolved` hold no result until they are refined, or one is `put` there."""

    r: Matrix
    recipes: Matrix
    shift: Matrix
    rounding: Matrix
    unresolved: Mask

    @classmethod
    def of(cls, products: Products, precision: Vector) -> Triangles:
        gram = products.gram
        rounding = precision[:, None] * stored_lengths(gram[0], np.einsum("iig->ig", gram), products.shift)
        found = eliminate(gram, None, rounding)
        return cls(
            r=projections(found.recipes, found.lengths, gram),
            recipes=found.recipes.copy(),
            shift=products.shift.copy(),
            rounding=rounding,
            unresolved=~(found.loss.max(axis=0) <= LARGE_LOSS),
        )

    def remainder_products(self, block: Block, codes: Indices, groups: Indices) -> Matrix:
        """The products of the estimated remainders within some `groups`, among which `codes` place the rows."""
        columns = _shifted(block.filled(), self.shift[:, groups], codes, block.weights)
        basis = self.recipes[:, :, groups]
        for j in range(len(columns) - 1, 0, -1):
            columns[j] += reduce(add, (columns[i] * basis[i, j].take(codes) for i in range(j)))
        return grouped_products(columns, codes, len(groups))

    def refine(self, products: Products, among: Matrix) -> None:
        """Improve the unresolved groups, given their `remainder_products` over all rows."""
        groups = np.flatnonzero(self.unresolved)
        gram = products.gram[:, :, groups]
        refined = refine(
            among,
            basis=self.recipes[:, :, groups],
            squares=np.einsum("iig->ig", gram),
            rounding=self.rounding[:, groups],
        )
        self.recipes[:, :, groups] = refined.recipes
        self.r[:, :, groups] = projections(refined.recipes, refined.step.lengths, gram)
        accurate = (refined.step.loss.max(axis=0) <= LARGE_LOSS) & (refined.cancellation <= REFINED_LOSS)
        self.unresolved[groups] = ~accurate

    def put(self, group: int, triangle: Triangle) -> None:
        self.r[..., group], self.recipes[..., group] = triangle.r, triangle.recipes
        self.shift[:, group], self.rounding[:, group] = triangle.shift, triangle.rounding

    @property
    def lengths(self) -> Matrix:
        lengths: Matrix = np.einsum("iig->ig", self.r)
        return lengths

    def coefficients(self, size: int) -> tuple[Matrix, Matrix]:
        """Those of column `size` on the columns before it, and their standard errors for a sigma of 1."""
        kept, recipe = self.lengths[:size] > 0, self.recipes[:, size]
        coefficients = 0.0 - recipe[:size]
        directions = unit_recipes(self.recipes[:size, :size], self.lengths[:size])
        coefficients[0] += np.sum(self.shift * recipe, axis=0)
        directions[0] -= np.einsum("ig,ijg->jg", self.shift[:size], directions)
        errors = np.sqrt(np.einsum("ijg,ijg->ig", directions, directions))
        return np.where(kept, coefficients, np.nan), np.where(kept, errors, np.nan)

    def evaluate(self, columns: Matrix, codes: Indices, *, size: int, total_weight: Vector) -> tuple[Vector, Vector]:
        """For new rows with a response of zero: the fit, if it is determined, and its error for a sigma of 1."""
        shifted, recipes = columns - self.shift.take(codes, axis=1), self.recipes.take(codes, axis=2)
        remainders, lengths = combined(recipes, shifted), self.lengths[:size].take(codes, axis=1)
        estimate, errors = -remainders[size], np.linalg.norm(unit_recipes(remainders[:size], lengths), axis=0)
        if len(rows := np.flatnonzero((lengths == 0).any(axis=0))):
            groups, recipes, lengths = codes[rows], recipes[:, :size, rows], lengths[:, rows]
            determined = estimable(
                shifted[:, rows],
                aliases=np.where(lengths == 0, recipes, 0.0),
                directions=unit_recipes(recipes, lengths),
                lengths=np.linalg.norm(self.r[:, :, groups], axis=0),
                rounding=self.rounding[:, groups],
                total_weight=total_weight[groups],
            )
            estimate[rows[~determined]] = errors[rows[~determined]] = np.nan
        return estimate, errors
