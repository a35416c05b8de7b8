"""`bs` and `ns`: regression splines, with the knots and the columns that R gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.design import limits
from fitline.design.bases.basis import Basis
from fitline.design.formula.nodes import Call, Constant, Node, Prefixed
from fitline.errors import FormulaError, counted
from fitline.linalg.b_splines import b_splines


@dataclass(frozen=True, slots=True)
class Knots:
    """The values that were seen, until they are settled into `points`: the lowest, the knots and the highest."""

    seen: tuple[Vector, ...] = ()
    points: Matrix = field(default_factory=lambda: np.zeros(0))  # stacked, it has a last axis over groups or rows

    def merge(self, other: Knots) -> Knots:
        return Knots(self.seen + other.seen)

    def take(self, rows: Indices | int) -> Knots:
        return self if self.points.ndim == 1 else Knots(points=self.points[:, rows])


@dataclass(frozen=True, kw_only=True)
class Spline(Basis[Knots]):
    """Polynomial pieces, of which the outer ones go on beyond the data."""

    parameters: ClassVar[tuple[str, ...]] = ("x", "df", "knots", "degree")
    lists = ("knots",)
    gives_matrix = True

    degree: int
    size: int  # the number of columns
    given: tuple[float, ...] | None

    @classmethod
    def of(cls, call: Call) -> Self:
        degree = _whole(call, "degree", low=1, high=limits.SPLINE_DEGREE) or 3
        fewest = cls.columns_without_knots(degree)
        df, given = _whole(call, "df", low=fewest, high=limits.SPLINE_COLUMNS), _given_knots(call)
        size = (df or fewest) if given is None else fewest + len(given)
        if df not in (None, size):
            raise FormulaError(f"The knots in {call.text} make {counted(size, 'column')}. Leave out df.")
        return cls(call, degree=degree, size=size, given=given)

    @classmethod
    def columns_without_knots(cls, degree: int) -> int:
        return degree

    @property
    def knot_count(self) -> int:
        return self.size - self.columns_without_knots(self.degree)

    @property
    def suffixes(self) -> list[str]:
        return [str(number) for number in range(1, self.size + 1)] if self.size > 1 else [""]

    def learn(self, values: Vector) -> Knots:
        if len(values) and (self.given is not None or not self.knot_count):
            return Knots((np.array([values.min(), values.max()]),))
        return Knots((values.copy(),))

    def settled(self, state: Knots) -> Knots:
        if not sum(map(len, state.seen)):
            return state
        values = np.concatenate(state.seen)
        if self.given is not None:
            return Knots(points=np.array([values.min(), *self.given, values.max()]))
        points = np.quantile(values, np.linspace(0, 1, self.knot_count + 2))
        knots, low, high = points[1:-1], points[0], points[-1]
        # Where ties put a knot on an end, it moves an eighth of the way to the next knot.
        if (knots > low).any() and (knots < high).any():
            knots[knots == low] += (knots[knots > low].min() - low) / 8
            knots[knots == high] -= (high - knots[knots < high].max()) / 8
        return Knots(points=points)

    def shortfall(self, state: Knots) -> str | None:
        points, name = self.settled(state).points, self.call.arguments["x"].text
        if not len(points) or points[0] == points[-1]:
            return f"{self.call.text} needs several distinct values of {name}."
        if np.all((points[1:-1] > points[0]) & (points[1:-1] < points[-1])):
            return None
        if self.given is None:
            return f"Most values of {name} are its lowest or its highest, which leaves {self.call.text} no knots."
        return f"The knots of {self.call.text} must lie within the data, between {points[0]:g} and {points[-1]:g}."

    def stacked(self, states: Sequence[Knots | None]) -> Knots:
        spare = np.arange(self.knot_count + 2.0)
        return Knots(points=np.column_stack([spare if one is None else self.settled(one).points for one in states]))

    def columns(self, values: Vector, learnt: Mapping[str, Knots]) -> Matrix:
        return b_splines(values, learnt[self.call.text].points, self.degree)[1:]

    def to_json(self, state: Knots) -> dict[str, Any]:
        return {"points": state.points.tolist()}

    def from_json(self, saved: Mapping[str, Any]) -> Knots:
        state = Knots(points=np.array(saved["points"], float))
        sound = state.points.shape == (self.knot_count + 2,) and np.isfinite(state.points).all()
        if not sound or np.any(np.diff(state.points) < 0) or self.shortfall(state):
            raise ValueError(f"the knots are not those of {self.call.text}")
        return state


@dataclass(frozen=True, kw_only=True)
class NaturalSpline(Spline):
    """Cubic pieces that end without a bend, and go on as straight lines."""

    parameters = ("x", "df", "knots")

    @classmethod
    def columns_without_knots(cls, degree: int) -> int:
        return 1

    def columns(self, values: Vector, learnt: Mapping[str, Knots]) -> Matrix:
        points = learnt[self.call.text].points
        within = np.clip(values, points[0], points[-1])
        found = b_splines(within, points, 3)[1:]
        if np.any(within != values):
            found += (values - within) * b_splines(within, points, 3, derivative=1)[1:]
        bends = [b_splines(np.atleast_1d(end), points, 3, derivative=2)[1:].T for end in (points[0], points[-1])]
        straight = np.linalg.qr(np.stack(bends, axis=-1) + 0.0, mode="complete")[0][:, :, 2:]  # adding 0 unsigns a zero
        return np.asarray(straight[0].T @ found if len(straight) == 1 else np.einsum("nkj,kn->jn", straight, found))


def _whole(call: Call, option: str, *, low: int, high: int) -> int | None:
    given = call.arguments.get(option)
    if given is None:
        return None
    value = given.value if isinstance(given, Constant) else None
    if not (isinstance(value, float) and value.is_integer() and low <= value <= high):
        raise FormulaError(f"{option} in {call.text} must be a whole number from {low} to {high}.")
    return int(value)


def _given_knots(call: Call) -> tuple[float, ...] | None:
    def number(node: Node) -> float:
        match node:
            case Constant(value=float() as value):
                return value
            case Prefixed(operator="-"):
                return -number(node.operand)
        raise FormulaError(f"The knots in {call.text} must be numbers, as in knots=c(10, 20).")

    given = call.arguments.get("knots")
    if given is None:
        return None
    nodes = given.children() if isinstance(given, Call) and given.function == "c" else [given]
    if len(nodes) > limits.SPLINE_COLUMNS:
        raise FormulaError(f"A spline has at most {limits.SPLINE_COLUMNS} knots.")
    return tuple(sorted(map(number, nodes)))
