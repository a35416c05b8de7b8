"""What goes with one number or one factor, with the estimate, its interval and its test.

A sentence never starts with a column's name, whose case must not change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fitline.analysis.marginal.averages import averaged, existing_cells, gradient
from fitline.analysis.report.effects import Context, Effects
from fitline.analysis.report.evidence import Evidence, bracketed
from fitline.analysis.report.pieces import MOST_PIECES, Piece, breaking_nodes, grouped, pieces_of, same, where
from fitline.analysis.report.scales import Change, figures
from fitline.analysis.report.steps import added_step, multiplied_step
from fitline.arrays import Matrix
from fitline.data.numerals import p_in_words
from fitline.errors import capitalised, listing
from fitline.inference import tukey
from fitline.inference.estimates import Estimates

MOST_COMPARED = 200  # levels; with more, the highest and the lowest say little


class Setting:
    """Where a comparison is made: at the values of `context`, and averaged over the column's other partners."""

    def __init__(self, effects: Effects, name: str, context: Context) -> None:
        grid = effects.grid
        others = [other for other in effects.partners(name) if other not in context]
        self.over = [other for other in others if len(grid.values(other)) > 1]
        self.context = context | {other: effects.middle(other) for other in others if other not in self.over}
        self.is_one_of_several = bool(context)
        self.kept = {other: [value] for other, value in self.context.items()}
        self.fixed = effects.fixed(name, *self.context, *self.over)
        self.words = effects.where(self.context)
        if self.over:
            self.words += f"averaged over the levels of {listing(map(effects.label, self.over))}, "


def of_number(effects: Effects, name: str, context: Context) -> Iterator[str]:
    grid, label = effects.grid, effects.label(name)
    setting, ends = Setting(effects, name, context), effects.low_and_high(name)

    def between(start: float, end: float, opening: str) -> str:
        step = f"an increase in {label} from {effects.grid.shown(name, start)} to {effects.grid.shown(name, end)}"
        columns = averaged(grid, setting.kept | {name: [start, end]}, setting.fixed)
        return _associated(effects, opening, step, np.diff(columns))

    if len(grid.values(name)) > 1:
        yield from of_factor(effects, name, context)
        return
    if breaking_nodes(grid, name):
        yield from _of_pieces(effects, name, setting)
        return
    points = [ends[0], effects.middle(name), ends[1]]
    slopes = gradient(grid, name, setting.kept | {name: points}, setting.fixed)
    slopes[-1] = 0  # the offset's
    if _alike(slopes):
        step = added_step(grid.fit, name)
        yield _associated(effects, setting.words, f"each {step.words} {label}", slopes[:, :1] * step.size)
    elif _alike(slopes * points) and grid.fit.span(name)[0] > 0:
        step, per_log = multiplied_step(grid.fit, name), slopes[:, :1] * points[0]
        yield _associated(effects, setting.words, f"each {step.words} {label}", per_log * step.size)
        yield from _exponent(effects, per_log)
    elif _has_one_shape(slopes):
        yield between(ends[0], ends[1], setting.words)  # a fixed shape, such as a root, has one coefficient
    else:
        test = Evidence() if setting.context or setting.over else effects.test_of((name,))
        relation = f"the relation between {label} and {effects.quantity.name} was fitted as a curve"
        yield capitalised(f"{setting.words}{relation}{bracketed(f'whole curve: {test}' if test else '')}.")
        yield between(points[0], points[1], "")
        yield between(points[1], points[2], "")


def _of_pieces(effects: Effects, name: str, setting: Setting) -> Iterator[str]:
    grid, label = effects.grid, effects.label(name)

    pieces = pieces_of(grid, name, setting.kept, setting.fixed)
    in_steps = all(same(one.first, one.last) for one in pieces)
    if not in_steps:
        pieces = [one for one in pieces if not one.is_point]
    groups = grouped(pieces, lambda one: one.first if in_steps else one.slope)
    is_told = 0 < len(groups) <= MOST_PIECES
    if not (is_told and in_steps and (len(groups) == 2 or setting.words)):
        test = Evidence() if setting.words else effects.test_of((name,))
        relation = f"the relation between {label} and {effects.quantity.name} was fitted in pieces"
        yield capitalised(f"{setting.words}{relation}{bracketed(test)}.")
    if not is_told:
        yield "The table of coefficients describes them."
    elif in_steps:
        first, *others = groups
        for group in others:
            names = [where(grid, name, label, pieces, one) for one in (first, group)]
            yield _of_two(effects, name, setting, names, group[0].first - first[0].first, "two ranges")
    else:
        yield from _of_stretches(effects, name, pieces, groups)


def _of_stretches(effects: Effects, name: str, pieces: list[Piece], groups: list[list[Piece]]) -> Iterator[str]:
    grid, label = effects.grid, effects.label(name)
    for group in groups:
        opening = f"for {where(grid, name, label, pieces, group)}, " if len(groups) > 1 else ""
        if same(group[0].first, group[0].last):
            yield capitalised(f"{opening}the model allowed no slope.")
            continue
        step = added_step(grid.fit, name, sum(one.high - one.low for one in group))
        yield _associated(effects, opening, f"each {step.words} {label}", group[0].slope * step.size)
    for below, above in pairwise(pieces):
        if (jump := below.jump_to(above)).any():
            yield _associated(
                effects,
                "in addition, ",
                f"crossing the threshold of {label} = {grid.shown(name, above.low)} from below",
                jump,
            )


def _exponent(effects: Effects, per_log: Matrix) -> Iterator[str]:
    """That of a power law, which is what a reader of two logarithms compares with theory."""
    found, rate = effects.estimated(per_log), effects.quantity.log_ratio
    limits = np.ravel(found.interval(effects.level))
    if rate is not None and not effects.quantity.is_plural and np.isfinite(limits).all():
        estimate, low, high = figures(rate * found.estimate[0], *np.sort(rate * limits))
        yield f"The slope on log–log scales was {estimate} ({effects.interval(f'{low} to {high}')})."


def _change(effects: Effects, found: Estimates, signed: bool) -> tuple[Change, str]:
    """One estimate in words, and its interval."""
    low, high = np.ravel(found.interval(effects.level))
    change = Change.of(effects.quantity, float(found.estimate[0]), low, high, signed)
    return change, effects.interval(change.limits)


def _associated(effects: Effects, opening: str, step: str, difference: Matrix) -> str:
    found, quantity = effects.estimated(difference), effects.quantity
    estimate, test = float(found.estimate[0]), Evidence.of_estimate(found)
    if not np.isfinite(estimate):
        return capitalised(f"{opening}the change in {quantity.name} with {step} {_lacking(estimate)}.")
    unclear = test.is_unclear(effects.level)
    change, interval = _change(effects, found, signed=unclear)
    if unclear:
        details = bracketed(f"estimate {change.size}, {interval}", test)
        return capitalised(f"{opening}there was no clear change in {quantity.name} with {step}{details}.")
    amount = f"{change.as_noun} in {quantity.name}{bracketed(interval, test)}"
    return capitalised(f"{opening}{step} was associated with {amount}.")


def of_factor(effects: Effects, name: str, context: Context) -> Iterator[str]:
    grid, setting = effects.grid, Setting(effects, name, context)
    levels = [cell[-1] for cell in existing_cells(grid, setting.kept | {name: grid.values(name)})]
    if len(levels) < 2:
        return
    if len(levels) > MOST_COMPARED:
        yield _differed(effects, name, setting.words, Evidence() if context else effects.test_of((name,)))
        return
    columns = averaged(grid, setting.kept | {name: levels}, setting.fixed)
    differences = columns[:, 1:] - columns[:, :1]
    heights = np.append(0.0, effects.estimated(differences).estimate) * (effects.quantity.log_ratio or 1.0)
    if len(levels) == 2:
        names = [effects.level_name(name, level) for level in levels]
        yield _of_two(effects, name, setting, names, differences, "the two levels")
        return
    test = Evidence() if context else effects.test_of((name,))
    from_table = bool(test)
    if not test and np.isfinite(heights).all():
        test = effects.joint_test(differences)
    yield _differed(effects, name, "" if from_table else setting.words, test)
    if not test.is_unclear(effects.level):
        yield _of_extremes(effects, name, setting.words if from_table else "", levels, columns, heights)


def _differed(effects: Effects, name: str, opening: str, test: Evidence) -> str:
    among = f"{effects.quantity.name} among the levels of {effects.label(name)}"
    if not test:
        return capitalised(f"{opening}the model allowed for differences in {among}.")
    claim = "was no clear difference" if test.is_unclear(effects.level) else "were differences"
    return capitalised(f"{opening}there {claim} in {among}{bracketed(test)}.")


def _of_two(effects: Effects, name: str, setting: Setting, names: list[str], difference: Matrix, both: str) -> str:
    found, quantity, label = effects.estimated(difference), effects.quantity, effects.label(name)
    estimate, test = float(found.estimate[0]), Evidence.of_estimate(found)
    first, second = names
    between = f"difference in {quantity.name} between {both} of {label}"
    if not np.isfinite(estimate):
        test = Evidence() if setting.words else effects.test_of((name,))
        side = "higher" if quantity.rises(estimate) else "lower"
        seen = "" if np.isnan(estimate) else f": {quantity.was} {side} for {second} than for {first}"
        return capitalised(f"{setting.words}the {between} {_lacking(estimate)}{seen}{bracketed(test)}.")
    unclear = test.is_unclear(effects.level)
    change, interval = _change(effects, found, signed=unclear)
    if unclear:
        details = bracketed(f"{second} against {first}: {change.size}, {interval}", test)
        return capitalised(f"{setting.words}there was no clear {between}{details}.")
    comparison = f"{quantity.was} {change.as_comparison} for {second} than for {first}{bracketed(interval, test)}"
    if setting.is_one_of_several:
        return capitalised(f"{setting.words}{comparison}.")
    return capitalised(f"{setting.words}there was a {between}: {comparison}.")


def _of_extremes(
    effects: Effects, name: str, opening: str, levels: Sequence[Any], columns: Matrix, heights: Any
) -> str:
    """The data chose this pair, so its interval allows for all pairs."""
    if np.isnan(heights).any():
        return "The data did not determine every difference."
    top, bottom = int(np.argmax(heights)), int(np.argmin(heights))
    highest, lowest = effects.level_name(name, levels[top]), effects.level_name(name, levels[bottom])
    if np.isinf(heights).any():
        return "Some differences had no finite estimate, since a level had only one outcome."
    found = effects.estimated(columns[:, [top]] - columns[:, [bottom]])
    estimate, margin, test = float(found.estimate[0]), np.nan, ""
    if np.isfinite(found.std_error[0]):
        p_value, critical = tukey.adjusted(found.statistic, np.array([len(levels)]), found.df, effects.level)
        margin, test = critical[0] * found.std_error[0], p_in_words(p_value[0])
    change = Change.of(effects.quantity, estimate, estimate - margin, estimate + margin, signed=False)
    change = replace(change, limits=effects.interval(change.limits, "Tukey-adjusted "))
    amount = f"{effects.quantity.was} {change.as_comparison} for {highest} than for {lowest}"
    return capitalised(f"{opening}{amount}, the two levels furthest apart{bracketed(change.limits, test)}.")


def _lacking(estimate: float) -> str:
    return "could not be estimated from these data" if np.isnan(estimate) else "had no finite estimate"


def _has_one_shape(slopes: Matrix) -> bool:
    """Whether the columns are positive multiples of each other."""
    sizes = np.linalg.norm(slopes, axis=0)
    return bool(sizes.all()) and _alike(slopes / sizes)


def _alike(columns: Matrix) -> bool:
    return bool(np.all(np.ptp(columns, axis=1) <= 1e-6 * np.abs(columns).max(axis=1) + 1e-9 * np.abs(columns).max()))
