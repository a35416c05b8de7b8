"""Coefficients, rank and the geometry of a least-squares fit, read from its triangle."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.linalg import exact
from fitline.linalg.block import CALL_PRODUCTS, Block, grouped_products, products_of_few_groups, self_products
from fitline.linalg.estimability import estimable
from fitline.linalg.triangle import LARGE_LOSS, Triangle, of_columns


@dataclass(frozen=True)
class Solution:
    """The regression of column `size` of a triangle on the `size` columns before it.

    The effects are the response's coordinates on orthonormal directions, one for each kept column, in order. The
    coefficients are `directions @ effects`.
    """

    triangle: Triangle
    size: int
    kept: Mask
    coefficients: Vector  # missing where aliased
    shifted_directions: Matrix  # recipes for the orthonormal directions, from all of the triangle's shifted columns
    directions: Matrix  # the same, from the model's columns as given
    effects: Vector
    rss: float
    residual_recipe: Matrix  # the one column that combines a shifted block into its residuals

    @classmethod
    def of(cls, triangle: Triangle, size: int) -> Solution:
        lengths = triangle.r.diagonal()[:size]
        kept = lengths > 0
        shifted = np.divide(triangle.recipes[:, :size].compress(kept, axis=1), lengths[kept], order="C")
        directions = shifted[:size].copy()
        directions[0] -= np.dot(triangle.shift, shifted)
        coefficients = np.where(kept, _coefficients(triangle, size), np.nan)
        effects = (triangle.r[:size, size] + triangle.shift[size] * triangle.r[:size, 0])[kept]
        rss = float(triangle.r[size, size]) ** 2
        if not rss:  # in an exact fit, what the response's rounding could have made is zero
            noise = triangle.rounding[size] / 4
            effects[np.abs(effects) < noise] = 0
            coefficients[np.abs(coefficients) < noise * np.linalg.norm(directions, axis=1)] = 0
        recipe = triangle.recipes[:, size : size + 1].copy()
        return cls(triangle, size, kept, coefficients, shifted, directions, effects, rss, recipe)

    def at(self, predictor: Vector) -> Solution:
        """The solution with other coefficients of the shifted columns. `effects` and `rss` stay as they are."""
        shift, recipe = self.triangle.shift.copy(), np.zeros((len(self.triangle.shift), 1))
        shift[self.size], recipe[self.size], recipe[: self.size, 0] = 0, 1, -predictor
        coefficients = predictor.copy()
        coefficients[0] -= shift[: self.size] @ predictor
        kept = self.kept | (predictor != 0)
        return replace(
            self,
            triangle=replace(self.triangle, shift=shift),
            kept=kept,
            coefficients=np.where(kept, coefficients, np.nan),
            residual_recipe=recipe,
        )

    def along(self, free: Matrix) -> Solution:
        """With only these orthonormal combinations of the directions, for a fit that iterates on them."""
        shifted, directions = self.shifted_directions @ free, self.directions @ free
        return replace(self, shifted_directions=shifted, directions=directions, effects=self.effects @ free)

    def predictor_of(self, effects: Vector) -> Vector:
        """The coefficients of the shifted columns that give these effects, on the first of the directions."""
        return np.asarray(self.shifted_directions[: self.size, : len(effects)] @ effects)

    def products(self, block: Block) -> Matrix:
        """The weighted products of a shifted block's directions and, last, of its response column."""
        recipes, block = self._with_response, block.weigh()
        if self._well_conditioned:  # then the small matrix can be transformed in place of the rows
            products: Matrix = recipes.T @ block.gram() @ recipes
            return products
        return self_products(block.combine(recipes))

    def products_by_group(self, block: Block, codes: Indices, count: int) -> Matrix:
        """For each of `count` groups, the weighted products of a shifted block's directions and, last, residuals."""
        recipes, block = np.hstack([self.shifted_directions, self.residual_recipe]), block.weigh()
        if self._well_conditioned and count * CALL_PRODUCTS < block.rows:
            return np.asarray(recipes.T @ products_of_few_groups(block.filled(), codes, count) @ recipes)
        return grouped_products(block.combine(recipes), codes, count).T

    @cached_property
    def _with_response(self) -> Matrix:
        return np.column_stack([self.shifted_directions, np.arange(len(self.residual_recipe)) == self.size])

    @cached_property
    def _well_conditioned(self) -> bool:
        return bool((np.sum(self.triangle.r**2, axis=0) @ self.shifted_directions**2).max(initial=0) < LARGE_LOSS)

    @property
    def rank(self) -> int:
        return len(self.effects)

    @property
    def alias_recipes(self) -> Matrix:
        """For each aliased column, the combination of shifted columns that is zero in every fitted row."""
        return self.triangle.recipes[:, : self.size][:, self.triangle.r.diagonal()[: self.size] == 0]

    def added_directions(self, earlier: list[int], added: list[int]) -> Matrix:
        """Orthonormal rows, on the effects' axes, that span what the `added` columns bring beyond the `earlier`."""
        order, r = earlier + added, self.triangle.r[: self.size][self.kept]
        part = of_columns(r.T[order], np.zeros(len(order)), self.triangle.rounding[order], self.triangle.rows)
        lengths = part.r.diagonal()
        new = (lengths > 0) & (np.arange(len(order)) >= len(earlier))
        rows: Matrix = (r[:, order] @ part.recipes[:, new] / lengths[new]).T
        return rows

    def determines(self, shifted: Matrix, total_weight: float) -> Mask:
        """Whether each new row, given as a column of `shifted`, obeys the aliases that the fitted rows obey."""
        return estimable(
            shifted,
            aliases=self.alias_recipes,
            directions=self.shifted_directions,
            lengths=np.linalg.norm(self.triangle.r, axis=0)[:, None],
            rounding=self.triangle.rounding[:, None],
            total_weight=total_weight,
        )


def _coefficients(triangle: Triangle, size: int) -> Vector:
    recipe, shift = triangle.recipes[:, size].copy(), triangle.shift  # a strided product would round otherwise
    coefficients = 0.0 - recipe[:size]
    if triangle.recipes_low is None:
        coefficients[0] += np.dot(shift, recipe)
    else:  # the intercept may be a small difference of large products
        unshift = np.append(-1.0, shift[1:])
        coefficients[0] = exact.dot(np.tile(unshift, 2), np.append(recipe, triangle.recipes_low[:, size]))
    return coefficients
