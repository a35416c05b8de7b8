"""What guides the eye in a residual plot: a smooth curve, and the line and envelope of normal quantiles."""

import numpy as np
from scipy import special

from fitline.analysis.plots.marks import Band, Intervals, Line, Mark
from fitline.arrays import Indices, Vector

QQ_POINTS = 600
SMOOTHED_ROWS = 5000
MOST_BINS, SMALLEST_BIN = 10, 10


def smooth(x: Vector, y: Vector, iterations: int = 3) -> list[Mark]:
    """R's `lowess` with its defaults, where there are enough values for it."""
    from fastlowess import Lowess

    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    x, y = (np.ascontiguousarray(part[:: len(x) // SMOOTHED_ROWS + 1]) for part in (x, y))
    if len(x) < 8 or len(np.unique(x)) < 5:
        return []
    low, span = x.min(), np.ptp(x)
    options = {"fraction": 2 / 3, "iterations": iterations, "delta": 0.01, "parallel": False}
    found = Lowess(**options, boundary_policy="noboundary", scaling_method="mar").fit((x - low) / span, y)
    order = np.argsort(found.x)
    return [Line(low + span * np.asarray(found.x)[order], np.asarray(found.y)[order], "smooth")]


def binned_shares(predicted: Vector, observed: Vector, *, as_errors: bool = False) -> list[Intervals]:
    """For a response of 0 and 1, the share of ones among rows with like predictions, with Jeffreys' 95% interval."""
    if not len(observed) or not np.isin(observed, (0, 1)).all():
        return []
    count = int(np.clip(len(observed) // SMALLEST_BIN, 1, MOST_BINS))
    edges = np.quantile(predicted, np.arange(1, count) / count)
    _, bins, rows = np.unique(np.searchsorted(edges, predicted), return_inverse=True, return_counts=True)
    at, ones = np.bincount(bins, predicted) / rows, np.bincount(bins, observed)
    shares, origin = ones / rows, at if as_errors else 0
    low, high = (special.betaincinv(ones + 0.5, rows - ones + 0.5, p) for p in (0.025, 0.975))
    return [
        Intervals(at, shares - origin, np.minimum(low, shares) - origin, np.maximum(high, shares) - origin, group=1)
    ]


def normal_quantiles(values: Vector, total: int = 0, standard: bool = False) -> tuple[Indices, Vector, Band, Line]:
    """Which values to draw and where, their envelope, and the line, as long as `total` values need.

    The line goes through the quartiles, unless the values are to be compared with the `standard` normal.
    """
    order, count = np.argsort(values), len(values)
    ranks, offset = np.arange(1.0, count + 1), 3 / 8 if count <= 10 else 1 / 2
    normal = special.ndtri((ranks - offset) / (count + 1 - 2 * offset))
    quartiles = np.quantile(values, [0.25, 0.75])
    slope, centre = np.ptp(quartiles) / (2 * special.ndtri(0.75)), float(quartiles.mean())
    if standard:
        slope, centre = 1.0, 0.0
    if count > QQ_POINTS:  # evenly along the axis, which keeps every point in the tails
        kept = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], QQ_POINTS)).clip(0, count - 1))
        order, ranks, normal = order[kept], ranks[kept], normal[kept]
    low, high = (
        centre + slope * special.ndtri(special.betaincinv(ranks, count + 1 - ranks, p)) for p in (0.025, 0.975)
    )
    ends = special.ndtri([0.5 / total, 1 - 0.5 / total]) if total else normal[[0, -1]]
    return order, normal, Band(normal, low, high), Line(ends, centre + slope * ends)
