"""The method that puts other standard errors in place of a model's own."""

from typing import Any, Self, TypeVar, cast

from fitline.api.model import Model
from fitline.api.types import ErrorKind, Frame
from fitline.data.row_labels import labelling_rows
from fitline.fit.capabilities import Linearisation

Linearised = TypeVar("Linearised", bound=Linearisation)


class WithOtherErrors(Model[Linearised, Frame]):
    def with_errors(
        self,
        kind: ErrorKind,
        *,
        lags: int | None = None,
        order: Any = None,
        by: Any = None,
        seed: int | None = None,
        replicates: int | None = None,
    ) -> Self:
        """The same estimates with other standard errors, which all tests and confidence intervals then use.

        `kind` is "HC0" to "HC3", "HAC" (with `order`, and `lags` for Newey and West's), "cluster" or "CR1" (with
        `by`), "bootstrap" (with `seed` and `replicates`) or "classical".
        """
        from fitline.analysis.covariance.sandwich import with_errors

        with labelling_rows(self._fit.source):
            found = with_errors(self._fit, kind, lags=lags, order=order, by=by, seed=seed, replicates=replicates)
            return type(self)(cast(Linearised, found))
