"""Whether counts or shares scatter more, or shares are zero more often, than data simulated from the fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fitline.analysis.check.finding import LEVEL, Finding
from fitline.analysis.check.mixed.rows import GroupedExamination
from fitline.analysis.check.spread import TOO_SURE, YES_OR_NO
from fitline.analysis.check.zeros import judged_zeros
from fitline.arrays import Indices, Matrix, Vector
from fitline.data.numerals import rough
from fitline.inference.dispersion import OVERDISPERSED
from fitline.inference.families import Family

DRAWS, FEWEST_DRAWS, MOST_CELLS = 500, 100, 2_000_000


@dataclass(frozen=True)
class Simulation:
    seen: GroupedExamination

    @property
    def family(self) -> Family:
        return self.seen.fit.family

    @cached_property
    def weights(self) -> Vector:
        weights = self.seen.cases.found.weights
        return self._typical(np.ones(len(self.seen.rows.mean)) if weights is None else weights)

    @cached_property
    def free(self) -> Vector:
        """The share of each row's variance that stays in its residual."""
        return self._typical(self.seen.view.free(self.seen.rows) * (1 - self.seen.cases.influence.hat))

    @property
    def single_trials(self) -> bool:
        return self.family.of_trials and bool(np.isin(self.seen.rows.observed, (0, 1)).all() and self.weights.max() < 2)

    def _typical(self, values: Vector) -> Vector:
        return values[self.seen.cases.typical]

    @property
    def _shape(self) -> tuple[int, int]:
        return int(np.clip(MOST_CELLS // len(self.weights), FEWEST_DRAWS, DRAWS)), len(self.weights)

    def _drawn(self, means: Matrix, rng: np.random.Generator) -> Matrix:
        if self.family.of_trials:
            trials = np.maximum(np.rint(self.weights), 1).astype(np.int64)
            return np.asarray(rng.binomial(trials, means) / trials)
        excess = np.maximum(self.family.variance(means) - means, 0)
        if excess.any():  # a gamma distribution of the means supplies it
            scale = np.maximum(excess / np.maximum(means, 1e-300), 1e-12)
            means = rng.gamma(means / scale, scale)
        return np.asarray(rng.poisson(np.minimum(means, 1e15)), float)

    def dispersion(self) -> Finding:
        """Pearson's statistic, where each simulated row keeps the share of its square that fitting would leave."""
        if self.single_trials:
            return YES_OR_NO
        mean, observed = self._typical(self.seen.rows.mean), self._typical(self.seen.rows.observed)
        drawn = self._drawn(np.broadcast_to(mean, self._shape), np.random.default_rng(0))
        precision = (self.weights if self.family.of_trials else 1) / self.family.variance(mean)
        simulated, statistic = (drawn - mean) ** 2 @ (precision * self.free), float((observed - mean) ** 2 @ precision)
        ratio, p_value = statistic / self.free.sum(), _p_value(statistic, simulated)
        found = Finding("constant_variance", "ok", "", "simulated Pearson's chi-square", statistic, p_value, ratio)
        seen = f"The data vary {rough(ratio, 2)} times as much as those simulated from the fit"
        if ratio >= OVERDISPERSED and p_value < LEVEL:
            return found.doubting(seen, TOO_SURE)
        return found.saying("ok", f"{seen}, which is no clear excess.")

    def zeros(self) -> Finding:
        """Among shares. Each simulated row's predictor is drawn too, as far as its groups' effects are uncertain."""
        if self.single_trials:
            return Finding(
                "zeros", "not_checked", "The zeros of a yes-or-no response follow from its mean.", applies=False
            )
        rows, rng = self.seen.rows, np.random.default_rng(1)
        doubt = np.sqrt(1 - self.free) / np.abs(self._typical(rows.scale))
        predictors = self._typical(rows.predictor) + doubt * rng.normal(size=self._shape)
        simulated = np.count_nonzero(self._drawn(self.family.mean(predictors)[0], rng) == 0, axis=1)
        count, expected = int(np.count_nonzero(self._typical(rows.observed) == 0)), float(simulated.mean())
        return judged_zeros(
            count=count,
            rows=len(doubt),
            expected=expected,
            p_value=_p_value(count, simulated),
            test="simulated count of zeros",
            source="data simulated from the fit have",
        )


def _p_value(statistic: float, simulated: Vector | Indices) -> float:
    """The share of simulations that reach it. Where none does, their mean and spread tell how far beyond it lies."""
    if reached := np.count_nonzero(simulated >= statistic):
        return (reached + 1) / (len(simulated) + 1)
    beyond = (statistic - simulated.mean()) / max(simulated.std(), 0.5)
    return float(min(special.ndtr(-beyond), 1 / (len(simulated) + 1)))
