"""B-splines by the recurrence of Cox and de Boor."""

import numpy as np

from fitline.arrays import Matrix, Vector


def b_splines(values: Vector, points: Matrix, degree: int, derivative: int = 0) -> Matrix:
    """A row for each spline, between the first and last of `points` and with knots at the others.

    The outer pieces go on beyond the ends. Each value may have points of its own, along a last axis.
    """
    points = points.reshape(len(points), -1)
    knots = np.concatenate([points[[0] * degree], points, points[[-1] * degree]])
    piece = degree + np.sum(values >= points[1:-1], axis=0)
    found = (np.arange(len(knots) - 1)[:, None] == piece).astype(float)
    for order in range(1, degree + 1):
        spans = knots[order:] - knots[:-order]
        found *= np.divide(1, spans, out=np.zeros_like(spans), where=spans > 0)
        if order > degree - derivative:
            found = order * (found[:-1] - found[1:])
        else:
            found = (values - knots[: -order - 1]) * found[:-1] + (knots[order + 1 :] - values) * found[1:]
    return np.asarray(found)
