"""Rows that hide each other from least squares, found from a fit that they cannot move."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fitline.analysis.check.finding import LEVEL
from fitline.analysis.check.projection import Projection
from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.inference.influence import two_sided_p

MOST_TRIMMED = 1 / 3  # of the residual degrees of freedom
STARTS, STEPS = 40, 3
SEARCHED_ROWS = 400  # the starts are compared on so many; every row is then judged
MOST_COLUMNS, FEWEST_DF = 30, 6
SUSPECT = 2.5  # robust standard deviations
CLEAR_GAP = 1.5  # between the nearest row aside and the farthest that stays; a long tail has no such gap
WIDE_GAP = 4.0  # no funnel leaves one as wide
OUT_OF_REACH = 100.0  # rows strewn so far beyond the rest call for another scale
BETTER = 0.75  # of the squares that a curve leaves
ALIKE = 1.5  # the ratio of the t values within one cluster
SET_LEVEL = 0.05  # Bonferroni's bound over all sets of rows is far from tight
STEADY_DF = 10  # with fewer, chance often leaves the rest in a near-exact fit
RIDGE = 1e-8  # a direction that the chosen rows leave open, such as a missing level's, keeps its least-squares value


@dataclass(frozen=True, slots=True)
class Apart:
    """Rows that each lie far from the fit to all the rest, the farthest first."""

    rows: Indices
    t: Vector
    reach: Vector  # the variance of that fit at each, in units of the errors'
    rest: Projection
    p_value: float  # that any so many rows would hold this much of the squares (Bonferroni's bound)

    def explain(self, curved: Projection | None) -> bool:
        """Whether they say more than a long tail does, or than the curve that leaves `curved`, if one was seen."""
        sizes, far = np.abs(self.t), 2 * len(self.rest.basis) / self.rest.kept.sum()  # twice the mean leverage
        cluster = len(sizes) > 2 and self.reach.min() > far and sizes[0] < ALIKE * sizes[-1]
        if self.gap < CLEAR_GAP or (not cluster and self.reach.max() > OUT_OF_REACH):
            return False
        if curved is None:
            return self.p_value < (SET_LEVEL if self.rest.df >= STEADY_DF else LEVEL / 2)
        # A polynomial can reach any one cluster beyond the other rows, so its fit there is no evidence.
        return bool(cluster or self.rest.rss / self.rest.df < BETTER * curved.rss / curved.df)

    @property
    def gap(self) -> float:
        """The smallest of their t values, over the largest among the rest."""
        return float(np.abs(self.t[-1]) / np.nan_to_num(np.abs(self.rest.influence.studentized)).max())


def rows_apart(whole: Projection) -> Apart | None:
    """Suspects of a trimmed fit return to it until only those are left that Bonferroni's test rejects."""
    if not 0 < len(whole.basis) <= MOST_COLUMNS or whole.df < FEWEST_DF:
        return None
    present = np.flatnonzero(whole.kept)
    basis, values = whole.basis[:, present], whole.residuals[present]
    aside = _suspects(basis, values)
    while (count := int(aside.sum())) > 1:  # a lone row has none to hide behind
        df = whole.df - count
        t, reach, rss = _predicted_t(basis, values, aside, df, least=1e-20 * whole.rss)
        far = len(present) * two_sided_p(t, df + 1) < LEVEL
        if far.all():
            chance = special.fdtrc(count, df, (whole.rss - rss) / count / (rss / df))
            sets = -special.betaln(count + 1, len(present) - count + 1) - np.log(len(present) + 1)
            order = np.argsort(-np.abs(t), kind="stable")
            p_value = float(np.exp(min(np.log(chance) + sets, 0)))
            rows = present[aside][order]
            return Apart(rows=rows, t=t[order], reach=reach[order], rest=whole.without(rows), p_value=p_value)
        aside[aside] = far
    return None


def joint_shift(whole: Projection, rows: Indices) -> Vector:
    """What the rows together add to the effects along the basis."""
    others = whole.basis * whole.kept
    others[:, rows] = 0
    return np.asarray(-np.linalg.solve(_ridged(others @ others.T), others @ whole.residuals))


def _suspects(basis: Matrix, values: Vector) -> Mask:
    width, rows = basis.shape
    rng = np.random.default_rng(0)
    drawn = rng.choice(rows, SEARCHED_ROWS, replace=False) if rows > SEARCHED_ROWS else np.arange(rows)
    sizes = np.abs(values - _least_trimmed_squares(basis[:, drawn], values[drawn], rng) @ basis)
    ordered = np.sort(sizes)
    scale = ordered[(rows + width) // 2] / special.ndtri(0.75)
    return np.asarray(sizes > max(SUSPECT * scale, ordered[_covered(rows, width) - 1]))


def _covered(rows: int, width: int) -> int:
    return rows - int(np.ceil(MOST_TRIMMED * (rows - width)))


def _least_trimmed_squares(basis: Matrix, values: Vector, rng: np.random.Generator) -> Vector:
    """By concentration steps from exact fits to random rows (Rousseeuw and Van Driessen 2006), all at once."""
    width, rows = basis.shape
    covered = _covered(rows, width)
    products = (basis[:, None] * basis).reshape(-1, rows).T
    draws = rng.random((STARTS, rows))
    chosen = draws <= np.partition(draws, width - 1)[:, width - 1, None]
    chosen[0] = True
    for _ in range(STEPS + 1):
        squares = _ridged((chosen @ products).reshape(-1, width, width))
        effects = np.linalg.solve(squares, ((chosen * values) @ basis.T)[..., None])[..., 0]
        left = (values - effects @ basis) ** 2
        smallest = np.partition(left, covered - 1)[:, :covered]
        chosen = left <= smallest[:, -1:]
    return np.asarray(effects[smallest.sum(axis=1).argmin()])


def _predicted_t(basis: Matrix, values: Vector, aside: Mask, df: int, least: float) -> tuple[Vector, Vector, float]:
    """Of the rows aside, about the fit to the others; their reach; and that fit's sum of squares."""
    others, own = basis[:, ~aside], basis[:, aside]
    inverse = np.linalg.inv(_ridged(others @ others.T))
    left = values - inverse @ (others @ values[~aside]) @ basis
    rss = max(float(left[~aside] @ left[~aside]), least)
    reach = np.einsum("ij,ij->j", own, inverse @ own)
    return left[aside] / np.sqrt(rss / df * (1 + reach)), reach, rss


def _ridged(squares: Matrix) -> Matrix:
    return squares + RIDGE * np.eye(squares.shape[-1])
