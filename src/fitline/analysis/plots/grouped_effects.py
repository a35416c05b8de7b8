"""The data of a mixed model, with the population's line over each group's own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitline.analysis.plots.effects import CURVE_POINTS, Effects
from fitline.analysis.plots.marks import Line, Panel, Strands
from fitline.arrays import Indices, Vector
from fitline.data.columns import Chunk
from fitline.design.formula.nodes import column_names
from fitline.fit.mixed.conditional import chosen_levels
from fitline.fit.mixed.fit import Mixed

MOST_LINES = 60  # more than this make a haze, which shows no more than these do
LINE_POINTS = 25


@dataclass(frozen=True)
class GroupedEffects(Effects):
    @property
    def mixed(self) -> Mixed:
        assert isinstance(self.grid.fit, Mixed)
        return self.grid.fit

    @cached_property
    def levels(self) -> list[Indices]:
        """Each row's level of each grouping."""
        rows = self.cases.rows()
        return [group.codes(rows) for group in self.mixed.groups]

    @property
    def _groupings(self) -> list[str]:
        columns = set(self.mixed.spec.reader.request) - set(self.mixed.spec.predictors)
        return [name for name in columns if any(name in group.factor.name.split(":") for group in self.mixed.groups)]

    def panel(self, name: str) -> Panel:
        panel, colour = super().panel(name), None if self.colour == name else self.colour
        x = self.codes[name].astype(float) if name in self.codes else self.cases.column(name)
        if (shown := self._grouping(name, x)) is None:
            return replace(panel, hint=f"{panel.hint} The fit is the population's.".strip())
        group, present = self.mixed.groups[shown], np.unique(self.levels[shown])
        levels = chosen_levels(group, len(group.keys))
        levels = levels[np.isin(levels, present)][:MOST_LINES]
        which = f"each {group.factor.name}"
        if len(levels) < len(group.keys):
            which = f"{len(levels)} of the {len(group.keys):,} levels of {group.factor.name}"
        marks = [replace(mark, style="bold") if isinstance(mark, Line) else mark for mark in panel.marks]
        return replace(
            panel,
            marks=[self._strands(name, colour, x, shown=shown, levels=levels), *marks],
            hint=f"{panel.hint} Bold: the population. Thin: {which}.".strip(),
        )

    def _grouping(self, name: str, x: Vector) -> int | None:
        """The finest one within which the predictor varies, and by preference one that has its slope."""
        varying = [at for at, codes in enumerate(self.levels) if not _constant_within(codes, x)]
        sloping = [
            at
            for at in varying
            if any(name in column_names(*term.formula.variables) for term in self.mixed.groups[at].factor.terms)
        ]
        return next(iter(sloping + varying), None)

    def _fitted_at(self, chunk: Chunk) -> Vector:
        """The rows keep their groups' effects, so that they lie about their own lines."""
        return self._with_effects(chunk, dict(enumerate(self.levels)))

    def _with_effects(self, chunk: Chunk, levels: dict[int, Indices]) -> Vector:
        fit, rows = self.mixed, self.grid.rows(chunk)
        predictor = np.zeros(chunk.rows)
        for at, codes in levels.items():
            group = fit.groups[at]
            predictor += np.einsum("kn,kn->n", group.factor.columns(rows), group.effects[:, codes])
        return fit.family.mean(predictor + fit.evaluate(rows)[0])[0]

    def _strands(self, name: str, colour: str | None, x: Vector, *, shown: int, levels: Indices) -> Strands:
        """A line for each level, and for each colour that it has, over its own rows' range."""
        codes, colours = self.levels[shown], self.codes[colour] if colour else np.zeros(len(x), np.intp)
        rows = np.flatnonzero(np.isin(codes, levels))
        _, first, line = np.unique([codes[rows], colours[rows]], axis=1, return_index=True, return_inverse=True)
        owned = [x[rows[line.ravel() == at]] for at in range(len(first))]
        if name in self.codes:
            along = [np.unique(own) for own in owned]
        else:
            bends = self.bends(name, x.min(), x.max())
            count = int(np.clip(len(bends) // 3, LINE_POINTS, CURVE_POINTS))
            along = [self.view.evenly(name, own.min(), own.max(), count) for own in owned]
        xs, lengths = np.concatenate(along), list(map(len, along))
        like = np.repeat(rows[first], lengths)  # for each point, a row of its line
        setting: dict[str, Any] = self.held(name, colour)
        setting[name] = (self.grid.levels[name], xs.astype(np.intp)) if name in self.codes else (xs, np.arange(len(xs)))
        if colour:
            setting[colour] = self.grid.levels[colour], colours[like]
            xs = xs + self._dodge(colours[like]) if name in self.codes else xs
        holding = {at: other[like] for at, other in enumerate(self.levels) if _constant_within(codes, other)}
        ys = self.mixed.transform.back(self._with_effects(self.grid.chunk(setting, len(xs)), holding))
        return Strands(np.split(np.column_stack([xs, ys]), np.cumsum(lengths)[:-1]), colours[rows[first]])


def _constant_within(codes: Indices, values: Any) -> bool:
    some = np.zeros(codes.max() + 1)
    some[codes] = values
    return bool(np.all(some[codes] == values))
