"""The residuals of counts with extra zeros, about their overall mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.reader import Rows
from fitline.fit.capabilities import Linearisation
from fitline.fit.kinds.inflated.estimates import TwoPredictors
from fitline.fit.kinds.inflated.problem import Prepared, Problem
from fitline.fit.residuals import Linearised, Residuals, weighted
from fitline.inference.dispersion import Dispersion
from fitline.inference.quantile_residuals import seeded_places
from fitline.inference.zero_inflation import positive_pearson

SEEN = 1e-9  # of the largest; the overall mean does not change along a direction with less information
NO_MEAN = 1e-7  # what is left of a mean that has run to zero


@dataclass(frozen=True, eq=False, kw_only=True)
class OverallResiduals(TwoPredictors, Linearisation):
    has_leverage = False

    @property
    def sigma(self) -> float:
        return 1.0

    def residuals(self, rows: Rows) -> Vector:
        return self.spec.response(rows.scope) - self.family.mean(self.own_predictor(rows))[0]

    def _working(self, rows: Prepared) -> tuple[Vector, Matrix]:
        """Each row's weight on the scale of the predictor, and the weighted gradient."""
        found = self.parts.distribution(rows, self.point)
        mean = np.exp(found.log_overall_mean)
        weights = rows.weights * mean / found.variance_ratio
        if self.boundary:
            weights[mean < NO_MEAN] = 0
        return weights, weighted(self.parts.gradient(rows, found), weights)

    @cached_property
    def _orthonormal(self) -> Matrix:
        def step(rows: Prepared) -> Matrix:
            gradient = self._working(rows)[1]
            return np.asarray(gradient @ gradient.T)

        sizes, axes = np.linalg.eigh(Problem(self.verified(), self.parts).total(step))
        seen = sizes > SEEN * sizes.max()
        return np.asarray(axes[:, seen] / np.sqrt(sizes[seen]))

    @property
    def coefficient_directions(self) -> Matrix:
        return np.asarray(self.parts.directions @ self._orthonormal)

    def linearised(self, rows: Rows) -> Linearised:
        prepared = self.parts.prepared(rows)
        found, (weights, gradient) = self.parts.distribution(prepared, self.point), self._working(prepared)
        mean = self.family.mean(found.log_overall_mean)[0]
        return Residuals(
            predictor=found.log_overall_mean,
            observed=prepared.counts,
            residuals=prepared.counts - mean,
            weights=weights,
            pearson=weighted(prepared.counts / mean - 1, weights),
            deviance=found.normal_scores(prepared.counts, seeded_places(rows.scope.indices)),
        ).beside(self._orthonormal.T @ gradient)


def positive_dispersion(problem: Problem, point: Vector) -> Dispersion:
    """That of the counts above zero, which the extra zeros cannot hide.

    Small counts have long tails, so the degrees of freedom are those of a chi-square with the statistic's variance.
    """
    parts = problem.parts

    def step(rows: Prepared) -> Vector:
        some = rows.counts > 0.5
        squares, variances = positive_pearson(rows.counts[some], parts.distribution(rows, point).mean[some])
        return np.asarray(np.array([squares, variances, np.ones(len(squares))]) @ rows.weights[some])

    pearson, variance, count = problem.total(step).tolist()
    share = 2 * count / max(variance, 2 * count)
    return Dispersion(pearson * share, max(count - parts.counts.rank, 0) * share, single_trials=False)
