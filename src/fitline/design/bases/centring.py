"""`mean`, `center` and `scale`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fitline.arrays import Vector
from fitline.design.bases.basis import flag
from fitline.design.bases.moment_basis import MomentBasis
from fitline.design.bases.moments import Moments
from fitline.design.formula.nodes import Call


class Mean(MomentBasis):
    def columns(self, values: Vector, learnt: Mapping[str, Moments]) -> Vector:
        return np.asarray(learnt[self.call.text].mean, float)


class Center(MomentBasis):
    def columns(self, values: Vector, learnt: Mapping[str, Moments]) -> Vector:
        return np.asarray(values - learnt[self.call.text].mean)


@dataclass(frozen=True, kw_only=True)
class Scale(MomentBasis):
    """As in R, values that are not centred are divided by their root mean square."""

    parameters = ("x", "center", "scale")
    flags = ("center", "scale")

    centred: bool
    scaled: bool

    @classmethod
    def of(cls, call: Call) -> Self:
        return cls(call, centred=flag(call, "center", default=True), scaled=flag(call, "scale", default=True))

    @property
    def distinct_values_needed(self) -> int:
        return 2 if self.centred and self.scaled else 1

    def columns(self, values: Vector, learnt: Mapping[str, Moments]) -> Vector:
        moments = learnt[self.call.text]
        centre = moments.mean if self.centred else 0.0
        if not self.scaled:
            return values - centre
        off_centre = (moments.mean - centre) * np.sqrt(np.divide(moments.count, moments.count - 1))
        return np.asarray((values - centre) / np.hypot(moments.standard_deviation, off_centre))
