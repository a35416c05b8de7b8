"""The sums behind a least-squares fit, for a reader who wants to follow the calculation."""

from dataclasses import dataclass

import numpy as np

from fitline.fit.least_squares import LeastSquares


@dataclass(frozen=True, slots=True)
class LineSums:
    """About the means or, for a line through the origin, about zero."""

    mean_x: float
    mean_y: float
    xx: float
    xy: float


def line_sums(fit: LeastSquares) -> LineSums | None:
    """Those of a straight line on one predictor, and nothing for any other model."""
    spec, triangle = fit.spec, fit.solution.triangle
    at = int(spec.formula.intercept)
    if spec.size != at + 1 or fit.rank != spec.size or spec.levels or spec.formula.offsets:
        return None
    r = triangle.r
    mean_x, mean_y = r[0, 1:3] / r[0, 0] + triangle.shift[1:3] if at else np.zeros(2)
    return LineSums(float(mean_x), float(mean_y), float(r[at, at] ** 2), float(r[at, at] * r[at, at + 1]))
