"""Refusals of random terms whose variances no amount of arithmetic could tell apart."""

from collections.abc import Sequence

import numpy as np

from fitline.arrays import Matrix
from fitline.errors import ModelError
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.sums import GroupSums
from fitline.linalg.group_blocks import Pattern


def require_distinct(factors: Sequence[Factor], pattern: Pattern) -> None:
    for factor in factors:
        if twice := [name for name in factor.names if factor.names.count(name) > 1]:
            raise ModelError(
                f"{twice[0]} varies by {factor.name} in two random terms, whose variances cannot be told apart. "
                "Leave it out of one, as in (1 | g) + (0 + x | g)."
            )
    for (first, second), (levels, _) in pattern.meetings.items():
        alike = len(levels) == pattern.levels[first] == pattern.levels[second]
        if alike and set(factors[first].names) & set(factors[second].names):
            raise ModelError(
                f"{factors[first].name} and {factors[second].name} put the rows into the same groups, so their "
                "variances cannot be told apart. Keep one of them."
            )


def require_not_fixed(factors: Sequence[Factor], directions: Matrix, sums: GroupSums) -> None:
    """The restricted likelihood would be flat, and the standard errors would depend on where the search began."""
    for at, factor in enumerate(factors):
        fixed = np.tensordot(directions.T, sums.fixed[at], 1)
        spanned = np.einsum("pkg,pkg->k", fixed, fixed) > (1 - 1e-9) * np.einsum("kkg->k", sums.own[at])
        if spanned.any():
            raise ModelError(
                f"The fixed terms already give each level of {factor.name} its own "
                f"{factor.names[int(spanned.argmax())]}, so nothing is left for the random term. Keep one of the two."
            )


def require_residual_scatter(factors: Sequence[Factor], sums: GroupSums, rows: int) -> None:
    """For normal errors."""
    for factor, keys in zip(factors, sums.keys, strict=True):
        if len(keys) == rows:
            raise ModelError(
                f"{factor.name} has a level for each row, so its variance cannot be told from the residual one. "
                "Leave out that random term."
            )
        if len(keys) * max(term.size for term in factor.terms) >= rows:
            raise ModelError(
                f"{factor.name} has as many random effects as there are rows, so their variances cannot be told from "
                "the residual one. Leave out a random slope."
            )
