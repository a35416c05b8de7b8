"""The factors of a smooth: one for `s`, and one for each variable of `te`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design.bases.distinct import Distinct
from fitline.design.formula.nodes import Node
from fitline.errors import DataError, counted
from fitline.linalg.smoothers.cubic import Curves, cubic_splines
from fitline.linalg.smoothers.thin_plate import Plates, thin_plate_curves, thin_plates

type Functions = Curves | Plates

# Of a thin-plate spline whose values were sampled. More would change its few smoothest functions very little.
SAMPLED_KNOTS, KNOTS_PER_FUNCTION = 200, 10
SAME_VALUE = 1e-10  # of the range; knots that are closer would leave the slope between them to rounding


@dataclass(frozen=True, slots=True)
class Margin:
    operands: tuple[Node, ...]
    basis: str  # tp, cr or cc
    k: int
    period: float | None

    @property
    def size(self) -> int:
        """The number of its functions besides the constant."""
        return self.k - (2 if self.basis == "cc" else 1)

    def functions(self, seen: Distinct, term: str) -> Functions:
        names = " and ".join(node.text for node in self.operands)
        values = self._values(seen)
        if (count := values.shape[-1]) < self.k:
            hint = f"Give k={count} or less." if count > len(self.operands) + 1 else "Use a plain term or a factor."
            found = counted(count - (self.basis == "cc"), "distinct value")
            raise DataError(f"{term} has k={self.k}, but the fitted rows have only {found} of {names}. {hint}")
        if self.basis != "tp":
            return cubic_splines(np.quantile(values, np.linspace(0, 1, self.k)), cyclic=self.basis == "cc")
        most = min(max(SAMPLED_KNOTS, KNOTS_PER_FUNCTION * self.k), count) if seen.sampled else count
        try:
            if values.ndim == 1:
                return thin_plate_curves(values[np.linspace(0, count - 1, most).round().astype(int)], self.k)
            _require_area(values, term)
            return thin_plates(values[:, :most], self.k)
        except np.linalg.LinAlgError:
            way = "bs='cr'" if values.ndim == 1 else "te() for variables in different units"
            raise DataError(
                f"The values of {names} are spread too unevenly for {term}. Take a log, lower k, or use {way}."
            ) from None

    def _values(self, seen: Distinct) -> Matrix:
        if len(self.operands) > 1:
            return seen.points
        values = seen.in_order()
        if self.period is not None:
            wrapped = np.sort((values - values[0]) % self.period)
            values = values[0] + np.append(wrapped[wrapped < self.period * (1 - 2 * SAME_VALUE)], self.period)
        return values if self.basis == "cr" else _apart(values)

    def from_json(self, saved: Mapping[str, Any]) -> Functions:
        arrays = {name: np.array(value, float) for name, value in saved.items() if name != "cyclic"}
        count, size = arrays["knots"].shape[-1], self.size
        found: Functions
        if len(self.operands) > 1:
            found, shapes = Plates(**arrays), {"knots": (2, count), "bumps": (count, size), "planes": (3, size)}
        else:
            found = Curves(**arrays, cyclic=self.basis == "cc")
            shapes = {"knots": (count,), "values": (count, size), "bends": (count, size)}
        shaped = all(arrays[name].shape == shape for name, shape in (shapes | {"roughness": (size,)}).items())
        ordered = isinstance(found, Plates) or (np.diff(found.knots) > 0).all()
        finite = all(np.isfinite(array).all() for array in arrays.values())
        if not (shaped and ordered and finite and count >= self.k and found.roughness.min() >= 0):
            raise ValueError("these are not the functions of the smooth")
        return found


def functions_json(functions: Functions) -> dict[str, Any]:
    return {name: value.tolist() for name, value in asdict(functions).items() if name != "cyclic"}


def _apart(values: Vector) -> Vector:
    return np.compress(np.diff(values, prepend=-np.inf) > SAME_VALUE * (values[-1] - values[0]), values)


def _require_area(points: Matrix, term: str) -> None:
    spreads = points.std(axis=1)
    if not spreads.all() or np.abs(np.corrcoef(points)).min() > 1 - 1e-12:
        raise DataError(f"The points of {term} lie on one straight line, which shows no surface. Smooth one variable.")
