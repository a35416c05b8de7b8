"""The linear mixed model that a generalized one resembles near its mode, and the degrees of freedom that it implies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.kinds.glmer.grouped import GroupedLaplace, sharpness
from fitline.fit.kinds.glmer.problem import Problem
from fitline.fit.kinds.glmer.scatter import symmetric_units
from fitline.fit.mixed.covariances import determinant_slopes, scaled
from fitline.fit.mixed.laplace import Mode
from fitline.inference.satterthwaite import Satterthwaite
from fitline.linalg.group_blocks import Blocks

RIDGE = 0.01  # of a level's sampling variance; it makes the roots invertible, and hardly changes the information
NUDGE = 1e-4
SHARPEST = 1e6  # more weight than this leaves the degrees of freedom as they are, and only costs digits
LEAST_INFORMATION = 1e-8  # less than this is the rounding of the differences


@dataclass(frozen=True, eq=False)
class Working:
    """The weighted products of its columns."""

    problem: GroupedLaplace
    products: Blocks
    across: Matrix  # of each fixed column with the random ones
    fixed: Matrix

    @classmethod
    def of(cls, problem: GroupedLaplace, weights: Vector) -> Working:
        across, fixed = np.empty((len(problem.fixed), problem.random.pattern.size)), np.empty((len(problem.fixed),) * 2)
        for at, column in enumerate(problem.fixed):
            weighted = column * weights
            across[at], fixed[at] = problem.random.sums(weighted), problem.fixed @ weighted
        return cls(problem, problem.random.products(weights), across, fixed)

    def information(self, roots: Sequence[Matrix]) -> Matrix:
        """About the fixed effects, if the covariances were known."""
        random = self.problem.random
        across = random.transformed([root.T for root in roots], self.across)
        return np.asarray(self.fixed - across @ random.pattern.factored(scaled(self.products, roots)).solve(across).T)

    def restricted_slopes(self, roots: Sequence[Matrix]) -> tuple[list[Matrix], Matrix]:
        """The derivatives of REML's log determinants by each factor's covariance, and the `information`."""
        random, pattern = self.problem.random, self.problem.random.pattern
        # Columns at right angles give the same covariances, and keep the digits that nearly parallel ones would lose.
        roots = [root @ np.linalg.svd(root)[2].T for root in roots]
        factored = pattern.factored(scaled(self.products, roots))
        across = random.transformed([root.T for root in roots], self.across)
        spherical = factored.solve(across)
        information = self.fixed - across @ spherical.T
        whitened = np.linalg.solve(np.linalg.cholesky(information), spherical)
        slopes = []
        for at, by_root in enumerate(determinant_slopes(self.products, roots, factored.inverse_blocks())):
            own, inverse = pattern.of_factor(whitened, at), np.linalg.inv(roots[at])
            slopes.append(inverse.T @ (by_root.T / 2 - np.einsum("mag,mbg->ab", own, own) @ inverse))
        return slopes, information


def freedom(problem: Problem, mode: Mode, covariance_root: Matrix, df: float) -> Satterthwaite:
    """Satterthwaite's, from the expected information of REML in the working model (Giesbrecht and Burns 1985).

    In a balanced design, what varies between groups gets their number less that of such coefficients. Unlike the
    observed information, this does not take a variance that is estimated as zero to be known.
    """
    working = Working.of(problem.laplace, np.abs(mode.derivatives.curvature) / max(sharpness(mode) / SHARPEST, 1))
    roots = _invertible(working, problem.laplace.roots(mode.point))
    slopes, information = working.restricted_slopes(roots)
    turns = [(at, turn) for at, factor in enumerate(problem.factors) for turn in symmetric_units(factor)]
    whitening = np.linalg.inv(np.linalg.cholesky(covariance_root.T @ information @ covariance_root))
    whitening = whitening @ covariance_root.T
    curvature, drifts = [], []
    for at, turn in turns:
        nudged = list(roots)
        nudged[at] = roots[at] @ np.linalg.cholesky(np.eye(len(turn)) + NUDGE * turn)
        other_slopes, other_information = working.restricted_slopes(nudged)
        falls = [root.T @ (a - b) @ root / NUDGE for root, a, b in zip(roots, slopes, other_slopes, strict=True)]
        curvature.append([np.sum(falls[factor] * unit) for factor, unit in turns])
        drifts.append(whitening @ (other_information - information) @ whitening.T / NUDGE)
    values, vectors = np.linalg.eigh((np.array(curvature) + np.array(curvature).T) / 2)
    errors = vectors * np.sqrt(2 / np.maximum(values, LEAST_INFORMATION))
    return Satterthwaite(np.tensordot(errors.T, np.array(drifts), 1), df)


def _invertible(working: Working, roots: Sequence[Matrix]) -> list[Matrix]:
    covariances, found = working.problem.covariances, []
    for at, axes in enumerate(covariances.roots(covariances.on_diagonal.astype(float))):
        precisions = np.einsum("ab,ac,cb->b", axes, working.products[at, at].mean(axis=2), axes)
        own = np.linalg.solve(axes, roots[at])
        found.append(axes @ np.linalg.qr(np.vstack([own.T, np.diag(np.sqrt(RIDGE / precisions))]))[1].T)
    return found
