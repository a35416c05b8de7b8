"""Which random terms the data cannot support, in plain words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from fitline.arrays import Matrix
from fitline.design.coding import INTERCEPT
from fitline.errors import listing
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.sums import GroupSums

if TYPE_CHECKING:
    from fitline.fit.mixed.fit import GroupEffects

ROUNDING = 1e-11  # the share of a sum of squares that rounding can leave where nothing remains
SINGULAR = 1e-14  # of the largest variance; the fit sets a vanishing one to zero, so only rounding is left


def design_notes(factors: Sequence[Factor], sums: GroupSums) -> list[str]:
    """What the design alone shows, whatever the response."""
    return [note for factor, own in zip(factors, sums.own, strict=True) for note in _between_levels(factor, own)]


def _between_levels(factor: Factor, own: Matrix) -> Iterator[str]:
    names, constant = factor.names, []
    if INTERCEPT in names:
        one = names.index(INTERCEPT)
        for at, name in enumerate(names):
            if at != one and np.sum(own[at, at] - own[one, at] ** 2 / own[one, one]) <= ROUNDING * own[at, at].sum():
                constant.append(name)
    if constant:
        yield (
            f"Within each level of {factor.name} there is only one value of {listing(constant)}, so no level has a "
            "slope of its own, and the variances of slope and intercept cannot be read apart. Keep it as a fixed "
            "term only."
        )
        return
    for term in factor.term_slices:
        for first, second in combinations(range(term.start, term.stop), 2):
            if not np.any(own[first, first] * own[second, second]):
                yield (
                    f"No level of {factor.name} has both {names[first]} and {names[second]}, so the data say nothing "
                    "of their correlation."
                )
                return


def boundary_notes(group: GroupEffects) -> Iterator[str]:
    """On a variance of zero and on a perfect correlation."""
    factor = group.factor
    for own in factor.term_slices:
        root, names = group.root[:, own], factor.names[own]
        spreads = np.linalg.eigvalsh(root.T @ group.gram @ root)
        if spreads[0] > SINGULAR * spreads[-1]:
            continue
        rows = (factor.uncentring @ root)[own]
        if vanished := [name for name, row in zip(names, rows, strict=True) if not row.any()]:
            yield (
                f"The variance of {listing(vanished)} by {factor.name} is estimated as zero: the levels differ in it "
                "no more than chance would make them. The estimates are those of the model without it."
            )
        elif len(names) == 2:
            sign = np.sign(rows[0] @ rows[1])
            yield (
                f"The correlation of {listing(names)} by {factor.name} is estimated as {sign:+g}: "
                f"the data cannot support a variance of {names[1]} apart from that of {names[0]}. The fit is valid, "
                f"but a random term without {names[1]}, or without the correlation, may serve as well."
            )
        else:
            yield (
                f"Of the effects of {listing(names)} by {factor.name}, one is estimated as an exact combination of the "
                "others: the data cannot support so many variances and correlations. The fit is valid, but a smaller "
                "random term may serve as well."
            )
