"""What each row does to a least-squares fit, in closed form (Belsley, Kuh and Welsch 1980)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.inference.estimates import t_p_value

FULL_LEVERAGE = 1 - 1e-10  # beyond this, what is left of a residual is rounding
EXACT_WITHOUT = 1e-13  # a row that holds all but this share of the squares leaves an exact fit


def leverage(basis: Matrix) -> Vector:
    hat: Vector = np.einsum("ij,ij->j", basis, basis)
    hat[hat > FULL_LEVERAGE] = 1
    return hat


@dataclass(frozen=True)
class Influence:
    """Measures for some rows. Those that divide by what a row leaves free are missing where its leverage is 1."""

    pearson: Vector
    deviance: Vector
    hat: Vector
    sigma: float
    rank: float
    df: float
    known_sigma: bool = False

    @cached_property
    def free(self) -> Vector:
        """One over the share of a row's variance that stays in its residual."""
        free = 1 - self.hat
        free[free == 0] = np.nan
        return np.reciprocal(free, out=free)

    @cached_property
    def sigma_without(self) -> Vector:
        """The residual standard deviation of the fit without each row."""
        if self.known_sigma or self.df < 2:
            return np.full(len(self.hat), self.sigma if self.known_sigma else np.nan)
        total = self.sigma**2 * self.df
        rest = total - np.fmax(self.pearson**2 * self.free, 0)
        rest[rest < EXACT_WITHOUT * total] = 0
        rest /= self.df - 1
        return np.sqrt(rest, out=rest)

    @cached_property
    def standardized(self) -> Vector:
        return np.asarray(self.deviance * np.sqrt(self.free) / (self.sigma or np.nan))

    @cached_property
    def studentized(self) -> Vector:
        """With Williams's (1987) mix of the two residuals, which for least squares are one."""
        with np.errstate(all="ignore"):
            if self.deviance is self.pearson:
                return np.asarray(self.pearson * np.sqrt(self.free) / self.sigma_without)
            squares = self.deviance**2 + self.hat * self.pearson**2 * self.free
            return np.copysign(np.sqrt(squares), self.deviance) / self.sigma_without

    @property
    def cooks_distance(self) -> Vector:
        """How far all fitted values move when one row is left out (Cook 1977)."""
        return (self.pearson * self.free) ** 2 * self.hat / (self.rank * self.sigma**2 or np.nan)

    @property
    def dffits(self) -> Vector:
        return self.studentized * np.sqrt(self.hat * self.free)

    @property
    def covratio(self) -> Vector:
        return np.asarray((self.sigma_without / (self.sigma or np.nan)) ** (2 * self.rank) * self.free)

    @property
    def pull(self) -> Vector:
        """A row's basis times this is the change that the row makes in the effects, in units of `sigma_without`."""
        return self.pearson * self.free / self.sigma_without


def two_sided_p(studentized: Vector | float, df: float) -> Vector:
    """Of studentized residuals from a fit with `df` residual degrees of freedom."""
    return np.asarray(t_p_value(studentized, df - 1))
