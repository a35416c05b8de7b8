"""A fit's finding in sentences. They say what goes with what, and claim no cause."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from fitline.analysis.marginal.averages import averaged, existing_cells, gradient
from fitline.analysis.marginal.curves import Curve
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.marginal.spans import Spans
from fitline.analysis.marginal.spline_terms import curved_names
from fitline.analysis.report import curve_words
from fitline.analysis.report.scales import change_in_response
from fitline.analysis.report.surface_words import is_shared, of_surface, surfaces
from fitline.arrays import Matrix
from fitline.data.columns import DATED
from fitline.data.numerals import rough
from fitline.design.formula.nodes import column_names
from fitline.errors import FitlineError, listing
from fitline.fit.capabilities import (
    Coefficients,
    LinearPredictor,
)
from fitline.fit.mixed.fit import Mixed
from fitline.fit.model import Model

SENTENCES_A_PREDICTOR, MOST_SENTENCES = 6, 12


def finding(grid: Grid, level: float) -> list[str]:
    fit = grid.fit
    names = [name for name in column_names(*fit.spec.formula.variables) if _has_effect(fit, name)]
    if not isinstance(fit, LinearPredictor) or not names:
        return list(_of_parameters(fit, level)) if isinstance(fit, Coefficients) else []
    words, sentences, cut = _Words(grid, fit, level), list[str](), False
    for name in names:
        try:
            own = list(islice(words.of(name), SENTENCES_A_PREDICTOR + 1))
        except FitlineError:  # a term may be undefined where the others are at their means
            own = [f"The table of coefficients describes {name}."]
        sentences, cut = sentences + own[:SENTENCES_A_PREDICTOR], cut or len(own) > SENTENCES_A_PREDICTOR
        if len(sentences) > MOST_SENTENCES:
            sentences, cut = sentences[:MOST_SENTENCES], True
            break
    one_surface = any(set(names) <= set(column_names(*one.basis.operands)) for one in surfaces(fit, names[0]))
    closing = ["Each comparison holds the other predictors fixed."] if len(names) > 1 and not one_surface else []
    if isinstance(fit, Mixed) and fit.family.link.name != "identity":
        closing.append("These changes are those within a group, or between groups that are otherwise alike.")
    if cut:
        closing.append("The tables give the rest.")
    closing += fit.cautions()
    return [*sentences, " ".join(closing)] if closing else sentences


def _has_effect(fit: Model, name: str) -> bool:
    """A column that is only in a random term has none on the population."""
    formula = fit.spec.formula
    fixed = not formula.random or any(name in column_names(*term) for term in formula.terms)
    return fixed and name in fit.spec.predictors


def _of_parameters(fit: Coefficients, level: float) -> Iterator[str]:
    found = fit.estimates()
    for name, estimate, low, high in zip(found.terms, found.estimate, *found.interval(level), strict=True):
        interval = f", {100 * level:g}% CI {rough(low)} to {rough(high)}" if np.isfinite(low) else ""
        yield f"The estimate of {name} is {rough(estimate)}{interval}."


@dataclass(frozen=True)
class _Words:
    grid: Grid
    fit: LinearPredictor
    level: float

    def low_and_high(self, name: str) -> list[float]:
        if len(values := self.grid.values(name)) > 1:
            return values
        (low, high), mean = self.fit.span(name), self.grid.mean(name)
        digits = 2 + int(np.log10(max(abs(mean) / (high - low or 1.0), 1)))
        return [float(f"{(mean + end) / 2:.{digits + 1}g}") for end in (low, high)]

    def fixed(self, *varying: str) -> dict[str, list[Any]]:
        """Nested factors are averaged over instead, since their first levels need not occur together."""
        grid = self.grid
        nested = {name for inner in grid.levels if grid.outers(inner) for name in (inner, *grid.outers(inner))}
        return {name: values[:1] for name, values in grid.levels.items() if name not in {*varying, *nested}}

    def where(self, setting: dict[str, Any]) -> str:
        parts = [f"{name} is {self.grid.shown(name, value)}" for name, value in setting.items()]
        return f"where {listing(parts)}, " if parts else ""

    def contexts(self, axes: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
        return (dict(zip(axes, values, strict=True)) for values in existing_cells(self.grid, axes))

    def of(self, name: str) -> Iterator[str]:
        if name in self.grid.levels:
            return self.of_factor(name)
        if surfaces(self.fit, name):
            return self.of_surfaces(name)
        return self.of_curve(name) if name in curved_names(self.fit) else self.of_number(name)

    def partners_values(self, name: str) -> dict[str, list[Any]]:
        return {other: self.grid.levels.get(other) or self.low_and_high(other) for other in self.grid.partners(name)}

    def of_curve(self, name: str) -> Iterator[str]:
        spans = Spans(self.grid, name)
        for context in self.contexts(self.partners_values(name)):
            curve = Curve(spans=spans, context=context, fixed=self.fixed(*context), level=self.level)
            if curve.span[0] < curve.span[1]:
                yield _capitalised(self.where(context) + curve_words.of_curve(curve))

    def of_surfaces(self, name: str) -> Iterator[str]:
        """Each is described under its first variable. A map has no direction along which to follow it."""
        own = [one for one in surfaces(self.fit, name) if column_names(*one.basis.operands)[0] == name]
        for smooth in own:
            context: dict[str, Any] = {}
            for by in column_names(smooth.basis.by) if smooth.basis.by else []:
                context[by] = smooth.level if by in self.grid.levels else self.low_and_high(by)[-1]
            yield _capitalised(self.where(context) + of_surface(self.grid, smooth, context, self.level))
        sliced = any(len(one.basis.margins) == 2 for one in own) and len(self.grid.partners(name)) == 1
        if sliced or any(is_shared(one, self.fit, name) for one in surfaces(self.fit, name)):
            yield from self.of_curve(name)

    def of_number(self, name: str) -> Iterator[str]:
        axes = self.partners_values(name)
        ends, spec = self.low_and_high(name), self.fit.spec
        jumps = any(node.text in spec.levels and name in column_names(node) for node in spec.formula.variables)
        unit = "day" if spec.kinds[name] in DATED else "unit"
        for context in self.contexts(axes):
            kept, fixed = {other: [value] for other, value in context.items()} | {name: ends}, self.fixed(*context)
            if jumps or len(self.grid.values(name)) > 1:
                ends = list(self.fit.span(name))
                step = f"a change in {name} from {self.grid.shown(name, ends[0])} to {self.grid.shown(name, ends[1])}"
                yield self.sentence(context, step, np.diff(averaged(self.grid, kept | {name: ends}, fixed)))
                continue
            slopes = gradient(self.grid, name, kept, fixed)
            if _alike(slopes):
                yield self.sentence(context, f"each further {unit} of {name}", slopes[:, :1])
            elif _alike(slopes * ends):
                low, high = self.fit.span(name)
                words, factor = ("doubling of", 2.0) if high >= 4 * low else ("rise of 10% in", 1.1)
                yield self.sentence(context, f"each {words} {name}", slopes[:, :1] * ends[0] * np.log(factor))
            else:
                for at, value in enumerate(ends):
                    sentence = self.sentence(
                        context | {name: value}, f"a further {unit} of {name}", slopes[:, at : at + 1]
                    )
                    yield sentence if at or context else f"The relation with {name} is curved. {sentence}"

    def of_factor(self, name: str) -> Iterator[str]:
        grid = self.grid
        others = [*grid.outers(name), *self.grid.partners(name)]
        axes = {other: grid.levels.get(other) or [float(f"{grid.mean(other):.4g}")] for other in others}
        for context in self.contexts(axes):
            kept = {other: [value] for other, value in context.items()}
            levels = [cell[-1] for cell in existing_cells(grid, kept | {name: grid.levels[name]})][
                : SENTENCES_A_PREDICTOR + 2
            ]
            means = averaged(grid, kept | {name: levels}, self.fixed(name, *context))
            for at, label in enumerate(levels[1:], 1):
                yield self.sentence(
                    context, f"having {name} {label} rather than {levels[0]}", means[:, [at]] - means[:, :1]
                )

    def sentence(self, context: dict[str, Any], step: str, combination: Matrix) -> str:
        found = self.fit.predictor_at([step], combination)
        change = np.ravel([found.estimate, *found.interval(self.level)])
        return _capitalised(f"{self.where(context)}{step} goes with {self.amount(change)}.")

    def amount(self, change: Any) -> str:
        """An estimate and its limits, as a change in the response."""
        response = self.fit.spec.formula.response.text.strip("`")
        if np.isnan(change[0]):
            return "a change that these data cannot estimate"
        if np.isinf(change[0]):
            side = "higher" if change[0] > 0 else "lower"
            return f"a {side} mean of {response} (with no finite estimate, since a level has only one outcome)"
        scaled = change_in_response(self.fit, change)
        change, sign, response = scaled.values, scaled.sign, scaled.quantity
        more, less = ("higher", "lower") if scaled.is_chance else ("more", "less")
        digits = next((count for count in range(3, 12) if len({rough(one, count) for one in change}) == 3), 3)
        estimate, low, high = (f"{rough(abs(value), digits)}{sign}" for value in change)
        text, interval = f"{estimate} {more if change[0] >= 0 else less} {response}", f"{100 * self.level:g}% CI"
        if np.isnan(change[1]):
            return text
        if change[1] < 0 < change[2]:
            return f"{text}, but the direction is not settled: {interval} {low} {less} to {high} {more}"
        return f"{text}, {interval} {low} to {high}" if change[0] > 0 else f"{text}, {interval} {high} to {low}"


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _alike(columns: Matrix) -> bool:
    return bool(np.all(np.ptp(columns, axis=1) <= 1e-6 * np.abs(columns).max(axis=1) + 1e-9 * np.abs(columns).max()))
