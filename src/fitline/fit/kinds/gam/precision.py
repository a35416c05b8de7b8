"""The precision of all spherical effects together: the dense ones, and then those of any groups.

The groups are eliminated level by level, as in a mixed model, which leaves a small dense matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from fitline.arrays import Matrix, Vector
from fitline.fit.mixed.covariances import determinant_slopes, scaled
from fitline.fit.mixed.laplace import Pairs
from fitline.linalg.group_blocks import Blocks, Pattern


@dataclass(frozen=True, eq=False)
class GroupProducts:
    pattern: Pattern
    blocks: Blocks
    across: Matrix  # of each dense column with the random ones

    @cached_property
    def _between(self) -> Any:
        return self.pattern.between_factors(self.blocks) if self.pattern.meetings else None

    def times(self, effects: Matrix) -> Matrix:
        return self.pattern.times(self.blocks, self._between, effects)


@dataclass(frozen=True, eq=False)
class Products:
    """The weighted products of all columns with each other."""

    dense: Matrix
    groups: GroupProducts | None = None

    @property
    def pattern(self) -> Pattern | None:
        return self.groups.pattern if self.groups else None

    def times(self, effects: Vector) -> Vector:
        if self.groups is None:
            return np.asarray(self.dense @ effects)
        dense, random = np.split(effects, [len(self.dense)])
        across = self.groups.across
        return np.append(self.dense @ dense + across @ random, dense @ across + self.groups.times(random[None]))


def transformed(pattern: Pattern | None, roots: Sequence[Matrix], effects: Matrix) -> Matrix:
    if pattern is None:
        return effects * roots[0]
    dense, random = np.split(effects, [len(roots[0])], axis=-1)
    return np.concatenate([dense * roots[0], pattern.transformed(roots[1:], random)], axis=-1)


class Precision:
    def __init__(self, products: Products, roots: Sequence[Matrix], prior: Vector) -> None:
        self.products, self.roots, self.size = products, roots, len(products.dense)
        self.reduced, self.log_determinant = products.dense, 0.0  # what the groups leave of the dense products
        if groups := products.groups:
            self.grouped = groups.pattern.factored(scaled(groups.blocks, roots[1:]))
            across = groups.pattern.transformed([root.T for root in roots[1:]], groups.across)
            self.spherical_fits = self.grouped.solve(across)  # of each dense column
            self.reduced = products.dense - across @ self.spherical_fits.T
            self.log_determinant = self.grouped.log_determinant
        matrix = self.reduced * roots[0] * roots[0][:, None]
        matrix.flat[:: self.size + 1] += prior[: self.size]
        triangle, failed = lapack.dpotrf(matrix)
        self.log_determinant += np.nan if failed else 2 * float(np.log(triangle.diagonal()).sum())
        self.spherical_root: Matrix = lapack.dtrtri(triangle)[0]  # of the dense effects' covariance

    def solve(self, vectors: Matrix) -> Matrix:
        root = self.spherical_root
        if self.products.groups is None:
            return np.asarray(vectors @ root @ root.T)
        dense, random = np.split(vectors, [self.size], axis=1)
        dense = (dense - random @ self.spherical_fits.T * self.roots[0]) @ root @ root.T
        return np.hstack([dense, self.grouped.solve(random) - dense * self.roots[0] @ self.spherical_fits])

    def inverse_blocks(self) -> Precision:
        return self

    @cached_property
    def root(self) -> Matrix:
        """Of the covariance of the dense columns' coefficients."""
        return self.roots[0][:, None] * self.spherical_root

    @cached_property
    def group_inverse(self) -> Blocks:
        """The covariance of the groups' spherical effects, given the dense ones."""
        return self.grouped.inverse_blocks()

    @cached_property
    def fits(self) -> Matrix:
        """The random effects that fit each dense column."""
        return self.grouped.pattern.transformed(self.roots[1:], self.spherical_fits)

    def edf(self, prior: Vector) -> float:
        variances = prior[: self.size] @ np.sum(self.spherical_root**2, axis=1)
        if self.products.groups:
            variances += sum(np.einsum("aag->", self.group_inverse[at, at]) for at in range(len(self.roots) - 1))
            variances += np.sum((self.root.T @ self.spherical_fits) ** 2)
        return float(len(prior) - variances)

    def root_slopes(self, pairs: Pairs) -> list[Matrix]:
        """By each root's entries: those of the log determinant, plus those of `left @ transformed(roots, right)`."""
        size, groups = self.size, self.products.groups
        by_scale = 2 * np.sum(self.spherical_root * (self.reduced @ self.root), axis=1)
        for left, right in pairs:
            by_scale += left[:size] * right[:size]
        if groups is None:
            return [by_scale]
        unfitted = self.root @ (self.root.T @ (groups.across - groups.times(self.fits)))
        lefts = np.vstack([-2 * unfitted, *(left[size:] for left, _ in pairs)])
        rights = np.vstack([self.spherical_fits, *(right[size:] for _, right in pairs)])
        by_root, own = determinant_slopes(groups.blocks, self.roots[1:], self.group_inverse), groups.pattern.of_factor
        return [
            by_scale,
            *(one + np.einsum("mag,mbg->ab", own(lefts, at), own(rights, at)) for at, one in enumerate(by_root)),
        ]
