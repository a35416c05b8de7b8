"""The criterion of a model in which only the groups' effects are integrated out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.fit.mixed.columns import RandomColumns
from fitline.fit.mixed.covariances import Covariances, scaled
from fitline.fit.mixed.laplace import Laplace, Mode


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupedLaplace(Laplace):
    random: RandomColumns
    covariances: Covariances
    unit: float  # a middling change of the predictor

    @property
    def count(self) -> int:
        return self.covariances.count

    def roots(self, point: Vector) -> list[Matrix]:
        return self.covariances.roots(point[: self.count] * self.unit)

    def by_parameters(self, point: Vector, by_root: Sequence[Matrix]) -> Vector:
        return self.covariances.gradient(by_root) * self.unit

    def foreseen(self, near: Mode, point: Vector) -> Vector:
        """To first order."""
        random, step = self.random, point - near.point
        moved, scores = step[self.effects] @ self.fixed, np.zeros(len(near.spherical))
        if step[: self.count].any():
            turned = self.roots(step)
            moved += random.times(random.transformed(turned, near.spherical))
            scores = random.transformed([root.T for root in turned], near.scores)
        moved *= near.derivatives.curvature
        for change, distance in zip(near.changes, step[self.own], strict=True):
            moved -= distance * change.score
        scores = scores - random.transformed([root.T for root in near.roots], random.sums(moved))
        return np.asarray(near.spherical + near.factored.solve(scores[None])[0])


def sharpness(mode: Mode) -> float:
    """How many times better than their covariance the rows pin down the best known effect, in variance."""
    own = {(at, at): mode.products[at, at] for at in range(len(mode.roots))}
    return max(float(block.max()) for block in scaled(own, mode.roots).values())
