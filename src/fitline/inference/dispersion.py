"""Whether counts or shares scatter more than their family allows."""

from dataclasses import dataclass

import numpy as np
from scipy import special

OVERDISPERSED = 1.3  # standard errors are then 14% too small
DISPERSION_LEVEL = 0.01


@dataclass(frozen=True, slots=True)
class Dispersion:
    pearson: float
    df: float
    single_trials: bool  # then the variance follows from the mean, and the data cannot show another

    @property
    def ratio(self) -> float:
        return self.pearson / self.df if self.df else np.nan

    @property
    def p_value(self) -> float:
        return np.nan if self.single_trials or not self.df else float(special.chdtrc(self.df, self.pearson))

    @property
    def excessive(self) -> bool:
        return self.ratio >= OVERDISPERSED and self.p_value < DISPERSION_LEVEL
