"""From a design and a family to the criterion, in units in which 1 is a middling step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.errors import ModelError
from fitline.fit.kinds.glmer.grouped import GroupedLaplace
from fitline.fit.kinds.glmer.refusals import require_varying_outcomes, without_groups
from fitline.fit.kinds.glmer.scatter import require_visible_scatter, scattering_factors
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.columns import columns_of, outcomes_of
from fitline.fit.mixed.covariances import Covariances
from fitline.fit.mixed.factors import Factor, factors_of
from fitline.fit.mixed.fit import require_several_levels
from fitline.fit.mixed.identified import require_distinct, require_not_fixed
from fitline.fit.mixed.sums import GroupSums, group_sums
from fitline.inference.families import Family, Gamma

EXACT = 1e-9  # a smaller coefficient of variation is rounding


@dataclass(frozen=True, eq=False)
class Problem:
    laplace: GroupedLaplace
    factors: Sequence[Factor]
    sums: GroupSums
    grams: Sequence[Matrix]  # the mean products of each factor's columns
    origin: Vector  # the effects of the fit without groups, from which a point's are measured
    stride: float  # how far the effects move as a point's do by 1
    scattering: Sequence[Factor]  # those that give each row an effect of its own

    @classmethod
    def of(cls, start: LeastSquares, family: Family) -> Problem:
        """The rows of `start` are verified. Refuses the data that have no finite estimates."""
        factors, total_weight = factors_of(start.spec, start.tally), start.tally.total_weight
        sums = group_sums(start, factors)
        require_several_levels(factors, [len(keys) for keys in sums.keys])
        require_not_fixed(factors, start.solution.shifted_directions, sums)
        plain = without_groups(start, family)
        columns = columns_of(start, factors, sums.keys, start.solution.shifted_directions)
        require_distinct(factors, columns.random.pattern)
        require_varying_outcomes(columns, factors, family)
        fixed = np.hstack(columns.blocks)
        base, variation = columns.offset + plain.effects @ fixed, 1.0
        if isinstance(family, Gamma):
            variation = min(float(np.sqrt(max(plain.pearson, 0) / total_weight)), 1)
        if variation < EXACT:
            raise ModelError("The fixed terms fit the response exactly, so no variance is left to share out. Use glm.")
        # Next to an edge the predictor has units of its own, and little room.
        unit = variation * float(np.median(np.abs(base))) / 4 if family.has_edge else variation
        grams, stride = [own.sum(axis=2) / total_weight for own in sums.own], unit * float(np.sqrt(total_weight))
        laplace = GroupedLaplace(
            outcomes=outcomes_of(columns, family, variation),
            random=columns.random,
            covariances=Covariances.of(factors, grams),
            base=base,
            fixed=np.multiply(fixed, stride, out=fixed),
            unit=unit,
        )
        scattering = scattering_factors(columns.random, laplace.covariances, factors)
        require_visible_scatter(scattering, columns, family)
        return cls(laplace, factors, sums, grams=grams, origin=plain.effects, stride=stride, scattering=scattering)

    def effects_at(self, point: Vector) -> Vector:
        return self.origin + self.stride * point[self.laplace.effects]
