"""The descents of a curve whose parameters vary by level. Searches take one level at a time, which keeps them small."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import add

import numpy as np

from fitline.arrays import Indices, Mask, Vector
from fitline.design.formula import shorthand
from fitline.design.formula.nodes import column_names
from fitline.design.formula.parser import parse_expression
from fitline.design.reader import Rows
from fitline.errors import ModelError, counted, listing
from fitline.fit.kinds.nls import starts
from fitline.fit.kinds.nls.curve import Curve
from fitline.fit.kinds.nls.equivalents import equivalents
from fitline.fit.kinds.nls.problem import Problem
from fitline.fit.kinds.nls.sample import SEARCHED_ROWS, Sample
from fitline.fit.kinds.nls.shape import Shape
from fitline.linalg.marquardt import Minimum

ANOTHER_VALLEY = 1e-3  # the share of a level's squares that a search must gain to replace its values
SAME_SQUARES = 1e-8
JOINT_STEPS = 100  # from each start; the lowest end gets as many again, twice over


def require_rows_at_each_level(problem: Problem) -> None:
    """A level with fewer rows than parameters of its own has no estimates, which a search would take long to find."""
    curve = problem.curve

    def step(rows: Rows) -> Indices:
        codes, counts = curve.level_codes(rows), np.zeros(len(curve.names), np.intp)
        for symbol, first in zip(curve.symbols, curve.firsts.tolist(), strict=True):
            if symbol in curve.factors:
                counts += np.bincount(first + codes[curve.factors[symbol].text], minlength=len(counts))
        return counts

    counts, varying = problem.model.fold(step, add), curve.varying_parameters()
    for factor in curve.distinct_factors:
        [by] = column_names(factor)
        own = [one for one in varying if one.factor == by]
        for level, place in own[0].places.items():
            if counts[place] < len(own):
                raise ModelError(
                    f"The data do not settle {listing(curve.names[one.places[level]] for one in own)}: {by} {level} "
                    f"has only {counted(int(counts[place]), 'row')}. Leave out the levels with fewer than {len(own)}, "
                    "or let fewer parameters vary."
                )


def sample_of_levels(problem: Problem) -> Sample:
    """With enough rows to search each level."""
    return Sample.of(problem, SEARCHED_ROWS * int(np.bincount(problem.curve.owners).max()))


def descents_by_level(problem: Problem, whole: Sample, given: Vector) -> list[Minimum]:
    """The lowest that is sound has the form that the rule prefers, where several draw the same curves."""
    curve = problem.curve
    tried = _explored(problem, whole, given)
    best = min((one for one in tried if one.sound), key=lambda one: one.rss, default=None)
    if best is None:
        return tried

    def preferred(rows: Sample, own: Vector, hints: Vector) -> Vector:
        return equivalents(rows, own, np.zeros(len(own)), hints)[0]

    turned = _each_alone(curve, whole, best.values, given, preferred)
    if not np.allclose(turned, best.values):
        found = problem.descents(turned, near=True, most_steps=JOINT_STEPS)[-1]
        if found.sound and found.rss <= best.rss * (1 + SAME_SQUARES) + problem.rounding**2:
            return [found, *(one for one in tried if not one.sound)]
    return tried


def _explored(problem: Problem, whole: Sample, given: Vector) -> list[Minimum]:
    """From one curve for all rows, and then from wherever a search of each level does better."""
    curve = problem.curve
    pooled = _searched(whole.at_most(SEARCHED_ROWS), _typical(curve, given))
    if pooled is None:
        return []
    start = np.where(np.isnan(given), pooled[curve.owners], given)
    tried = problem.descents(start, most_steps=JOINT_STEPS)
    if tried[-1].sound:
        better = _improved(curve, whole, tried[-1].values, given)
        if np.array_equal(better, tried[-1].values):
            return tried
        tried += problem.descents(better, most_steps=JOINT_STEPS)
    else:
        tried += problem.descents(_improved(curve, whole, start, given), most_steps=JOINT_STEPS)
    if len(curve.factors) < len(curve.symbols):
        # One curve through levels that lie far apart says little about what they share.
        alone = _each_alone(curve, whole, start, given, lambda rows, _, hints: _searched(rows, hints))
        apart = _improved(curve, whole, alone, given)
        tried += problem.descents(apart, most_steps=JOINT_STEPS)
    lowest = min(tried, key=lambda one: np.nan_to_num(one.rss, nan=np.inf))
    if lowest.sound or lowest.steps < JOINT_STEPS:
        return tried
    return tried + problem.descents(lowest.values, most_steps=2 * JOINT_STEPS)


def _typical(curve: Curve, values: Vector) -> Vector:
    """For each symbol, the median of its values that are not missing."""
    each = [own[~np.isnan(own)] for own in np.split(values, curve.firsts[1:])]
    return np.array([np.median(own) if own.size else np.nan for own in each])


def _levels(curve: Curve, whole: Sample) -> Iterator[tuple[Sample, Mask, Indices]]:
    """For each level of each factor: its rows, the symbols that vary by that factor, and their places for the level."""
    for factor in curve.distinct_factors:
        text = factor.text
        varying = np.array([symbol in curve.factors and curve.factors[symbol].text == text for symbol in curve.symbols])
        codes = curve.spec.level_codes(factor, whole.scope)
        for code in np.unique(codes):
            rows = whole.take(np.flatnonzero(codes == code)).at_most(SEARCHED_ROWS)
            yield rows, varying, curve.firsts[varying] + code


def _improved(curve: Curve, whole: Sample, values: Vector, given: Vector) -> Vector:
    """The values, but for the levels whose own parameters fit better elsewhere while the rest are held."""
    values = values.copy()
    for rows, varying, places in _levels(curve, whole):
        shape = _held(curve.shape, varying, _typical(curve, values))
        if shape.linear.all():
            continue
        sample = replace(rows, shape=shape, bounds=curve.bounds.of(places))
        present = sample.solved(values[places][None], shape.linear)[1][0]
        found = _searched(sample, given[places], below=present * (1 - ANOTHER_VALLEY))
        if found is not None:
            values[places] = found
    return values


def _each_alone(
    curve: Curve, whole: Sample, values: Vector, given: Vector, find: Callable[[Sample, Vector, Vector], Vector | None]
) -> Vector:
    """What `find` makes of each level's rows, values and starts, with the median of what the levels share."""
    values, each = values.copy(), []
    for rows, varying, places in _levels(curve, whole):
        own, hints = _typical(curve, values), _typical(curve, given)
        own[varying], hints[varying] = values[places], given[places]
        if (found := find(rows, own, hints)) is not None:
            values[places] = found[varying]
            each.append(found)
    shared = np.array([symbol not in curve.factors for symbol in curve.symbols])
    if each:
        values[curve.firsts[shared]] = np.median(each, axis=0)[shared]
    return values


def _held(shape: Shape, free: Mask, values: Vector) -> Shape:
    """The shape with numbers in place of the other parameters."""
    numbers = {name: f"({value:.17g})" for name, value, own in zip(shape.names, values, free, strict=True) if not own}
    node, *positive = (parse_expression(shorthand.substituted(one, numbers)) for one in (shape.node, *shape.positive))
    return Shape(node, [name for name in shape.names if name not in numbers], positive)


def _searched(sample: Sample, given: Vector, below: float = np.inf) -> Vector | None:
    """The best values, in the form that the rule prefers, so that levels agree; none if their squares are too high."""
    ends, squares = starts.search(sample, given)
    if not (squares < below).any():
        return None
    return equivalents(sample, ends[np.argmin(squares)], np.zeros(len(given)), given)[0]
