"""Other values of the parameters that draw the same curve, and the rule that chooses among them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cmp_to_key
from itertools import combinations, islice

import numpy as np

from fitline.arrays import Mask, Vector
from fitline.design.formula import curve
from fitline.design.formula.nodes import Node
from fitline.fit.kinds.nls.sample import Sample
from fitline.fit.kinds.nls.shape import Shape

MOST_VARIANTS = 400
MATCHING_STEPS = 40
ROUNDS = 3  # of variants of variants, which put three like terms in any order
SAME_CURVE = 1e-14  # as a share of the curve's own squares
SAME_VALUE = 1e-3  # relative; descents to one minimum end far nearer to each other


def differ(first: Vector, second: Vector, errors: Vector) -> Mask:
    """For each parameter, whether two solutions disagree by more than a trifle of its size or standard error."""
    return np.asarray(np.abs(first - second) > SAME_VALUE * np.maximum(np.abs(first), errors))


def equivalents(sample: Sample, known: Vector, errors: Vector, given: Vector) -> list[Vector]:
    """The known solution, and others that draw its curve on the sample; the preferred one first."""
    exact = replace(sample, observed=sample.curves(known[None])[0], weights=None)
    found: list[Vector] = []
    examined: list[Vector] = []
    candidates = [known]
    for _ in range(ROUNDS + 1):
        for values in candidates:
            if all(differ(values, other, errors).any() for other in found):
                found.append(values)
        found = _preferred_first(sample, found, errors, given)
        if any(found[0] is values for values in examined):
            break
        examined.append(found[0])
        variants = np.array([found[0], *islice(_variants(sample.shape, found[0]), MOST_VARIANTS)])
        ends, squares = exact.descended(variants, MATCHING_STEPS)
        candidates = list(ends[squares <= SAME_CURVE * np.sum(exact.observed**2)])
    return found


def _variants(shape: Shape, values: Vector) -> Iterator[Vector]:
    """The values with signs turned, angles moved into their first turn, or parameters exchanged."""

    def changed(places: Sequence[int], to: Vector) -> Vector:
        variant = values.copy()
        variant[list(places)] = to
        return variant

    free = np.flatnonzero(~shape.linear).tolist()
    pairs = list(combinations(free, 2))
    for at in free:
        yield changed([at], -values[at])
        if shape.amounts[at] or shape.bases[at]:
            yield changed([at], 1 / values[at])
    for at in np.flatnonzero(shape.angles).tolist():
        for angle in (values[at], -values[at], np.pi + values[at], np.pi - values[at]):
            yield changed([at], angle % (2 * np.pi))
    for i, j in pairs:
        yield changed([i, j], values[[j, i]])
        yield changed([i, j], -values[[i, j]])
    for (i, j), (k, m) in combinations(pairs, 2):
        if len({i, j, k, m}) == 4:
            yield changed([i, j, k, m], values[[j, i, m, k]])


def _preferred_first(sample: Sample, solutions: list[Vector], errors: Vector, given: Vector) -> list[Vector]:
    """In order of these, each of which breaks the ties of the one before.

    1. Nearness to the starts that were given.
    2. The conventions of R's named curves.
    3. The fewest negative parameters.
    4. The fewest negative differences between parameters, as the formula writes them: top - bottom, ka - ke.
    5. The lower value of the first parameter that differs, with those that enter linearly taken last.
    """
    shape = sample.shape
    order = np.argsort(shape.linear, kind="stable")
    hinted = ~np.isnan(given) & (given != 0)

    def rank(values: Vector) -> tuple[float, ...]:
        ratios = values[hinted] / given[hinted]
        named = dict(zip(shape.names, values, strict=True))

        def negatives(nodes: Sequence[Node]) -> int:
            return sum(bool(np.any(curve.evaluate(node, sample.scope, named, ())[0] < 0)) for node in nodes)

        return (
            int(np.sum(ratios < 0)),
            round(float(np.sum(np.log(np.abs(ratios)) ** 2)), 2),
            negatives(shape.positive),
            int(np.sum(values < -SAME_VALUE * errors)),
            negatives(shape.differences),
        )

    def first_difference(first: Vector, second: Vector) -> int:
        gaps = (first - second)[order][differ(first, second, errors)[order]]
        return int(np.sign(gaps[0])) if gaps.size else 0

    return sorted(sorted(solutions, key=cmp_to_key(first_difference)), key=rank)
