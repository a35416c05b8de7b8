"""Each estimate as the rows within groups give it, beside what the differences between groups give (Mundlak 1978)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from fitline.analysis.check.among_groups import SPANNED, GroupMeans
from fitline.analysis.check.finding import LEVEL
from fitline.data.numerals import rough
from fitline.fit.capabilities import Linearisation

TEST = "within and between"
PLAIN_SHIFT = 2.6  # in standard errors of the estimate within groups
LARGE_SHIFT, RUINOUS_SHIFT = 0.2, 0.5  # as shares of the larger estimate


@dataclass(frozen=True, slots=True)
class Comparison:
    term: str
    coefficient: str
    pooled: float
    within: float
    between: float  # missing where the groups are too few, or too alike, to give it
    error: float  # of the estimate within groups
    p_value: float  # of the difference, if the groups' levels are unrelated to the predictors

    @property
    def shift(self) -> float:
        return abs(self.within - self.pooled) / self.error

    @property
    def share(self) -> float:
        return abs(self.within - self.pooled) / max(abs(self.within), abs(self.pooled))

    def differs(self, tests: int) -> bool:
        return self.shift > 1 and self.share >= LARGE_SHIFT and self.p_value * tests < LEVEL / 4

    @property
    def misleads(self) -> bool:
        """A few groups can prove no trend between them, and still decide the estimate."""
        return self.shift > PLAIN_SHIFT and self.share >= RUINOUS_SHIFT

    def words(self, grouping: str, exact: bool) -> str:
        about = "" if exact else "about "
        between = f", and {about}{rough(self.between, 2)} between the groups" if np.isfinite(self.between) else ""
        digits = 2 if self.share >= LARGE_SHIFT else 3
        return (
            f"The estimate for {self.coefficient} is {rough(self.pooled, digits)} as fitted, but "
            f"{about}{rough(self.within, digits)} among rows with the same {grouping}{between}"
        )


def comparisons(fit: Linearisation, means: GroupMeans) -> Iterator[Comparison]:
    """`means` are of the fit's own residuals and basis. Estimates that no group can give by itself are left out."""
    overlap, estimates = means.overlap, fit.estimates()
    shares, pulls, free, varied = overlap.shares, overlap.pulls, overlap.free, overlap.shares > SPANNED
    inside, across = np.where(free, 1 / (1 - shares), 0), np.where(varied, 1 / shares, 0)
    between_df = len(overlap.scores) - int(varied.sum())
    between_variance = np.divide(max(overlap.scores @ overlap.scores - pulls**2 @ across, 0), between_df)
    variances = shares * (max(between_variance, means.within_variance) + shares * inside * means.within_variance) * free
    loadings = fit.coefficient_directions @ overlap.axes
    labels = {name: term.label for term in fit.spec.terms for name in term.names()}
    for name, pooled, own in zip(estimates.terms, estimates.estimate, loadings, strict=True):
        squares = own**2
        if name in labels and np.isfinite(pooled) and squares[~free].sum() < SPANNED * squares.sum():
            change, apart = -own @ (pulls * inside), squares[~varied].sum() < SPANNED * squares.sum()
            yield Comparison(
                term=labels[name],
                coefficient=name,
                pooled=pooled,
                within=pooled + change,
                between=pooled + own @ (pulls * across) if apart else np.nan,
                error=np.sqrt(means.within_variance * squares @ inside),
                p_value=2 * special.stdtr(between_df, -abs(change) / np.sqrt(squares @ variances)),
            )
