"""Starts for a wave's frequency or period, whose residual squares have a valley at every turn over the data."""

import numpy as np

from fitline.arrays import Vector
from fitline.design.formula import curve
from fitline.design.formula.nodes import Node
from fitline.fit.kinds.nls.sample import Sample

MOST_HALF_TURNS = 1500
SLOW_SWEEPS = (0.1, 0.3, 1.0, 2.0)  # in radians, for data that cover less than half a turn


def paces(sample: Sample) -> dict[int, Vector]:
    """By the place of each frequency or period, its values for every number of half turns that the rows can show.

    Faster waves are left out: on evenly spaced rows, each looks the same as a slower one.
    """
    found = {}
    for argument in sample.shape.wave_arguments:
        angles = _angles(sample, argument)
        if len(angles) < 2:
            continue
        sweep = np.ptp(angles)
        half_turns = min(round(sweep / np.median(np.diff(angles))), MOST_HALF_TURNS)
        factors = np.append(SLOW_SWEEPS, np.pi * np.arange(1, half_turns)) / sweep
        for at, name in enumerate(sample.shape.names):
            doubled = _angles(sample, argument, doubled=name)
            growth = np.ptp(doubled) / sweep if doubled.size else np.nan
            if np.isclose(growth, 2):
                found[at] = factors
            elif np.isclose(growth, 0.5):
                found[at] = 1 / factors
    return found


def _angles(sample: Sample, argument: Node, doubled: str | None = None) -> Vector:
    """The distinct angles of the rows, with each parameter at 1 but for the doubled one."""
    values = {name: 2.0 if name == doubled else 1.0 for name in sample.shape.names}
    angles = np.unique(curve.evaluate(argument, sample.scope, values, ())[0])
    return np.asarray(angles[np.isfinite(angles)])
