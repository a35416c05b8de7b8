"""`poly`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fitline.arrays import Matrix, Vector
from fitline.design import limits
from fitline.design.bases.basis import flag
from fitline.design.bases.moment_basis import MomentBasis
from fitline.design.bases.moments import Moments
from fitline.design.formula.nodes import Call, Constant
from fitline.errors import FormulaError


@dataclass(frozen=True, kw_only=True)
class Polynomial(MomentBasis):
    """Polynomials that are orthogonal over the rows, or plain powers if `raw`."""

    parameters = ("x", "degree", "raw")
    flags = ("raw",)
    gives_matrix = True

    raw: bool

    @classmethod
    def of(cls, call: Call) -> Self:
        return cls(call, raw=flag(call, "raw", default=False), degree=_degree(call))

    @property
    def learns(self) -> bool:
        return not self.raw

    @property
    def suffixes(self) -> list[str]:
        return [str(power) for power in range(1, self.degree + 1)] if self.degree > 1 else [""]

    @property
    def distinct_values_needed(self) -> int:
        return self.degree + 1

    def columns(self, values: Vector, learnt: Mapping[str, Moments]) -> Matrix:
        if self.raw:
            return np.array([values**power for power in range(1, self.degree + 1)])
        return learnt[self.call.text].polynomials(values)


def _degree(call: Call) -> int:
    given = call.arguments.get("degree")
    if given is None:
        return 1
    value = given.value if isinstance(given, Constant) else None
    if not (isinstance(value, float) and value.is_integer() and 1 <= value <= limits.POLY_DEGREE):
        raise FormulaError(f"The degree in {call.text} must be a whole number from 1 to {limits.POLY_DEGREE}.")
    return int(value)
