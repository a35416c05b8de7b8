"""A transformed response, taken apart so that values can be brought back to the scale of the data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from fitline.arrays import Vector
from fitline.design.formula.nodes import Call, Chain, Name, Node, Prefixed
from fitline.design.scope import Scope

STEP = 1e-100  # an imaginary step this small gives an exact derivative (Squire and Trapp 1998)
_NO_ROWS = Scope(np.empty((1, 1)), slots={}, labelled={}, kinds={}, learnt={}, positions=range(1))
_LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True, slots=True)
class _Step:
    """One function of the transformation: its inverse, and the range of its values."""

    name: str
    undo: Callable[[Any], Any]
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True, slots=True)
class Transform:
    """`base` is the expression that is left once the steps, outermost first, are undone."""

    base: Node
    steps: tuple[_Step, ...]

    @property
    def names(self) -> list[str]:
        """The steps other than changes of unit: log, root, reciprocal or arcsine."""
        return [step.name for step in self.steps if step.name]

    def back(self, values: Vector) -> Vector:
        """The values on the base's scale. One that is outside the transformation's range goes to the range's end."""
        with np.errstate(all="ignore"):
            for step in self.steps:
                values = step.undo(np.clip(values, step.low, step.high))
        return values

    def within_range(self, values: Vector) -> Vector:
        """The values, moved into the range that the transformation can give."""
        low, high = self.steps[0].low, self.steps[0].high
        return np.clip(values, 0.0 if self.names[:2] == ["arcsine", "root"] else low, high)

    def continued(self, values: Any) -> Any:
        """As `back`, by the same formula beyond the range too."""
        with np.errstate(all="ignore"):
            for step in self.steps:
                values = step.undo(values)
        return values

    def slope(self, values: Vector) -> Vector:
        """The derivative of `back`."""
        slope: Vector = self.continued(values + STEP * 1j).imag / STEP
        return slope

    def log_jacobian(self, values: Vector) -> float:
        """What is taken from the log density of these transformed values, to give that of the base."""
        if not self.steps:
            return 0.0
        with np.errstate(all="ignore"):
            stretch = np.abs(self.slope(values))
            total = float(np.log(stretch).sum())
        # At the edge of its range, a transformation's density is infinite.
        inside = stretch.min() > 1e-14 * np.median(stretch) or self.names == ["log"]
        return total if inside and np.isfinite(total) else np.nan


@lru_cache(maxsize=256)
def transform_of(node: Node, negative: bool = False) -> Transform:
    """`negative` says that the data are below zero, which decides the branch of a reciprocal."""
    steps: list[_Step] = []
    with np.errstate(all="ignore"):
        while peeled := _peeled(node, negative):
            node, steps = peeled[0], steps + peeled[1]
    return Transform(node, tuple(steps))


def _constant(node: Node) -> float | None:
    numeric = all(
        part.text == "pi" if isinstance(part, Name) else not isinstance(getattr(part, "value", 0), str)
        for part in node.walk()
    )
    learns = any(isinstance(part, Call) and part.function not in ("log", "sqrt", "exp") for part in node.walk())
    return float(_NO_ROWS.vector(node)[0]) if numeric and not learns else None


def _peeled(node: Node, negative: bool) -> tuple[Node, list[_Step]] | None:
    match node:
        case Prefixed(operator="(" | "+"):
            return node.operand, []
        case Prefixed(operator="-"):
            return node.operand, [_Step("", np.negative)]
        case Call():
            steps = _of_call(node)
            return None if steps is None else (node.arguments["x"], steps)
        case Chain(operators=(*earlier, operator), operands=(*rest, last)):
            left = Chain(_text_before(node), node.start, tuple(rest), tuple(earlier)) if earlier else rest[0]
            if (constant := _constant(last)) is not None:
                step = _with_right(operator, constant, negative)
                return (left, [step]) if step else None
            if (constant := _constant(left)) is not None:
                steps = _with_left(operator, constant, negative)
                return None if steps is None else (last, steps)
    return None


def _text_before(chain: Chain) -> str:
    return chain.text.removesuffix(chain.operands[-1].text).rstrip().removesuffix(chain.operators[-1]).rstrip()


def _of_call(call: Call) -> list[_Step] | None:
    if call.function in _LOG_BASES:
        base = _constant(call.arguments["base"]) if "base" in call.arguments else _LOG_BASES[call.function]
        return None if base is None else [_Step("log", lambda value: np.exp(value * np.log(base)))]
    known = {
        "I": [],
        "log1p": [_Step("log", np.exp), _Step("", lambda value: value - 1)],
        "sqrt": [_Step("root", np.square, 0.0)],
        "asin": [_Step("arcsine", np.sin, -np.pi / 2, np.pi / 2)],
    }
    return known.get(call.function)


def _reciprocal(negative: bool) -> _Step:
    tiny = float(np.nextafter(0, 1))  # whose reciprocal is infinite, and has a sign
    return _Step("reciprocal", lambda value: 1 / value, *((-np.inf, -tiny) if negative else (tiny, np.inf)))


def _power(value: Any, power: float) -> Any:
    """Continued to negative values as a whole power is."""
    sign = np.where(np.real(value) < 0, -1.0, 1.0)
    return (sign * value) ** power * (1.0 if abs(power % 2) < 1e-9 else sign)


def _with_right(operator: str, constant: float, negative: bool) -> _Step | None:
    if operator == "^" and constant:
        if constant == -1:
            return _reciprocal(negative)
        return _Step("root" if constant > 0 else "reciprocal", lambda value: _power(value, 1 / constant), 0.0)
    undoing = {"+": np.subtract, "-": np.add, "*": np.divide, "/": np.multiply}.get(operator)
    return _Step("", lambda value: undoing(value, constant)) if undoing else None


def _with_left(operator: str, constant: float, negative: bool) -> list[_Step] | None:
    if operator == "-":
        return [_Step("", lambda value: constant - value)]
    if operator == "/":
        return [_Step("", lambda value: value / constant), _reciprocal(negative)]
    step = _with_right(operator, constant, negative) if operator in "+*" else None
    return [step] if step else None
