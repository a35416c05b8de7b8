"""The lowest of the criterion's minima. A smooth may have one as a line, and others as more or less rough curves."""

import numpy as np

from fitline.arrays import Vector
from fitline.fit.kinds.gam.parameters import Parameters
from fitline.linalg import newton

SCANNED = (0.01, 0.4, 0.7, 1.0, 1.4)  # shares of a parameter's start, at which half of its columns are in use
WITHIN_REACH = 3.0  # a valley that lies higher than this does not fall below the minimum as the others adjust
MOST_ROUNDS = 10


def lowest(criterion: newton.Criterion, parameters: Parameters, found: newton.Minimum) -> newton.Minimum:
    for _ in range(MOST_ROUNDS):
        rivals = (newton.minimise(criterion, start) for start in _other_valleys(criterion, parameters, found))
        if (better := next((one for one in rivals if one.value < found.value - 1e-5), None)) is None:
            break
        found = better
    return found


def _other_valleys(criterion: newton.Criterion, parameters: Parameters, found: newton.Minimum) -> list[Vector]:
    """The points, along each smoothing parameter, from which the criterion falls away from the minimum."""
    starts = []
    for at, start in enumerate(parameters.start[parameters.smoothing]):
        for tried in start * np.array(SCANNED):
            point = found.point.copy()
            point[at] = tried
            value, gradient = criterion(point)
            leads_away = gradient[at] * (tried - abs(found.point[at])) < 0 and abs(tried - abs(found.point[at])) > 0.05
            if value < found.value - 1e-5 or (leads_away and value < found.value + WITHIN_REACH):
                starts.append((value, point))
    return [point for _, point in sorted(starts, key=lambda one: one[0])]
