"""Which random terms the data cannot support, in plain words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import TYPE_CHECKING

import numpy as np

from fitline.arrays import Matrix
from fitline.design.coding import INTERCEPT
from fitline.design.formula.nodes import Name, Node, column_names
from fitline.design.formula.terms import term_label
from fitline.design.spec import DesignSpec
from fitline.errors import listing
from fitline.fit.mixed.factors import Factor
from fitline.fit.mixed.sums import GroupSums

if TYPE_CHECKING:
    from fitline.fit.mixed.fit import GroupEffects

ROUNDING = 1e-11  # the share of a sum of squares that rounding can leave where nothing remains
SINGULAR = 1e-14  # of the largest variance; the fit sets a vanishing one to zero, so only rounding is left


def design_notes(factors: Sequence[Factor], sums: GroupSums) -> list[str]:
    """What the design alone shows, whatever the response."""
    notes = list[str]()
    for factor, own in zip(factors, sums.own, strict=True):
        notes += [*_between_levels(factor, own), *_redundant_terms(factor, own.sum(axis=2))]
    return notes + [note for inner, outer in permutations(factors, 2) for note in _redundant_subgroups(inner, outer)]


def _redundant_subgroups(inner: Factor, outer: Factor) -> Iterator[str]:
    """On (1 | g:f) beside (0 + f | g)."""
    within, around = ({node.name for node in factor.groups} for factor in (inner, outer))
    if INTERCEPT not in inner.names or not around < within:
        return
    for design in outer.terms:
        for term in design.formula.terms:
            if set(column_names(*term)) == within - around and all(_has_each_level(design, node) for node in term):
                yield (
                    f"The effects of {term_label(term)} by {outer.name} already include those of {inner.name}, so how "
                    "the variance is shared between these terms is arbitrary. The fixed effects are sound. Keep one."
                )
                return


def _has_each_level(design: DesignSpec, node: Node) -> bool:
    """Whether the variable is a whole column as a factor, and no coarser function of it."""
    return node.text in design.levels and (isinstance(node, Name) or node.text.startswith(("factor(", "as.factor(")))


def _redundant_terms(factor: Factor, products: Matrix) -> Iterator[str]:
    """On a term whose columns another term spans, as in (f || g), which is (1 | g) + (0 + f | g)."""
    if len(factor.terms) == 1:
        return
    lengths = np.sqrt(products.diagonal())
    cosines = products / lengths / lengths[:, None]
    for inner, outer in permutations(factor.term_slices, 2):
        shared = cosines[outer, inner]
        left = cosines[inner, inner] - shared.T @ np.linalg.lstsq(cosines[outer, outer], shared)[0]
        if left.diagonal().max() <= ROUNDING:
            yield (
                f"The effects of {listing(factor.names[outer])} by {factor.name} already include that of "
                f"{listing(factor.names[inner])}, so how the variance is shared between these terms is arbitrary. "
                "The fixed effects are sound. Keep one term, as in (0 + f | g), or use (1 | g/f) for fewer variances."
            )
            return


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
