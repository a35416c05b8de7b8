"""The fitted rows in memory: all of them or, of very many, a seeded sample and the extreme ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import overload

import numpy as np

from fitline.analysis.diagnostics.measures import influence_of
from fitline.arrays import Indices, Mask, Matrix, Vector
from fitline.data.columns import Chunk, joined
from fitline.data.sources.views import Subset
from fitline.design.bases.splines import Spline
from fitline.design.bases.table import bases_in, smooths_in
from fitline.design.formula.nodes import Name, Node, column_names
from fitline.design.reader import Rows
from fitline.design.scope import Scope
from fitline.fit.capabilities import Coefficients, Linearisation
from fitline.fit.model import Model
from fitline.fit.residuals import Linearised, Residuals
from fitline.inference.influence import Influence

SAMPLED_ROWS = 20_000  # a departure that is large enough to matter is plain in this many
SAMPLED_CELLS = 4_000_000
EXTREME_ROWS = 25  # by each of residual, leverage and Cook's distance


@dataclass(frozen=True)
class Cases:
    fit: Model
    chunk: Chunk
    positions: Indices  # in the fit's source
    typical: Mask  # false for the rows that are here only because they are extreme, or that say nothing of the errors

    @property
    def sampled(self) -> bool:
        return len(self.positions) < self.fit.tally.used

    @property
    def sample_note(self) -> str:
        return f"a seeded sample of {self.typical.sum():,} of the {self.fit.tally.used:,} rows, with the extreme ones"

    @property
    def plot_note(self) -> str:
        return f"Drawn from {self.sample_note}." if self.sampled else ""

    def column(self, name: str) -> Vector:
        values: Vector = self.scope.numbers[self.scope.slots[name]]
        return values

    @cached_property
    def numbers(self) -> Indices:
        return self.fit.source.row_numbers(self.positions)

    @cached_property
    def subset(self) -> Model:
        """The fit on these rows, with the source's other columns at hand."""
        return self.fit.on(Subset(self.fit.source, self.positions))

    def rows(self) -> Rows:
        """Anew each time, since a fit may use up their scope."""
        return _rows(self.fit, self.chunk)

    @cached_property
    def scope(self) -> Scope:
        return self.rows().scope

    @cached_property
    def found(self) -> Residuals:
        with np.errstate(all="ignore"):
            return self.fit.scaled_residuals(self.rows())

    @property
    def informative(self) -> Mask:
        """False for the rows that an infinite predictor fits exactly."""
        weights = self.found.weights
        return np.ones(len(self.positions), bool) if weights is None else weights != 0

    def of(self, fit: Model) -> Cases:
        """The same rows under another fit of the same design."""
        return self if fit is self.fit else _cases(fit, self.chunk, self.positions, self.typical)

    @cached_property
    def numeric_nodes(self) -> list[Node]:
        """The numeric variables, with those of a smooth in its place.

        Of several made from the same columns, such as x and its square, only the first.
        """
        spec, first = self.fit.spec, dict[tuple[str, ...], Node]()
        operands = {smooth.call.text: smooth.operands for smooth in smooths_in(*spec.formula.variables)}
        nodes = [inner for node in spec.formula.variables for inner in operands.get(node.text, [node])]
        for node in sorted(nodes, key=lambda node: not isinstance(node, Name)):
            if node.text not in spec.levels:
                first.setdefault(tuple(column_names(node)), node)
        return list(first.values())

    @cached_property
    def variables(self) -> dict[str, Vector]:
        """Their values. A spline has those of its variable, which none of its columns is in step with."""
        splines = [basis.call for basis in bases_in(*self.numeric_nodes) if isinstance(basis, Spline)]
        inner = {call.text: call.arguments["x"] for call in splines}
        return {node.text: self.scope.finite(inner.get(node.text, node))[0] for node in self.numeric_nodes}

    def plain_name(self, variable: str) -> str:
        """For a sentence: a spline or a polynomial is known by what it is a curve of."""
        inner = {basis.call.text: basis.call.arguments["x"].text for basis in bases_in(*self.numeric_nodes)}
        return inner.get(variable, variable)

    @cached_property
    def parametric_variables(self) -> dict[str, Vector]:
        """Those that no smooth follows."""
        smoothed = {node.text for smooth in smooths_in(*self.fit.spec.formula.variables) for node in smooth.operands}
        return {name: values for name, values in self.variables.items() if name not in smoothed}

    @cached_property
    def factors(self) -> dict[str, Indices]:
        spec = self.fit.spec
        return {
            node.text: spec.level_codes(node, self.scope) for node in spec.formula.variables if node.text in spec.levels
        }


@dataclass(frozen=True)
class LinearisedCases(Cases):
    fit: Linearisation

    @cached_property
    def found(self) -> Linearised:
        with np.errstate(all="ignore"):
            return self.fit.linearised(self.rows())

    @cached_property
    def influence(self) -> Influence:
        return influence_of(self.fit, self.found)

    @cached_property
    def frequencies(self) -> Vector | None:
        """The weights, where they can only be how many cases had each row's count, or its yes or no."""
        family, observed = self.fit.family, self.found.observed
        if not family.limits or (weights := self.rows().weights) is None:
            return None
        whole = (observed % 1 == 0).all() and (weights % 1 == 0).all()
        return weights if whole and weights.max() > 1 else None

    @cached_property
    def overdispersed(self) -> bool:
        dispersion = self.fit.dispersion()
        return dispersion is not None and dispersion.excessive and self.frequencies is None

    @cached_property
    def fair_influence(self) -> Influence:
        """That of one case where a row stands for many, and on the scale of the scatter that the data show."""
        found = self.influence
        if (counts := self.frequencies) is not None:
            root = np.sqrt(counts)
            return replace(found, pearson=found.pearson / root, deviance=found.deviance / root, hat=found.hat / counts)
        if self.overdispersed and (dispersion := self.fit.dispersion()):
            return replace(found, sigma=np.sqrt(dispersion.ratio), known_sigma=False)
        return found


def _cases(fit: Model, chunk: Chunk, positions: Indices, typical: Mask) -> Cases:
    if isinstance(fit, Linearisation):
        return LinearisedCases(fit, chunk, positions, typical)
    return Cases(fit, chunk, positions, typical)


@overload
def cases_of(fit: Linearisation, most: int = ...) -> LinearisedCases: ...
@overload
def cases_of(fit: Model, most: int = ...) -> Cases: ...
def cases_of(fit: Model, most: int = SAMPLED_ROWS) -> Cases:
    width = fit.rank if isinstance(fit, Coefficients) else 1
    fit, most = fit.verified(), min(most, max(SAMPLED_CELLS // max(width, 1), 4 * width))
    if fit.tally.read <= most:
        positions = drawn = np.arange(fit.tally.read)
    elif fit.tally.used <= most:
        positions = drawn = fit.per_row(lambda rows: [rows.scope.indices])[0]
    else:
        drawn = fit.sampled_positions(most)
        positions = np.union1d(drawn, _extremes(fit.examined() or fit, width))
    return cases_at(fit, positions, drawn)


def cases_at(fit: Model, positions: Indices, drawn: Indices | None = None) -> Cases:
    """Those of the positions that were `drawn`, by default all, are typical."""
    drawn = positions if drawn is None else drawn
    source = fit.source if len(positions) == fit.tally.read else Subset(fit.source, positions)
    chunk = joined(list(source.chunks(fit.spec.reader.request)))
    used = _rows(fit, chunk).scope.indices
    cases = _cases(fit, chunk.take(used), positions[used], np.isin(positions[used], drawn))
    if fit.family.limits and not cases.informative.all():
        return replace(cases, typical=cases.typical & cases.informative)
    return cases


def _rows(fit: Model, chunk: Chunk) -> Rows:
    with np.errstate(all="ignore"):
        return fit.spec.reader.usable(chunk, slice(0, chunk.rows), fit.spec.learnt)


def _extremes(fit: Model, width: int) -> Indices:
    def outermost(sizes: Matrix, positions: Indices) -> tuple[Matrix, Indices]:
        if len(positions) <= EXTREME_ROWS:
            return sizes, positions
        floors = np.partition(sizes, -EXTREME_ROWS, axis=1)[:, -EXTREME_ROWS]
        kept = np.unique(np.concatenate([_largest(row, floor) for row, floor in zip(sizes, floors, strict=True)]))
        return sizes[:, kept], positions[kept]

    def step(rows: Rows) -> tuple[Matrix, Indices]:
        if not isinstance(fit, Linearisation):
            return outermost(np.abs(fit.scaled_residuals(rows).deviance)[None], rows.scope.indices)
        found = influence_of(fit, fit.linearised(rows))
        return outermost(
            np.array([np.abs(found.deviance), found.hat, np.fmax(found.cooks_distance, 0)]), rows.scope.indices
        )

    def merge(first: tuple[Matrix, Indices], second: tuple[Matrix, Indices]) -> tuple[Matrix, Indices]:
        return outermost(np.hstack([first[0], second[0]]), np.append(first[1], second[1]))

    return fit.fold(step, merge, 2 * width + 8)[1]


def _largest(sizes: Vector, floor: float) -> Indices:
    """Of ties at the floor, the first, so that the choice does not depend on how the rows are cut into blocks."""
    near = np.flatnonzero(sizes >= floor)
    return near[np.argsort(-sizes[near], kind="stable")[:EXTREME_ROWS]]
