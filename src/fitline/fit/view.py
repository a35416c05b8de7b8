"""A fit seen as the least-squares problem that checks and plots examine."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fitline.arrays import Matrix
from fitline.data.sources.source import Source
from fitline.fit.capabilities import Linearisation
from fitline.fit.design_fit import DerivedFit


@dataclass(frozen=True, eq=False, kw_only=True)
class View(DerivedFit, Linearisation):
    viewed: DerivedFit

    @classmethod
    def onto(cls, fit: DerivedFit, **own: Any) -> Self:
        return cls.after(fit, predictor=fit.predictor, root=fit.root, family=fit.family, viewed=fit, **own)

    @classmethod
    def fit(cls, formula: str, source: Source, **options: Any) -> Self:
        raise TypeError("This is a view of a fitted model.")

    def on(self, source: Source) -> Self:
        return replace(super().on(source), viewed=self.viewed.on(source))

    @property
    def sigma(self) -> float:
        return self.viewed.sigma

    @property
    def effective_rank(self) -> float:
        return self.viewed.effective_rank

    def glance(self) -> dict[str, Any]:
        return self.viewed.glance()

    def summary_lines(self) -> list[str]:
        return self.viewed.summary_lines()

    def r_call(self, arguments: str) -> str:
        return self.viewed.r_call(arguments)

    @property
    def coefficient_directions(self) -> Matrix:
        return np.asarray(self.covariance_roots(self.solution.directions) / self.sigma)
