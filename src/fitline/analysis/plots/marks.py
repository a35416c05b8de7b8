"""What a plot is made of. Marks of one `group` share a colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fitline.arrays import Indices, Mask, Matrix, Vector

NEUTRAL, MISSING = -1, -2  # groups that take none of the colours


@dataclass(frozen=True, slots=True)
class Shading:
    """A column that colours points: each one's group or, with `limits`, its number. NaN is a missing value."""

    name: str
    values: Vector
    limits: tuple[float, float] | None = None
    dates: bool = False
    log: bool = False
    with_bar: bool = True


@dataclass(frozen=True, slots=True)
class Key:
    """An entry of the legend, for the points of one group."""

    group: int
    label: str


@dataclass(frozen=True, slots=True)
class Points:
    x: Vector
    y: Vector
    rows: Indices | None = None  # their numbers in the data as given
    named: Sequence[int] = ()  # the points that carry their number
    groups: Indices | None = None
    typical: Mask | None = None  # false for extreme rows that were added to a sample
    always_dots: bool = False
    names: Sequence[str] = ()  # of the named points, if they are not rows
    shading: Shading | None = None  # takes the place of `groups`
    logged: tuple[bool, bool] = (False, False)  # the axes on whose log scale a density is binned


@dataclass(frozen=True, slots=True)
class Line:
    """A guide, or the line of identity, does not widen the axes."""

    x: Vector
    y: Vector
    style: Literal["fit", "bold", "smooth", "guide", "identity"] = "fit"
    group: int = 0
    label: str = ""
    beyond: bool = False  # whether it lies outside the data, and so is dashed
    equation: str = ""  # it follows the label in the legend; that of a line with no label is for the title

    @property
    def entry(self) -> str:
        return f"{self.label}: {self.equation}" if self.label and self.equation else self.label


@dataclass(frozen=True, slots=True)
class Strands:
    """Many thin lines behind all else, each as a row of x and y for each of its points."""

    lines: Sequence[Matrix]
    groups: Indices


@dataclass(frozen=True, slots=True)
class Level:
    """A guide across the whole panel."""

    at: float
    upright: bool = False
    solid: bool = False


@dataclass(frozen=True, slots=True)
class Band:
    x: Vector
    low: Vector
    high: Vector
    group: int = 0
    faint: bool = False
    label: str = ""


@dataclass(frozen=True, slots=True)
class Intervals:
    at: Vector
    estimate: Vector
    low: Vector
    high: Vector
    group: int = 0
    label: str = ""
    sideways: bool = False


@dataclass(frozen=True, slots=True)
class Labels:
    """A short text above each place, or to its right."""

    x: Vector
    y: Vector
    texts: Sequence[str]
    group: int = 0
    sideways: bool = False


@dataclass(frozen=True, slots=True)
class Stems:
    x: Vector
    start: Vector
    end: Vector


@dataclass(frozen=True, slots=True)
class Bars:
    edges: Vector
    heights: Vector
    group: int | None = None
    base: Vector | None = None  # of stacked bars


@dataclass(frozen=True, slots=True)
class Rug:
    """Where the rows lie along x, in a panel that has no points."""

    x: Vector


@dataclass(frozen=True, slots=True)
class Contours:
    x: Vector
    y: Vector
    heights: Matrix  # a row for each y; blank where missing
    limits: tuple[float, float]  # of the colours, which panels of one surface share
    quantity: str


type Mark = Points | Line | Strands | Level | Band | Intervals | Labels | Stems | Bars | Rug | Contours | Key


@dataclass(frozen=True, slots=True)
class Zeros:
    """A strip at the low end of a log axis, for the values that have no logarithm."""

    at: float
    edge: float
    label: str


@dataclass(frozen=True, slots=True)
class Scale:
    """That of an axis. A limit that is not given follows the marks."""

    log: bool = False
    low: float | None = None
    high: float | None = None
    zeros: Zeros | None = None


@dataclass(frozen=True, slots=True)
class Panel:
    x_label: str
    y_label: str
    marks: Sequence[Mark]
    title: str = ""
    hint: str = ""
    x_ticks: Sequence[str] | None = None  # the names of positions 0, 1, 2 and so on
    y_ticks: Sequence[str] | None = None  # the same, from the top
    dates: bool = False  # whether x counts days
    legend: str = ""
    y_dates: bool = False
    equal_axes: bool = False  # whether a unit is as long on one axis as on the other, as on a map
    bare: bool = False  # whether it has no axes, and holds only a key
    x_scale: Scale = Scale()
    y_scale: Scale = Scale()


@dataclass(frozen=True, slots=True)
class Sheet:
    panels: Sequence[Panel | None]
    note: str = ""
    matrix: bool = False  # whether the panels are small, and make a square
