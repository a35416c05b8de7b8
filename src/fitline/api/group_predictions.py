"""Predictions that may use the effects of groups."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast, overload

import polars as pl

from fitline.api.model import Model
from fitline.api.types import BackTransform, Data, Frame, Interval, RowLike
from fitline.errors import check_choice

if TYPE_CHECKING:
    from fitline.fit.mixed.fit import Mixed  # noqa: F401


class WithGroupPredictions(Model["Mixed", Frame]):
    @overload
    def predict(
        self,
        new: dict[str, Any] | None = None,
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: BackTransform | None = None,
        random: bool = True,
    ) -> Frame: ...

    @overload
    def predict[Given](
        self,
        new: RowLike[Given],
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: BackTransform | None = None,
        random: bool = True,
    ) -> Given: ...

    @overload
    def predict[Given = pl.DataFrame](
        self,
        new: Data[Given],
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: BackTransform | None = None,
        random: bool = True,
    ) -> Given: ...

    def predict[Given = pl.DataFrame](
        self,
        new: Data[Given] | RowLike[Given] | None = None,
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
        back_transform: BackTransform | None = None,
        random: bool = True,
    ) -> Frame | Given:
        """A row for each of `new`, or of the fitted data: `fit std_error lower upper extrapolated new_group`.

        A known group has its own effects. A new or missing one gets the population's line, a mark in `new_group`, and
        a prediction interval that includes the variance between groups. `random=False` takes every group as new, and
        so needs no grouping column. `back_transform="mean"` averages over the effects that the line leaves out.
        """
        check_choice("random", random, (True, False))
        found = self._predicted(
            new, interval=interval, level=level, weights=weights, back_transform=back_transform, random=random
        )
        found.warn()
        return cast("Frame | Given", found.frames.per_row(found.columns()))
