"""Ridge regression, with the penalty of MASS's `lm.ridge`."""

from numbers import Real
from typing import Any, Self

import numpy as np

from fitline.data.sources.source import Source
from fitline.errors import OptionError
from fitline.fit.kinds.shrinkage import Components, ShrunkFit, r_by_components
from fitline.fit.least_squares import fit_linear
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.spelling import option_name

PENALTIES = 60


@register
class RidgeFit(ShrunkFit):
    kind, title = "ridge", "ridge regression"
    takes = (Option("penalty", "by default cross-validation chooses.", float), WEIGHTS)

    @classmethod
    def fit(cls, formula: str, source: Source, penalty: Any = None, weights: Any = None, **_: Any) -> Self:
        if penalty is not None and not (isinstance(penalty, Real) and 0 <= float(penalty) < np.inf):
            raise OptionError(f"{option_name('penalty')} must be a number of zero or more, not {penalty!r}.")
        found = Components(fit_linear(formula, source, weights))
        squares = found.lengths**2
        lowest = max(squares[-1] * 1e-3, squares[0] * 1e-12)
        penalties = np.geomspace(lowest, squares[0] * 1e3, PENALTIES) if penalty is None else np.array([float(penalty)])
        shares = squares / (squares + penalties[:, None])
        return cls.after(found.start, **found.shrunk(penalties, shares, chosen=penalty is None))

    def own_options(self) -> dict[str, Any]:
        return {"penalty": self.amount, **super().own_options()}

    def r_call(self, arguments: str) -> str:
        if self.spec.reader.weights or self.spec.size < 3 or self.least_squares.rank < self.spec.size:
            # lm.ridge ignores weights in silence, and fails on one predictor or a constant one.
            return r_by_components(arguments, f"parts$d^2 / (parts$d^2 + {self.amount})")
        return f"MASS::lm.ridge({arguments}, lambda = {self.amount})"
