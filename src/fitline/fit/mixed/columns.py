"""The fitted rows as arrays. Unlike a linear model's, every iteration needs them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from operator import add
from typing import NamedTuple

import numpy as np
import polars as pl

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.formula.nodes import Chain
from fitline.design.grouping import KeyIndex
from fitline.design.reader import Rows
from fitline.fit.design_fit import DesignFit
from fitline.fit.mixed.covariances import determinant_slopes, scaled
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.laplace import Pairs
from fitline.fit.mixed.outcomes import ClumpedCounts, Counts, Outcomes, Shares, SkewedAmounts
from fitline.fit.mixed.sums import pairs_of
from fitline.inference.families import Family, Gamma, NegativeBinomial
from fitline.linalg.group_blocks import Blocks, Factored, Pair, Pattern


class RandomColumns:
    """The matrix with a column for each random effect. Vectors of effects are in the order of `pattern`."""

    def __init__(self, codes: Sequence[Indices], levels: Sequence[int], columns: Sequence[Matrix]) -> None:
        self.codes, self.columns = codes, columns
        self.is_one = [[bool((column == 1).all()) for column in own] for own in columns]
        # For each pair of factors, each row's block and the number of blocks.
        self.cells = {(at, at): (codes[at], count) for at, count in enumerate(levels)}
        meetings = {}
        for a, b in combinations(range(len(codes)), 2):
            cells, first, second = pairs_of(codes[a], codes[b])
            self.cells[a, b], meetings[a, b] = (cells, len(first)), (first, second)
        self.pattern = Pattern(widths=list(map(len, columns)), levels=levels, meetings=meetings)
        self.prior = np.ones(self.pattern.size)

    def times(self, effects: Vector) -> Vector:
        """What the effects add to each row."""
        parts = (
            self._times_column(at, column, by_level.take(codes))
            for at, codes in enumerate(self.codes)
            for column, by_level in enumerate(self.pattern.of_factor(effects, at))
        )
        total = next(parts)
        for part in parts:
            total += part
        return total

    def sums(self, values: Vector) -> Vector:
        """The product of each column with a value for each row."""
        pattern, found = self.pattern, np.empty(self.pattern.size)
        for at, codes in enumerate(self.codes):
            for column, by_level in enumerate(pattern.of_factor(found, at)):
                by_level[:] = np.bincount(codes, self._times_column(at, column, values), len(by_level))
        return found

    def products(self, weights: Vector) -> dict[Pair, Matrix]:
        """The weighted products of the columns with each other."""
        found = {}
        for (a, b), (codes, count) in self.cells.items():
            found[a, b] = block = np.empty((len(self.columns[a]), len(self.columns[b]), count))
            for i in range(len(block)):
                weighted = self._times_column(a, i, weights)
                for j in range(block.shape[1]):
                    mirrored = a == b and j < i
                    block[i, j] = (
                        block[j, i] if mirrored else np.bincount(codes, self._times_column(b, j, weighted), count)
                    )
        return found

    def variances(self, roots: Sequence[Matrix], inverse: Blocks) -> Vector:
        """Of what the effects add to each row, if `inverse` is the covariance of the independent ones."""
        total = np.zeros(len(self.codes[0]))
        for (a, b), (codes, _) in self.cells.items():
            block = roots[b] @ np.tensordot(roots[a], inverse[a, b], 1)
            for i, j in np.ndindex(block.shape[:2]):
                if a != b or i <= j:
                    both_ways = block[i, j] if (a, i) == (b, j) else 2 * block[i, j]
                    total += self._times_column(a, i, self._times_column(b, j, both_ways.take(codes)))
        return total

    def transformed(self, matrices: Sequence[Matrix], effects: Matrix) -> Matrix:
        """Each level's effects times the matrix of its factor."""
        return self.pattern.transformed(matrices, effects)

    def factored(self, products: Blocks, roots: Sequence[Matrix]) -> Factored:
        return self.pattern.factored(scaled(products, roots))

    def root_slopes(self, products: Blocks, roots: Sequence[Matrix], inverse: Blocks, pairs: Pairs) -> list[Matrix]:
        by_root = determinant_slopes(products, roots, inverse)
        for at, slopes in enumerate(by_root):
            for left, right in pairs:
                slopes += self.pattern.of_factor(left, at) @ self.pattern.of_factor(right, at).T
        return by_root

    def _times_column(self, factor: int, column: int, values: Vector) -> Vector:
        return values if self.is_one[factor][column] else values * self.columns[factor][column]


@dataclass(frozen=True, eq=False)
class Columns:
    observed: Vector
    weights: Vector | None
    trials: Vector | None  # behind each share; the weights, unless the response counts them itself
    offset: Vector
    blocks: Sequence[Matrix]  # of consecutive rows, each with a row for each of the recipes that were asked for
    codes: Sequence[Indices]  # for each factor
    levels: Sequence[int]
    by_factor: Sequence[Matrix]  # each factor's columns

    @cached_property
    def random(self) -> RandomColumns:
        return RandomColumns(self.codes, self.levels, self.by_factor)


class _Part(NamedTuple):
    codes: list[Indices]
    random: list[Matrix]
    observed: Vector
    weights: Vector
    trials: Vector
    offset: Vector
    fixed: Matrix


def columns_of(start: DesignFit, factors: Sequence[Factor], keys: Sequence[pl.DataFrame], recipes: Matrix) -> Columns:
    indexes = list(map(KeyIndex, keys))
    spec, response = start.spec, start.spec.formula.response
    counts_trials = isinstance(response, Chain) and response.text.startswith("cbind")

    def step(rows: Rows) -> list[_Part]:
        weights = np.ones(rows.tally.used) if rows.weights is None else rows.weights
        part = _Part(
            codes=[index.codes(factor.grouping(rows)) for factor, index in zip(factors, indexes, strict=True)],
            random=[factor.columns(rows) for factor in factors],
            observed=spec.response(rows.scope).copy(),
            weights=weights.copy(),
            trials=(rows.scope.vector(response.children()[1]) if counts_trials else weights).copy(),
            offset=spec.offset(rows.scope) + np.zeros(rows.tally.used),
            fixed=start.shifted_block(rows).combine(recipes),
        )
        return [part]

    codes, random, *others, blocks = zip(*start.fold(step, add, recipes.shape[1] + 8), strict=True)
    observed, weights, trials, offset = (np.concatenate(parts, axis=-1) for parts in others)
    weighted = spec.reader.weights is not None
    return Columns(
        observed=observed,
        weights=weights if weighted else None,
        trials=trials if weighted else None,
        offset=offset,
        blocks=[block for block in blocks if block.shape[1]],
        codes=[np.concatenate(parts) for parts in zip(*codes, strict=True)],
        levels=list(map(len, keys)),
        by_factor=[np.concatenate(parts, axis=-1) for parts in zip(*random, strict=True)],
    )


def outcomes_of(columns: Columns, family: Family, variation: float) -> Outcomes:
    if family.of_trials:
        return Shares(family, columns.observed, columns.weights, trials=columns.trials)
    if isinstance(family, Gamma):
        return SkewedAmounts(family, columns.observed, columns.weights, guess=variation)
    if isinstance(family, NegativeBinomial):
        return ClumpedCounts(family, columns.observed, columns.weights)
    return Counts(family, columns.observed, columns.weights)
