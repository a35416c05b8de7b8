"""Starting values for a curve, from a search over the sizes that the data suggest."""

from math import prod

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.design.formula import curve
from fitline.fit.kinds.nls.sample import Sample
from fitline.fit.kinds.nls.waves import paces

MOST_TRIALS = 6000
BEST_TRIALS = 12
MOST_SIZES = 200  # of one parameter, from which a descent begins
SEARCH_STEPS = 60
WIDTHS = np.array([0.03, 0.1, 0.3, 1, 3])  # in spans of an input


def search(sample: Sample, given: Vector) -> tuple[Matrix, Vector]:
    """The ends of many rough descents, a row each, and their residual squares.

    The descents begin with the `given` values, where those are not missing.
    """
    linear = sample.shape.linear & np.isnan(given)
    free = np.flatnonzero(np.isnan(given) & ~linear)
    trials, squares = sample.solved(_grid(_sizes(sample), given, free), linear)
    order = np.argsort(squares, kind="stable")
    trials = trials[order[np.isfinite(squares[order])]]
    return sample.descended(trials[_varied(trials[:, free])], SEARCH_STEPS)


def _grid(sizes: list[Vector], given: Vector, free: Indices) -> Matrix:
    """Every combination of the free parameters' sizes, or a seeded choice among too many."""
    count = prod(len(sizes[at]) for at in free)
    trials = np.tile(np.nan_to_num(given), (min(count, MOST_TRIALS), 1))
    if count <= MOST_TRIALS:
        for at, values in zip(free, np.meshgrid(*(sizes[at] for at in free)), strict=True):
            trials[:, at] = values.ravel()
    else:
        generator = np.random.default_rng(0)
        for at in free:
            trials[:, at] = generator.choice(sizes[at], MOST_TRIALS)
    return trials


def _varied(ranked: Matrix) -> Indices:
    """The best trials, and the best with each size of each parameter: the very best often share one valley."""
    chosen = [np.arange(min(len(ranked), BEST_TRIALS))]
    chosen += [np.sort(np.unique(values, return_index=True)[1])[:MOST_SIZES] for values in ranked.T]
    return np.unique(np.concatenate(chosen))


def _sizes(sample: Sample) -> list[Vector]:
    """For each parameter, values of the order of a position, a width or a rate along each input, or of a power."""
    shape = sample.shape
    plain = [0.1, 0.5, 1.0, 2.0, 4.0, 20.0, float(np.abs(sample.observed).max(initial=0))]
    rates: list[float] = []
    exponents: list[float] = []
    for part in curve.fixed_parts(shape.node, shape.names):
        values = sample.scope.vector(part)
        values = values[np.isfinite(values)]
        if values.size and (span := float(np.ptp(values))):
            positions, widths = np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9]), span * WIDTHS
            plain += [*positions, *widths]
            rates += [*(1 / widths)]
            exponents += [*(positions[2] / widths)]
    sizes = []
    for is_logarithm, is_base, is_amount in zip(shape.logarithms, shape.bases, shape.amounts, strict=True):
        found = np.array([*plain, *rates])
        if is_base:
            found = np.append(found, np.exp(_both_signs(np.array(rates))))
        if is_amount:
            # It may have to cancel an exponential of an input that lies far from zero, as years do.
            found = np.append(found, np.exp(_both_signs(np.array(exponents))))
        found = np.unique(np.abs(found[np.isfinite(found) & (found != 0)]))
        sizes.append(_both_signs(np.log(found) if is_logarithm else found))
    for at, values in paces(sample).items():
        # A linear amplitude can take the wave's sign.
        sizes[at] = values if shape.linear.any() else _both_signs(values)
    for at in np.flatnonzero(sample.bounds.limited).tolist():
        sizes[at] = _within(sizes[at], sample.bounds.lower[at], sample.bounds.upper[at])
    return sizes


def _within(sizes: Vector, low: float, high: float) -> Vector:
    """Those between the bounds, with the bounds and values near them."""
    if np.isfinite(high - low):
        more = np.linspace(low, high, 9)
    else:
        more = low + np.abs(sizes) if np.isfinite(low) else high - np.abs(sizes)
    return np.unique(np.clip(np.append(sizes, more), low, high))


def _both_signs(values: Vector) -> Vector:
    return np.concatenate([values, -values])
