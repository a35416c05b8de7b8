"""Whether counts are zero more often than their overdispersion explains."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fitline.arrays import Vector

LOG_CLUMPING = (-9.0, 7.0)  # from as good as Poisson to nearly all zeros
AS_LIKELY = 3.0  # a difference in log likelihood that does not rule a form out
STEP = 1e-3


@dataclass(frozen=True, slots=True)
class Clumped:
    """Negative binomial counts, whose variance is the mean plus a multiple of `mean ** power`."""

    mean: Vector
    power: int
    log_clumping: float

    @property
    def excess(self) -> Vector:
        return np.asarray(np.exp(self.log_clumping) * self.mean ** (self.power - 1))

    def log_probability(self, counts: Vector) -> Vector:
        excess = self.excess
        shape = self.mean / excess
        ways = -special.betaln(shape, counts + 1) - np.log(shape + counts)
        return np.asarray(ways + counts * np.log(excess) - (shape + counts) * np.log1p(excess))

    @property
    def chance_of_zero(self) -> Vector:
        return np.asarray(np.exp(-self.mean / self.excess * np.log1p(self.excess)))

    def clumping_score(self, counts: Vector) -> Vector:
        less, more = (Clumped(self.mean, self.power, self.log_clumping + step) for step in (-STEP, STEP))
        return (more.log_probability(counts) - less.log_probability(counts)) / (2 * STEP)


def plausible(counts: Vector, mean: Vector, repeats: Vector) -> list[Clumped]:
    """The variance may grow with the mean or with its square, and the two give different numbers of zeros."""
    from scipy.optimize import minimize_scalar

    def misfit(log_clumping: float, power: int) -> float:
        return -float(repeats @ Clumped(mean, power, log_clumping).log_probability(counts))

    found = {
        power: minimize_scalar(misfit, bounds=LOG_CLUMPING, args=(power,), options={"xatol": 0.02}) for power in (1, 2)
    }
    least = min(one.fun for one in found.values())
    return [Clumped(mean, power, float(one.x)) for power, one in found.items() if one.fun <= least + AS_LIKELY]


def surplus_of_zeros(counts: Vector, mean: Vector, repeats: Vector) -> tuple[float, float]:
    """The number of zeros that overdispersed counts with these means would have, and the p-value of a surplus."""
    each = [_surplus(model, counts, repeats) for model in plausible(counts, mean, repeats)]
    return max(each, key=lambda one: one[1])


def _surplus(model: Clumped, counts: Vector, repeats: Vector) -> tuple[float, float]:
    """The means and the clumping follow the zeros, so what their scores explain of the surplus is taken out."""
    mean, root = model.mean, np.sqrt(repeats)
    by_mean = (counts - mean) / (1 + model.excess)
    scores = [by_mean, by_mean * np.log(mean)]
    if model.excess.max() > 0.01:  # otherwise the clumping is held at its bound
        scores.append(model.clumping_score(counts))
    columns, surplus = (np.array(scores) * root).T, ((counts == 0) - model.chance_of_zero) * root
    left = surplus - columns @ np.linalg.lstsq(columns, surplus)[0]
    statistic = left @ root / max(float(np.linalg.norm(left)), 1e-12)
    rows = float(repeats.sum())
    df = rows - len(scores) - 1  # without this allowance, the test rejects too often in small samples
    return float(repeats @ model.chance_of_zero), float(special.stdtr(df, -statistic * np.sqrt(df / rows)))
