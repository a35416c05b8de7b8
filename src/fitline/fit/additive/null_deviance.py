"""The deviance of a constant and any offset, which the smooths are to explain."""

import numpy as np

from fitline.arrays import Vector
from fitline.fit.least_squares import LeastSquares
from fitline.fit.mixed.columns import Columns
from fitline.inference.families import Family
from fitline.linalg import newton


def normal_null_deviance(start: LeastSquares) -> float:
    r = start.solution.triangle.r
    response, constant = r[:, start.spec.size], r[:, 0 if start.spec.formula.intercept else -1]
    return float(np.sum((response - constant * (constant @ response) / (constant @ constant)) ** 2))


def null_deviance(family: Family, columns: Columns) -> float:
    """Missing where no constant can be fitted beside the offset."""
    observed = columns.observed
    weights = np.ones(len(observed)) if columns.weights is None else columns.weights
    mean = np.array([np.average(observed, weights=weights)])
    if not np.ptp(columns.offset):
        return float(weights @ family.deviance(observed, np.broadcast_to(mean, observed.shape)))

    def criterion(level: Vector) -> tuple[float, Vector]:
        found = family.expansion(observed, columns.offset + level)
        return float(weights @ found.deviance), np.array([-2 * weights @ found.score])

    with np.errstate(all="ignore"):
        best = newton.minimise(criterion, family.link.forward(mean) - np.mean(columns.offset))
    return best.value if best.converged else np.nan
