"""Starting values for a curve, from a search over the sizes that the data suggest."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from fitline.arrays import Mask, Matrix, Vector
from fitline.design.formula import curve
from fitline.design.formula.nodes import Node
from fitline.design.scope import Scope

MOST_TRIALS = 6000
KEPT_STARTS = 6


def linear_parameters(node: Node, names: Sequence[str]) -> Mask:
    """Parameters that, given the others, least squares can solve for at once."""
    chosen: list[str] = []
    for name in names:
        if curve.is_linear(node, [*chosen, name]):
            chosen.append(name)
    return np.isin(names, chosen)


def search(node: Node, names: Sequence[str], given: Vector, scope: Scope, observed: Vector) -> Matrix:
    """The most promising starts, a row each. Parameters that are `given`, and not missing there, keep their value."""
    linear = linear_parameters(node, names) & np.isnan(given)
    sizes = _sizes([scope.vector(part) for part in curve.fixed_parts(node, names)], observed)
    free = np.isnan(given) & ~linear
    trials = np.tile(np.nan_to_num(given), (min(len(sizes) ** int(free.sum()), MOST_TRIALS), 1))
    if len(trials) < MOST_TRIALS:
        trials[:, free] = list(product(sizes, repeat=int(free.sum())))
    else:
        trials[:, free] = np.random.default_rng(0).choice(sizes, (MOST_TRIALS, int(free.sum())))
    solved = [name for name, is_linear in zip(names, linear, strict=True) if is_linear]
    value, slopes = curve.evaluate(node, scope, dict(zip(names, trials.T[:, :, None], strict=True)), solved)
    shape = (len(trials), len(observed))
    left = np.array(np.broadcast_to(observed - value, shape))
    if solved:
        columns = np.stack([np.broadcast_to(slopes[name], shape) for name in solved], axis=1)
        lengths = np.linalg.norm(columns, axis=2)
        columns = np.nan_to_num(columns / lengths[:, :, None], posinf=0, neginf=0)
        gram = columns @ columns.transpose(0, 2, 1) + 1e-10 * np.eye(len(solved))
        amounts = np.linalg.solve(gram, columns @ np.nan_to_num(left)[:, :, None])
        left -= (amounts * columns).sum(axis=1)
        trials[:, linear] = amounts[:, :, 0] / lengths
    squares = np.where(np.isfinite(trials).all(axis=1), np.sum(left**2, axis=1), np.nan)
    best = np.unique(squares, return_index=True)[1][:KEPT_STARTS]
    return np.asarray(trials[best[np.isfinite(squares[best])]])


def _sizes(inputs: Sequence[Vector], observed: Vector) -> Vector:
    """Values of the order of a position, a width or a rate along each input, or of a power."""
    sizes = [0.1, 0.5, 1.0, 2.0, 4.0, 20.0, float(np.abs(observed).max())]
    for values in inputs:
        if span := float(np.ptp(values)):
            widths = span * np.array([0.03, 0.1, 0.3, 1, 3])
            sizes += [*np.quantile(values, [0.1, 0.3, 0.5, 0.7, 0.9]), *widths, *(1 / widths)]
    found = np.unique(np.abs(sizes))
    return np.concatenate([found[found > 0], -found[found > 0]])
