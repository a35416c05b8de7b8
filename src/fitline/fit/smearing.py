"""The mean of a response that was fitted on a transformed scale."""

from __future__ import annotations

import numpy as np

from fitline.arrays import Vector
from fitline.fit.model import Model


def smeared(fit: Model, values: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """Duan's (1983) mean, of the way back from each value plus every residual, and its derivative."""
    transform = fit.transform
    if not transform.steps:
        return values, np.ones(len(values))
    values, mean, slope = transform.within_range(values), np.zeros(len(values)), np.zeros(len(values))
    for residual, count in zip(*fit.residual_law.quadrature(), strict=True):
        moved = values + (residual + fit.residual_law.mean) / np.sqrt(weights)
        mean += count / fit.residual_law.count * transform.continued(moved)
        slope += count / fit.residual_law.count * transform.slope(moved)
    return mean, slope
