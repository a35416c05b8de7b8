"""`s` and `te`: the smooths of an additive model, in coordinates in which each penalty is diagonal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Any, ClassVar, Self

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.design import limits
from fitline.design.bases.basis import Basis
from fitline.design.bases.distinct import Distinct
from fitline.design.bases.margins import Functions, Margin, functions_json
from fitline.design.formula.nodes import Call, Constant, Node, column_names
from fitline.errors import FormulaError
from fitline.linalg.smoothers.cubic import Curves


@dataclass(frozen=True, slots=True)
class Shape:
    """What each margin has seen, until that is settled into its functions."""

    seen: tuple[Distinct, ...] = ()
    functions: tuple[Functions, ...] = ()
    sampled: bool = False  # whether knots were chosen from a sample of the distinct values
    # Of the columns over the fitted rows. A smooth that multiplies a number is not centred, and has a constant too.
    means: Vector | None = None

    def merge(self, other: Shape) -> Shape:
        return Shape(tuple(map(Distinct.merge, self.seen, other.seen, strict=True)))

    def take(self, rows: Indices | int) -> Shape:
        return self


@dataclass(frozen=True, kw_only=True)
class Smooth(Basis[Shape]):
    """It learns from the fitted rows alone."""

    parameters: ClassVar[tuple[str, ...]] = ("x", "y", "z", "k", "bs", "by", "period")
    lists = ("k", "bs")
    gives_matrix = True

    margins: tuple[Margin, ...]

    @classmethod
    def of(cls, call: Call) -> Self:
        operands = tuple(call.arguments[name] for name in "xyz" if name in call.arguments)
        if not all(map(column_names, operands)):
            raise FormulaError(f"In {call.text}, give the options by name, as in s(x, k=20).")
        if len({node.text for node in operands}) < len(operands):
            raise FormulaError(f"{call.text} names a variable twice.")
        margins = _crossed_margins(call, operands) if call.function == "te" else (_single_margin(call, operands),)
        if "period" in call.arguments and all(margin.basis != "cc" for margin in margins):
            raise FormulaError(f"period in {call.text} needs bs='cc'.")
        if prod(margin.k for margin in margins) > limits.SMOOTH_COLUMNS:
            raise FormulaError(f"A smooth has at most {limits.SMOOTH_COLUMNS} columns. Lower k in {call.text}.")
        return cls(call, margins=margins)

    @property
    def operands(self) -> list[Node]:
        return [node for margin in self.margins for node in margin.operands]

    @property
    def by(self) -> Node | None:
        return self.call.arguments.get("by")

    @property
    def label(self) -> str:
        """As in mgcv, without the options."""
        return f"{self.call.function}({','.join(node.text for node in self.operands)})"

    @property
    def suffixes(self) -> list[str]:
        """With the constant, which a centred smooth lacks, there is one more."""
        return [f".{number}" for number in range(1, prod(margin.size + 1 for margin in self.margins))]

    def _by_margin(self, values: Matrix) -> list[Matrix]:
        return np.split(np.atleast_2d(values), len(self.margins))

    def learn(self, values: Matrix) -> Shape:
        return Shape(tuple(map(Distinct.of, self._by_margin(values))))

    def settled(self, state: Shape) -> Shape:
        functions = [one.functions(seen, self.call.text) for one, seen in zip(self.margins, state.seen, strict=True)]
        return Shape(functions=tuple(functions), sampled=any(seen.sampled for seen in state.seen))

    def shortfall(self, state: Shape) -> str | None:
        return None

    def stacked(self, states: Sequence[Shape | None]) -> Shape:
        raise FormulaError(f"{self.call.text} cannot be learnt for each group.")

    def uncentred(self, values: Matrix, state: Shape) -> Matrix:
        """All columns but the constant."""
        each = [one.at(points) for one, points in zip(state.functions, self._by_margin(values), strict=True)]
        return each[0] if len(each) == 1 else reduce(_crossed, map(_after_constant, each))[1:]

    def totals(self, values: Matrix, state: Shape) -> Vector:
        """The sums of those columns."""
        match state.functions:
            case (Curves() as curves,):
                return curves.totals(values)
        return np.asarray(self.uncentred(values, state).sum(axis=1))

    def columns(self, values: Matrix, learnt: Mapping[str, Shape]) -> Matrix:
        state = learnt[self.call.text]
        found = self.uncentred(values, state)
        return _after_constant(found) if state.means is None else np.subtract(found, state.means[:, None], order="C")

    def penalties(self, state: Shape) -> Matrix:
        """A row for each margin: what each column's squared coefficient adds to the roughness along it."""
        grids = np.meshgrid(*(np.append(0.0, one.roughness) for one in state.functions), indexing="ij")
        found = np.array([grid.ravel() for grid in grids])
        return found if state.means is None else found[:, 1:]

    def to_json(self, state: Shape) -> dict[str, Any]:
        means = None if state.means is None else state.means.tolist()
        return {"functions": list(map(functions_json, state.functions)), "sampled": state.sampled, "means": means}

    def from_json(self, saved: Mapping[str, Any]) -> Shape:
        functions = [margin.from_json(one) for margin, one in zip(self.margins, saved["functions"], strict=True)]
        state = Shape(functions=tuple(functions), sampled=bool(saved["sampled"]))
        if saved["means"] is None:
            return state
        means = np.array(saved["means"], float)
        if means.shape != (len(self.suffixes),) or not np.isfinite(means).all():
            raise ValueError(f"the means are not those of {self.call.text}")
        return replace(state, means=means)


def _after_constant(columns: Matrix) -> Matrix:
    return np.vstack([np.ones(columns.shape[1]), columns])


def _crossed(first: Matrix, second: Matrix) -> Matrix:
    return (first[:, None] * second).reshape(len(first) * len(second), -1)


def _single_margin(call: Call, operands: tuple[Node, ...]) -> Margin:
    (basis,), (k,) = _option(call, "bs", "tp", 1), _option(call, "k", 10.0 if len(operands) == 1 else 30.0, 1)
    if basis == "re":
        raise FormulaError(f"A random effect is written (1 | {operands[0].text}), not {call.text}.")
    if len(operands) > (2 if basis == "tp" else 1):
        raise FormulaError(f"{call.text} has too many variables. s() takes one, or two for a map; te() takes three.")
    return _margin(call, operands, basis, k, among=("tp", "cr", "cc"))


def _crossed_margins(call: Call, operands: tuple[Node, ...]) -> tuple[Margin, ...]:
    options = zip(
        operands, _option(call, "bs", "cr", len(operands)), _option(call, "k", 5.0, len(operands)), strict=True
    )
    return tuple(_margin(call, (node,), basis, k, among=("cr", "cc")) for node, basis, k in options)


def _margin(call: Call, operands: tuple[Node, ...], basis: Any, k: Any, among: Sequence[str]) -> Margin:
    if basis not in among:
        raise FormulaError(f"bs in {call.text} must be {' or '.join(map(repr, among))}.")
    least = 4 if basis == "cc" else len(operands) + 2
    if not (isinstance(k, float) and k.is_integer() and k >= least):
        raise FormulaError(f"k in {call.text} must be a whole number of {least} or more.")
    (period,) = _option(call, "period", None, 1) if basis == "cc" else (None,)
    if basis == "cc" and not (isinstance(period, float) and period > 0):
        raise FormulaError(f"{call.text} needs the length of its cycle as a number, such as period=12 for months.")
    return Margin(operands, basis, int(k), period)


def _option(call: Call, name: str, default: Any, count: int) -> list[Any]:
    """Its value for each margin, or None where that is not a plain number or text."""
    if (given := call.arguments.get(name)) is None:
        return [default] * count
    nodes = given.children() if isinstance(given, Call) and given.function == "c" else [given] * count
    if len(nodes) != count:
        raise FormulaError(f"{name} in {call.text} takes one value{' for each variable' if count > 1 else ''}.")
    return [node.value if isinstance(node, Constant) else None for node in nodes]
