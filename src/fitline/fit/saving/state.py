"""A kind's saved values: written in JSON's types, and read back with their types and shapes checked."""

import base64
import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from fitline.arrays import Indices, Matrix, Vector

LARGEST_COUNT = 2**53


class Inconsistent(ValueError):
    """A saved value is absent, or is not what the rest of the model implies."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise Inconsistent(what)


def plain(value: Any) -> Any:
    """In JSON's types, which have no missing or infinite number."""
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return _packed(value)
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _packed(matrix: Matrix) -> dict[str, Any]:
    """As bytes, which take half the room of digits."""
    upper = matrix.shape[0] == matrix.shape[1] and not np.tril(matrix, -1).any()
    values = matrix[np.triu_indices(len(matrix))] if upper else matrix
    return {"upper": upper, "float64": base64.b64encode(values.astype("<f8").tobytes()).decode()}


def _number(value: Any, name: str) -> float:
    require(type(value) in (int, float) or value in ("nan", "inf", "-inf"), name)
    return float(value)


class State:
    """A JSON object. Each method refuses a value that is not of its type."""

    def __init__(self, values: Any) -> None:
        require(isinstance(values, dict), "an object")
        self.values: dict[str, Any] = values

    def has(self, name: str) -> bool:
        return self.values.get(name) is not None

    def _value(self, name: str, *types: type) -> Any:
        require(type(self.values.get(name)) in types, name)
        return self.values[name]

    def part(self, name: str) -> State:
        return State(self._value(name, dict))

    def parts(self, name: str) -> list[State]:
        return [State(one) for one in self._value(name, list)]

    def flag(self, name: str) -> bool:
        return bool(self._value(name, bool))

    def text(self, name: str, choices: Collection[str] | None = None) -> str:
        text: str = self._value(name, str)
        require(choices is None or text in choices, name)
        return text

    def optional_text(self, name: str) -> str | None:
        return self.text(name) if self.has(name) else None

    def texts(self, name: str) -> list[str]:
        """No two of them are the same."""
        texts: list[str] = self._value(name, list)
        require(all(isinstance(text, str) for text in texts) and len(set(texts)) == len(texts), name)
        return texts

    def count(self, name: str, low: int = 0, high: int = LARGEST_COUNT) -> int:
        count: int = self._value(name, int)
        require(low <= count <= high, name)
        return count

    def counts(self, name: str, length: int, low: int = 0, high: int = LARGEST_COUNT) -> Indices:
        counts = self._value(name, list)
        require(len(counts) == length and all(type(count) is int and low <= count <= high for count in counts), name)
        return np.array(counts, np.intp)

    def length(self, name: str) -> int:
        return len(self._value(name, list))

    def number(self, name: str, low: float = -math.inf, high: float = math.inf, finite: bool = True) -> float:
        number = _number(self.values.get(name), name)
        require(not (number < low or number > high) and (math.isfinite(number) or not finite), name)
        return number

    def vector(self, name: str, length: int, finite: bool = True) -> Vector:
        vector = np.array([_number(value, name) for value in self._value(name, list)], float)
        require(len(vector) == length and (np.isfinite(vector).all() or not finite), name)
        return vector

    def square(self, name: str, size: int, finite: bool = True) -> Matrix:
        return self.matrix(name, (size, size), finite)

    def matrix(self, name: str, shape: tuple[int, int], finite: bool = True) -> Matrix:
        packed, (rows, columns) = self.part(name), shape
        values = np.frombuffer(base64.b64decode(packed.text("float64"), validate=True), "<f8")
        upper = packed.flag("upper")
        require(rows == columns or not upper, name)
        require(len(values) == (rows * (rows + 1) // 2 if upper else rows * columns), name)
        require(np.isfinite(values).all() or not finite, name)
        if not upper:
            return values.reshape(shape).astype(float)
        matrix = np.zeros(shape)
        matrix[np.triu_indices(rows)] = values
        return matrix
