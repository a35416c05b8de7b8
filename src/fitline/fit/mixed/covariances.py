"""The parameters of the random effects' covariances.

Each term has a lower triangle of parameters, free in sign, in columns that are orthonormal over all rows. So 1 is a
middling size whatever the units, and a variance of zero or a perfect correlation is an ordinary point.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from fitline.arrays import Mask, Matrix, Vector
from fitline.errors import ModelError, listing
from fitline.fit.mixed.factors import Factor
from fitline.linalg.group_blocks import Blocks, Pair
from fitline.linalg.newton import Criterion, Minimum, minimise

NEGLIGIBLE = 1e-7  # a parameter that gains less deviance than this is zero
WEAK = 32  # a parameter within four standard errors of zero
WITHIN_REACH = 10  # of deviance; a start that is worse than this has no rival minimum near it
FEW_EFFECTS = 500


@dataclass(frozen=True, slots=True)
class Covariances:
    patterns: Sequence[Matrix]  # for each factor and each of its parameters, how its root changes with that
    owned: Sequence[slice]  # each factor's parameters
    on_diagonal: Mask
    stretches: Vector  # how much longer the columns of independent terms are than they would be if centred

    @classmethod
    def of(cls, factors: Sequence[Factor], grams: Sequence[Matrix]) -> Covariances:
        """`grams` are the mean products of each factor's centred columns."""
        patterns, owned, on_diagonal, stretches = [], [], list[bool](), list[float]()
        for factor, gram in zip(factors, grams, strict=True):
            own, first = [], len(on_diagonal)
            for term, columns in zip(factor.terms, factor.term_slices, strict=True):
                # A term with its own intercept spans the same whether centred or not.
                axes = np.eye(factor.width) if term.formula.intercept else factor.centring
                axes = _orthonormal(factor, columns, axes[:, columns], gram)
                for row, column in zip(*np.tril_indices(term.size), strict=True):
                    own.append(np.outer(axes[:, row], np.arange(factor.width) == columns.start + column))
                    on_diagonal.append(row == column)
            patterns.append(np.array(own))
            owned.append(slice(first, len(on_diagonal)))
            stretches += [_stretch(factor, gram)] * len(own)
        return cls(patterns, owned, np.array(on_diagonal), np.array(stretches))

    @property
    def count(self) -> int:
        return len(self.on_diagonal)

    def roots(self, parameters: Vector) -> list[Matrix]:
        """Of each factor's covariance."""
        return [
            (parameters[own] @ pattern.reshape(len(pattern), -1)).reshape(pattern.shape[1:])
            for own, pattern in zip(self.owned, self.patterns, strict=True)
        ]

    def turned(self, parameters: Vector) -> Covariances:
        """The same covariances, from roots whose columns are at right angles at these parameters.

        Independent terms far from their origin have nearly parallel columns, which would cost most of the digits.
        """
        if self.stretches.max() == 1 or not np.isfinite(parameters).all():
            return self
        turns = [np.linalg.svd(root)[2].T for root in self.roots(parameters)]
        return replace(self, patterns=[pattern @ turn for pattern, turn in zip(self.patterns, turns, strict=True)])

    def gradient(self, by_root: Sequence[Matrix]) -> Matrix:
        """From derivatives by the entries of each root, which make the last two axes, to those by the parameters."""
        each = [
            slopes.reshape(*slopes.shape[:-2], -1) @ pattern.reshape(len(pattern), -1).T
            for slopes, pattern in zip(by_root, self.patterns, strict=True)
        ]
        return np.concatenate(each, axis=-1)

    def lowest(self, criterion: Criterion, found: Minimum, effects: int) -> Minimum:
        """The lowest of the minimum that was found and of others that there is reason to expect.

        A variance that few groups leave near zero may have a second minimum, at zero or far from it. So may a slope
        that is independent of an intercept far outside the data.
        """
        own, sizes = slice(self.count), []
        evidence = np.where(self.on_diagonal, found.point[own] ** 2 * found.hessian.diagonal()[own], np.inf)
        if evidence.min() < WEAK and (effects <= FEW_EFFECTS or not found.converged):
            near_zero = np.where(evidence < WEAK, 0.03, found.point[own])
            if criterion(np.append(near_zero, found.point[self.count :]))[0] < found.value + WITHIN_REACH:
                sizes.append(near_zero)
            if evidence.min() < 2:
                sizes.append(np.where(evidence < WEAK, 4.0, found.point[own]))
        if self.stretches.max() > 3:
            sizes.append(self.on_diagonal * self.stretches)
        for size in sizes:
            start = np.append(size, found.point[self.count :])
            rival = minimise(criterion, start, noise=1e-7 if np.abs(size).max() > 100 else 0.0)
            # A lower point shows that the first minimum is not the best, even where the rival has not converged.
            settles = rival.converged and not found.converged
            if rival.value < found.value + (1e-5 if settles else -1e-5):
                found = rival
        return found

    def on_boundary(self, found: Minimum) -> Vector:
        """The minimum's point, with the parameters that only approach zero set to it. These come first in the point."""
        point, own = found.point.copy(), slice(self.count)
        vanishing = (point[own] ** 2 * np.abs(found.hessian.diagonal()[own]) < NEGLIGIBLE) & (np.abs(point[own]) < 0.01)
        point[own][vanishing] = 0
        return point


def _stretch(factor: Factor, gram: Matrix) -> float:
    if len(factor.terms) == 1:
        return 1.0
    return float(np.max(np.abs(factor.centre) / np.sqrt(gram.diagonal()), initial=1))


def _orthonormal(factor: Factor, columns: slice, axes: Matrix, gram: Matrix) -> Matrix:
    products = axes.T @ gram @ axes
    lengths = np.sqrt(products.diagonal())
    if not lengths.all() or np.linalg.eigvalsh(products / lengths / lengths[:, None])[0] < 1e-13:
        raise ModelError(
            f"Of {listing(factor.names[columns])}, which vary by {factor.name}, one is constant or a combination of "
            "the others. Leave it out of the random term."
        )
    return np.asarray(solve_triangular(np.linalg.cholesky(products), axes.T, lower=True, check_finite=False).T)


def scaled(products: Blocks, roots: Sequence[Matrix]) -> dict[Pair, Matrix]:
    """The products of the columns that multiply independent effects of variance 1."""
    found = {}
    for (first, second), block in products.items():
        both = (roots[first].T[:, None, :, None] * roots[second].T[:, None, :]).reshape(len(block) * len(block[0]), -1)
        found[first, second] = np.dot(both, block.reshape(len(both), -1)).reshape(block.shape)
    return found


def determinant_slopes(products: Blocks, roots: Sequence[Matrix], inverse: Blocks) -> list[Matrix]:
    """How the log determinant of the identity plus the `scaled` products changes with each root's entries."""
    slopes = [np.zeros_like(root) for root in roots]
    for (first, second), block in products.items():
        left, right, count = block.shape
        moments = (block.reshape(-1, count) @ inverse[first, second].reshape(-1, count).T).reshape((left, right) * 2)
        slopes[first] += 2 * np.einsum("abcd,bd->ac", moments, roots[second])
        if first != second:
            slopes[second] += 2 * np.einsum("abcd,ac->bd", moments, roots[first])
    return slopes
