"""A smooth of two or three variables, as contours over the rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from fitline.analysis.plots.effects import Effects
from fitline.analysis.plots.marks import Contours, Mark, Panel, Points
from fitline.arrays import Indices, Matrix, Vector
from fitline.data.columns import Chunk
from fitline.fit.mixed.fit import Mixed

SIDE_POINTS = 120
TOO_FAR = 0.1  # of the sides, as in mgcv's plots
MOST_DOTS = 1000  # more would hide the surface
SLICE_SHARES = (1 / 6, 1 / 2, 5 / 6)
THINNEST_MAP = 10  # with equal axes, sides that differ more would make a sliver


@dataclass(frozen=True, slots=True)
class Slice:
    """The rows of one panel, and the values that set it apart from the surface's other panels."""

    rows: Indices
    setting: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class SurfacePlot:
    effects: Effects
    names: Sequence[str]  # across, up, and any along which it is sliced
    ends: Matrix  # a row for each of the first two
    factor: str | None  # each level of which has its own surface
    isotropic: bool
    quantity: str
    height_at: Callable[[Chunk], Vector]
    depends_on_others: bool

    def panels(self) -> Iterator[Panel]:
        slices = list(self._slices())
        across, up = (np.linspace(low, high, SIDE_POINTS) for low, high in self.ends)
        heights = [self._heights(one, across, up) for one in slices]
        stacked = np.array(heights)
        drawn = stacked[np.isfinite(stacked)]
        limits = float(drawn.min()), float(drawn.max())
        for one, own in zip(slices, heights, strict=True):
            marks: list[Mark] = [Contours(across, up, own, limits, self.quantity), self._points(one.rows)]
            yield Panel(
                x_label=self.names[0],
                y_label=self.names[1],
                marks=marks,
                title=self.effects.in_words(one.setting) if one.setting else "",
                hint=self._hint(one.rows),
                dates=self.effects.dated(self.names[0]),
                y_dates=self.effects.dated(self.names[1]),
                equal_axes=self._is_map,
            )

    @property
    def _sides(self) -> Vector:
        return np.asarray(np.ptp(self.ends, axis=1))

    @property
    def _is_map(self) -> bool:
        return self.isotropic and bool(self._sides.max() <= THINNEST_MAP * self._sides.min())

    @property
    def _held(self) -> dict[str, Any]:
        return self.effects.held(*self.names, self.factor)

    def _places(self, rows: Indices) -> Matrix:
        return np.column_stack([self.effects.cases.column(name)[rows] for name in self.names[:2]])

    def _slices(self) -> Iterator[Slice]:
        for level in self._levels():
            if len(self.names) == 2:
                yield level
                continue
            values = self.effects.cases.column(self.names[2])[level.rows]
            cuts = np.unique(np.quantile(values, SLICE_SHARES, method="nearest"))
            nearest = np.abs(values[:, None] - cuts).argmin(axis=1)
            for at, cut in enumerate(cuts):
                yield Slice(level.rows[nearest == at], level.setting | {self.names[2]: ([cut], 0)})

    def _levels(self) -> list[Slice]:
        if self.factor is None:
            return [Slice(np.arange(len(self.effects.cases.positions)), {})]
        codes, levels = self.effects.codes[self.factor], self.effects.grid.levels[self.factor]
        return [Slice(np.flatnonzero(codes == at), {self.factor: ([levels[at]], 0)}) for at in np.unique(codes)]

    def _heights(self, one: Slice, across: Vector, up: Vector) -> Matrix:
        # On a map a distance is the same in every direction.
        scale = np.sqrt(self._sides.prod()) if self._is_map else self._sides
        nodes = np.column_stack([side.ravel() for side in np.meshgrid(across, up)])
        tree = KDTree(np.unique(self._places(one.rows), axis=0) / scale)
        near = np.flatnonzero(np.isfinite(tree.query(nodes / scale, distance_upper_bound=TOO_FAR)[0]))
        places = {name: (nodes[:, at], near) for at, name in enumerate(self.names[:2])}
        heights = np.full(len(nodes), np.nan)
        heights[near] = self.height_at(self.effects.grid.chunk(self._held | one.setting | places, len(near)))
        return heights.reshape(len(up), len(across))

    def _points(self, rows: Indices) -> Points:
        if len(rows) > MOST_DOTS:
            rows = np.sort(np.random.default_rng(0).choice(rows, MOST_DOTS, replace=False))
        x, y = self._places(rows).T
        return Points(x, y, self.effects.cases.numbers[rows], always_dots=True)

    def _hint(self, rows: Indices) -> str:
        dots = f"{MOST_DOTS:,} of the rows" if len(rows) > MOST_DOTS else "the rows"
        if len(self.names) > 2:
            dots += f" nearest this {self.names[2]}"
        hint = f"Dots: {dots}. Blank: far from any."
        if isinstance(self.effects.grid.fit, Mixed):
            hint += " The surface is the population's."
        if self.depends_on_others and self._held:
            return f"The fit at {self.effects.in_words(self._held)}. {hint}"
        return hint
