"""The smooths of a design, with their columns and penalties."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from fitline.arrays import Indices, Matrix
from fitline.design.bases.smooths import Shape, Smooth
from fitline.design.bases.table import smooths_in
from fitline.design.coding import CodedTerm
from fitline.design.spec import DesignSpec


@dataclass(frozen=True, eq=False)
class SmoothTerm:
    """One curve or surface. A smooth by a factor gives one for each level."""

    basis: Smooth
    shape: Shape
    term: CodedTerm
    level: str | None
    columns: Indices  # of the design
    penalties: Matrix  # a row for each smoothing parameter: the diagonal of its penalty on those columns

    @property
    def wholly_penalized(self) -> bool:
        return bool(self.penalties.any(axis=0).all())

    @property
    def label(self) -> str:
        """mgcv's."""
        by = self.basis.by
        return self.basis.label if by is None else f"{self.basis.label}:{by.text}{self.level or ''}"


def smooth_terms(spec: DesignSpec) -> list[SmoothTerm]:
    found = []
    for term in spec.terms:
        for basis in smooths_in(*(part.variable for part in term.parts[:1])):
            shape = cast(Shape, spec.learnt[basis.call.text])
            levels = term.parts[-1].suffixes if term.parts[-1].is_factor else [None]
            penalties = basis.penalties(shape)
            found += [
                SmoothTerm(basis=basis, shape=shape, term=term, level=level, columns=columns, penalties=penalties)
                for level, columns in zip(levels, term.positions().T, strict=True)
            ]
    return found


def penalized_columns(spec: DesignSpec) -> Indices:
    return np.sort(np.concatenate([one.columns[one.penalties.any(axis=0)] for one in smooth_terms(spec)]))
