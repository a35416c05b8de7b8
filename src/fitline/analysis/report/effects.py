"""One linear predictor of a fit, as sentences ask about it. A model with extra zeros has two."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from fitline.analysis.marginal.averages import existing_cells
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.report.evidence import Evidence, term_evidence
from fitline.analysis.report.pieces import steps_of, where
from fitline.analysis.report.scales import Quantity, quantity_of, spoken
from fitline.arrays import Matrix
from fitline.design.bases.table import smooths_in
from fitline.design.coding import CodedTerm
from fitline.design.formula.nodes import column_names
from fitline.design.formula.zeros import PREFIX
from fitline.errors import listing
from fitline.fit.capabilities import LinearPredictor, RobustWeights
from fitline.fit.labelling import Labelling
from fitline.fit.nesting import Nest
from fitline.inference.estimates import Estimates

type Context = dict[str, Any]  # one value for each of some columns


@dataclass(frozen=True)
class _PartGrid(Grid):
    """A part's design cannot read the rows by itself, so the whole model says what they hold."""

    whole: Grid

    @cached_property
    def levels(self) -> dict[str, list[Any]]:
        return {name: values for name, values in self.whole.levels.items() if name in self.fit.spec.predictors}

    @cached_property
    def nests(self) -> list[Nest]:
        return [nest for nest in self.whole.nests if {nest.inner, *nest.outers} <= set(self.factors.values())]

    def mean(self, name: str) -> float:
        return self.whole.mean(name)

    def values(self, name: str) -> list[Any]:
        return self.whole.values(name)


@dataclass(frozen=True)
class Effects:
    fit: LinearPredictor
    grid: Grid  # of this predictor's own design
    quantity: Quantity
    labels: Labelling
    level: float
    tests: Callable[[], dict[str, Evidence]]  # they may take refits, and many sentences need none
    first: int = 0  # the place of its first coefficient among the fit's
    prefix: str = ""  # of its terms' names

    @cached_property
    def terms(self) -> dict[tuple[str, ...], list[CodedTerm]]:
        """Those that are no smooths, by the columns that they take in: x and its square count as one."""
        spec, found = self.grid.fit.spec, dict[frozenset[str], tuple[tuple[str, ...], list[CodedTerm]]]()
        for term in spec.terms:
            nodes = [part.variable for part in term.parts]
            names = tuple(name for name in column_names(*nodes) if name in spec.predictors)
            if names and not smooths_in(*nodes):
                found.setdefault(frozenset(names), (names, []))[1].append(term)
        return dict(found.values())

    @cached_property
    def nested(self) -> set[str]:
        grid = self.grid
        return {name for inner in grid.levels if grid.outers(inner) for name in (inner, *grid.outers(inner))}

    def has_term(self, names: set[str]) -> bool:
        return any(names == set(own) for own in self.terms)

    def test_of(self, names: tuple[str, ...]) -> Evidence:
        terms = self.terms.get(names, [])
        if len(names) == 1 and any(len(term.columns) == len(self.grid.levels.get(names[0], ())) for term in terms):
            return Evidence()  # without an intercept, the table tests that all the means are zero
        if len(terms) == 1:
            return self.tests().get(self.prefix + terms[0].label, Evidence())
        if not terms or any(set(names) < set(other) for other in self.terms):
            return Evidence()
        columns = [at for term in terms for at in term.columns if not self.fit.aliased[self.first + at]]
        return self.joint_test(np.eye(self.grid.fit.spec.size)[:, columns])

    def joint_test(self, differences: Matrix) -> Evidence:
        if not (self.fit.has_errors and differences.size):
            return Evidence()
        return Evidence.of_wald(self.fit.joint_test(self._multipliers(differences), np.zeros(differences.shape[1])))

    def estimated(self, differences: Matrix) -> Estimates:
        """At differences of the predictor's columns. The last row is the offset, which is no part of an effect."""
        count = differences.shape[1]
        if self.grid.fit is self.fit:
            return self.fit.predictor_at([""] * count, np.vstack([differences[:-1], np.zeros(count)]))
        assert isinstance(self.grid.fit, LinearPredictor)
        found = self.fit.combined([""] * count, self._multipliers(differences), np.zeros(count), "two-sided")
        unknown = np.isnan(self.grid.fit.predictor_at([""] * count, differences).estimate)
        return replace(found, estimate=np.where(unknown, np.nan, found.estimate))

    def _multipliers(self, differences: Matrix) -> Matrix:
        size, multipliers = self.grid.fit.spec.size, np.zeros((differences.shape[1], len(self.fit.aliased)))
        multipliers[:, self.first : self.first + size] = differences[:size].T
        return multipliers

    def label(self, name: str) -> str:
        return self.labels.given.get(self.grid.factors.get(name, name)) or self.labels.column(name)

    def interval(self, limits: str, method: str = "") -> str:
        return f"{method}{100 * self.level:g}% CI {limits}" if limits else ""

    def partners(self, name: str) -> list[str]:
        """Within one part of a model with extra zeros, those of the other part do not count."""
        found = self.grid.partners(name)
        if self.grid.fit is self.fit:
            return found
        return [other for other in found if any({name, other} <= set(names) for names in self.terms)]

    def level_name(self, name: str, level: Any) -> str:
        """A level that is no word needs its column's name."""
        text = self.grid.shown(name, level)
        return text if len(text) > 1 and text[0].isalpha() else f"{self.label(name)} {text}"

    def middle(self, name: str) -> float:
        return self._rounded(name, self.grid.mean(name))

    def low_and_high(self, name: str) -> list[float]:
        if len(values := self.grid.values(name)) > 1:
            return values
        return [self._rounded(name, (self.grid.mean(name) + end) / 2) for end in self.grid.fit.span(name)]

    def _rounded(self, name: str, value: float) -> float:
        """So that the value in a sentence is the one that was used."""
        low, high = self.grid.fit.span(name)
        size = min(high - low or 1.0, abs(value) or 1.0)
        digits = 1 - int(np.floor(np.log10(size)))
        if self.grid.fit.spec.kinds[name] == "date":  # whole days
            digits = min(digits, 0)
        return float(np.clip(round(value, digits), low, high))

    def fixed(self, *varying: str) -> dict[str, list[Any]]:
        """Nested factors are averaged over instead, since their first levels need not occur together."""
        return {name: values[:1] for name, values in self.grid.levels.items() if name not in {*varying, *self.nested}}

    def contexts(self, names: list[str]) -> Iterator[Context]:
        axes = {name: self.grid.levels.get(name) or self._typical(name) for name in names}
        return (dict(zip(axes, values, strict=True)) for values in existing_cells(self.grid, axes))

    def _typical(self, name: str) -> list[float]:
        """A low and a high value may lie on one side of a threshold."""
        return [(step[0].low + step[0].high) / 2 for step in steps_of(self.grid, name)] or self.low_and_high(name)

    def _place(self, name: str, value: Any) -> str:
        steps = steps_of(self.grid, name)
        for step in steps:
            if any(piece.holds(value) for piece in step):
                every = sorted((piece for one in steps for piece in one), key=lambda piece: (piece.low, piece.high))
                return where(self.grid, name, self.label(name), every, step)
        return f"{self.label(name)} = {self.grid.shown(name, value)}"

    def where(self, context: Context) -> str:
        parts = [self._place(name, value) for name, value in context.items()]
        has_levels = any(len(self.grid.values(name)) > 1 or steps_of(self.grid, name) for name in context)
        preposition = "for" if has_levels else "at"
        return f"{preposition} {listing(parts)}, " if parts else ""


def effects_of(grid: Grid, level: float, labels: Labelling) -> list[Effects]:
    fit = grid.fit
    assert isinstance(fit, LinearPredictor)
    quantity, tests = quantity_of(fit, labels), cache(lambda: term_evidence(fit))
    if isinstance(fit, RobustWeights):  # it estimates no mean
        quantity = replace(quantity, noun="the fitted value")
    if not fit.spec.formula.zeros:
        return [Effects(fit, grid, quantity, labels, level, tests)]
    counts, zeros = fit.designs()
    of_counts = replace(quantity, name=f"{quantity.name} (apart from extra zeros)")
    name = f"the odds of an extra zero in {spoken(fit.spec.formula.response, labels)}"
    of_zeros = Quantity(name, "the odds", log_ratio=1.0, is_plural=True)
    return [
        Effects(fit, _PartGrid(counts, grid), of_counts, labels, level, tests),
        Effects(fit, _PartGrid(zeros, grid), of_zeros, labels, level, tests, first=counts.spec.size, prefix=PREFIX),
    ]
