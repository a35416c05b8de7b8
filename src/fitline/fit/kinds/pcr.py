"""Regression on the first principal components of the predictors."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from fitline.data.sources.source import Source
from fitline.design.reader import Tally
from fitline.design.spec import DesignSpec
from fitline.errors import OptionError
from fitline.fit.kinds.shrinkage import Components, ShrunkFit, r_by_components
from fitline.fit.least_squares import fit_linear
from fitline.fit.options import WEIGHTS, Option
from fitline.fit.registry import register
from fitline.fit.saving.state import State, require
from fitline.spelling import option_name


@register
class ComponentFit(ShrunkFit):
    kind, title = "pcr", "principal-component regression"
    takes = (Option("components", "by default cross-validation chooses.", int), WEIGHTS)

    @classmethod
    def fit(cls, formula: str, source: Source, components: Any = None, weights: Any = None, **_: Any) -> Self:
        found = Components(fit_linear(formula, source, weights))
        most = len(found.lengths)
        if components is not None and not (isinstance(components, Integral) and 1 <= int(components) <= most):
            raise OptionError(
                f"{option_name('components')} must be a whole number from 1 to {most} here, not {components!r}."
            )
        counts = np.arange(1.0, most + 1) if components is None else np.array([float(components)])
        shares = (np.arange(most) < counts[:, None]).astype(float)
        return cls.after(found.start, **found.shrunk(counts, shares, chosen=components is None))

    def own_options(self) -> dict[str, Any]:
        return {"components": int(self.amount), **super().own_options()}

    @classmethod
    def restored_fields(cls, state: State, spec: DesignSpec, tally: Tally) -> dict[str, Any]:
        fields = super().restored_fields(state, spec, tally)
        require(fields["amount"] in range(1, fields["least_squares"].rank), "amount")
        return fields

    def r_call(self, arguments: str) -> str:
        """pls takes neither weights nor offsets, and gives the slopes of scaled predictors."""
        return r_by_components(arguments, f"seq_along(parts$d) <= {int(self.amount)}")
