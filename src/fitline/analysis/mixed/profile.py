"""Limits for the standard deviations: the values that a likelihood ratio test would keep."""

from functools import cache
from itertools import compress

import numpy as np

from fitline.analysis.hypotheses.profile import crossing
from fitline.arrays import Matrix, Vector
from fitline.errors import ModelError, listing
from fitline.fit.mixed.fit import Mixed
from fitline.fit.mixed.surface import Surface, least
from fitline.fit.mixed.variances import components
from fitline.inference.estimates import t_interval
from fitline.linalg.threads import quiet_blas

SMALL = 0.2  # of a middling standard deviation; this sets the first step away from an estimate of zero
NOTABLE_SHIFT = 0.25  # of the way from the full likelihood's estimate to its upper limit


def std_dev_limits(fit: Mixed, level: float) -> dict[str, Vector]:
    """A limit is missing where the refits fail before they reach it."""
    cutoff = float(t_interval(0.0, 1.0, np.inf, level)[1])
    surface, counts = fit.surface(), {group.factor.name: len(group.keys) for group in fit.groups}
    limits = []
    with quiet_blas(fit.tally.used):
        lowest = surface.criterion(surface.point)[0]
        for row in components(fit):
            length = surface.lengths[row.group, row.term]
            count = counts[row.group] if row.term else fit.tally.used
            profiles = (_Profile(surface, length, lowest) for _ in range(2))
            limits.append([one.limit(side, cutoff, count) for one, side in zip(profiles, (-1, 1), strict=True)])
    low, high = np.array(limits).T
    return {"conf_low": low, "conf_high": high}


def bias_notes(fit: Mixed, limits: dict[str, Vector]) -> list[str]:
    """On limits that the full likelihood pulls down, since it does not allow for the fixed effects as REML does."""
    rows, refit = list(components(fit)), fit.unrestricted()
    assert isinstance(refit, Mixed)
    full = np.array([row.std_dev for row in components(refit)])
    shifts = np.array([row.std_dev for row in rows]) - full
    pulled = compress(rows, shifts > NOTABLE_SHIFT * (limits["conf_high"] - full))
    if not (groups := list(dict.fromkeys(row.group for row in pulled))):
        return []
    return [
        f"The limits for {listing(groups)} lie too low, and cover less often than stated: the full likelihood does "
        "not allow for the degrees of freedom that the fixed terms use, as the estimates by REML do."
    ]


class _Profile:
    """Points at which `length @ point` has a given length. Their coordinates are its direction, and all the rest."""

    def __init__(self, surface: Surface, length: Matrix, lowest: float) -> None:
        self.criterion, self.lowest = surface.criterion, lowest
        _, sizes, axes = np.linalg.svd(length)
        self.rank, self.unit = int(np.linalg.matrix_rank(length)), float(sizes[0])
        self.along, self.across = axes[: self.rank] / sizes[: self.rank, None], axes[self.rank :]
        vector = sizes[: self.rank] * (axes[: self.rank] @ surface.point)
        self.estimate = float(np.linalg.norm(vector))
        direction = vector if self.estimate else np.ones(self.rank)
        self.solutions = {self.estimate: np.append(direction / np.linalg.norm(direction), self.across @ surface.point)}

    def limit(self, side: int, cutoff: float, count: int) -> float:
        step = side * cutoff * (self.estimate + SMALL * self.unit) / np.sqrt(2 * count)

        @cache
        def excess(std_dev: float) -> float:
            return float(np.sqrt(np.maximum(self.gain(std_dev), 0)) / cutoff - 1)

        def at(steps: float) -> float:
            return float(np.maximum(self.estimate + steps * step, 0.0))

        return at(crossing(lambda steps: excess(at(steps)), zero=-self.estimate / step))

    def gain(self, std_dev: float) -> float:
        def held(point: Vector) -> tuple[float, Vector]:
            radius = np.linalg.norm(point[: self.rank])
            direction = point[: self.rank] / radius
            value, gradient = self.criterion(std_dev * direction @ self.along + point[self.rank :] @ self.across)
            turning = std_dev * self.along @ gradient / radius
            # The radius means nothing, so a penalty keeps it at 1.
            turning += direction * (2 * (radius - 1) - direction @ turning)
            return float(value + (radius - 1) ** 2), np.append(turning, self.across @ gradient)

        if std_dev == self.estimate:
            return 0.0
        # Outward from the estimate, since a refit beyond the limit may have gone over to another branch.
        inner = [known for known in self.solutions if abs(known - self.estimate) <= abs(std_dev - self.estimate)]
        try:
            found = least(held, self.solutions[min(inner, key=lambda known: abs(known - std_dev))])
        except ModelError:
            return np.nan
        self.solutions[std_dev] = found.point
        return found.value - self.lowest
