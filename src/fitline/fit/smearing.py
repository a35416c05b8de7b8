"""The mean of a response that was fitted on a transformed scale (Duan 1983)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fitline.arrays import Vector
from fitline.fit.model import Model
from fitline.inference.estimates import t_interval

# The samples that fall short of the mean are those that missed the long tail, so they understate its skewness too.
# This factor was chosen by simulating lognormal errors.
UNSEEN_TAIL = 2.0


class SmearedMean(NamedTuple):
    estimate: Vector
    std_error: Vector
    limits: list[Vector]


class _Average(NamedTuple):
    """Of the way back from a predictor plus each residual."""

    mean: Vector
    slope: Vector  # by the predictor
    std_error: Vector  # if the residuals were a sample of the errors, and the predictor were known
    skewness: Vector  # of the average, and not of its terms

    def moved(self, errors: Vector) -> Vector:
        """By some standard errors, which reach further on the side of the long tail (after Johnson 1978)."""
        bend = 2 * self.skewness * errors / 3
        bend = np.where(bend > 0, UNSEEN_TAIL * bend, bend)
        return np.asarray(self.mean + self.std_error * errors * special.exprel(bend))


def smeared_mean(
    fit: Model, predictor: Vector, std_error: Vector, *, weights: Vector, df: Any, level: float
) -> SmearedMean:
    """Its error has two independent parts: that of the predictor, and that of an average over the residuals."""
    law, centre = fit.residual_law, _average(fit, predictor, weights)
    # A shift of the whole fit shifts the residuals back, so its variance is already in that of their average.
    of_shift = law.standard_deviation**2 / law.count / weights
    of_predictor = np.sqrt(np.maximum(std_error**2 - of_shift, 0))
    low, high = t_interval(0.0, np.ones(len(predictor)), df, level)

    # The limits lie on the circle of both errors, in the direction in which the mean changes most.
    alone = [_average(fit, predictor + t * of_predictor, weights).mean - centre.mean for t in (low, high)]
    angle = np.arctan2(high * centre.std_error, np.maximum(np.abs(alone[0]), np.abs(alone[1])))
    along = np.where(alone[1] < alone[0], -1, 1) * np.cos(angle) * of_predictor
    limits = [_average(fit, predictor + t * along, weights).moved(t * np.sin(angle)) for t in (low, high)]
    lowest, highest = np.sort(fit.transform.back(np.array([-np.inf, np.inf])))
    return SmearedMean(
        estimate=centre.mean,
        std_error=np.hypot(centre.slope * of_predictor, centre.std_error),
        limits=[np.clip(limit, lowest, highest) for limit in limits],
    )


def _average(fit: Model, predictor: Vector, weights: Vector) -> _Average:
    transform, law = fit.transform, fit.residual_law
    residuals, counts = law.quadrature()
    shares = counts / law.count
    moved = transform.within_range(predictor) + (residuals[:, None] + law.mean) / np.sqrt(weights)
    values = transform.continued(moved)
    mean = shares @ values
    deviations = values - mean
    spread = np.sqrt(shares @ deviations**2)
    skewness = shares @ np.nan_to_num(deviations / spread) ** 3
    return _Average(
        mean=mean,
        slope=shares @ transform.slope(moved),
        std_error=spread / np.sqrt(law.count - 1),
        skewness=skewness / np.sqrt(law.count),
    )
