"""`lm_by` and the fits that it returns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast, overload

import polars as pl

from fitline.api.classes import Fit
from fitline.api.model import new_rows
from fitline.api.results import Result
from fitline.api.types import Data, Frame, Interval
from fitline.backends.sources import source_of
from fitline.data.row_labels import labelling_rows
from fitline.design.formula.terms import mentioned_names
from fitline.design.subset import with_subset
from fitline.errors import OptionError, counted, listing, nearest
from fitline.render import results
from fitline.render.table import notes
from fitline.spelling import method_name

if TYPE_CHECKING:
    from fitline.fit.kinds.lm_by.fit import GroupedFit

SHOWN_ROWS = 60


class UnknownGroup(OptionError, KeyError):
    __str__ = Exception.__str__  # a KeyError would put the message in quotes


class Fits(Mapping[Any, Fit[Frame]]):
    """A regression for each group. `fits[key]` is an ordinary `Fit`; several keys make a tuple."""

    def __init__(self, found: GroupedFit) -> None:
        self._found = found

    @cached_property
    def _places(self) -> dict[Any, int]:
        keys = self._found.keys
        return {key: at for at, key in enumerate(keys.rows() if keys.width > 1 else keys.to_series())}

    def __getitem__(self, key: Any) -> Fit[Frame]:
        if key not in self._places:
            raise UnknownGroup(
                f"There is no group {key!r}. {nearest(str(key), list(map(str, self._places)), 'groups')}"
            )
        return Fit(self._found.member(self._places[key]))

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._found.keys)

    def __repr__(self) -> str:
        return repr(self._summary(0.95, SHOWN_ROWS))

    def _repr_html_(self) -> str:
        return self._summary(0.95, SHOWN_ROWS).to_html()

    def summary(self, level: float = 0.95) -> Result[Frame]:
        """Every group's coefficients, and what was left out."""
        return self._summary(level, None)

    def _summary(self, level: float, most: int | None) -> Result[Frame]:
        found, columns = self._found, self._found.tidy(level)
        shown = {name: values[:most] for name, values in columns.items() if name != "statistic"}
        reasons = shown.pop("reason")
        shown |= {"reason": reasons.fill_null("")} if reasons.count() else {}
        cut = (
            [f"These are the first {most} rows; {method_name('tidy')} has all."]
            if len(reasons) < len(columns["reason"])
            else []
        )
        title = f"{found.formula}, in {counted(len(self), 'group')} by {listing(found.keys.columns)}"
        return Result([title, "", *results.frame(shown, 4), *notes(found.notes() + cut)], columns, found.source)

    def tidy(self, level: float = 0.95) -> Frame:
        """A row for each group and coefficient: the keys, the columns of `Fit.tidy`, and the `reason` for any gap."""
        return cast(Frame, self._found.source.frames.table(self._found.tidy(level)))

    def glance(self) -> Frame:
        """A row for each group: the keys, the columns of `Fit.glance`, and the `reason` for any gap."""
        return cast(Frame, self._found.source.frames.table(self._found.glance()))

    @overload
    def predict(
        self,
        new: dict[str, Any] | None = None,
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
    ) -> Frame: ...

    @overload
    def predict[Given = pl.DataFrame](
        self, new: Data[Given], interval: Interval | None = None, level: float = 0.95, *, weights: Any = None
    ) -> Given: ...

    def predict[Given = pl.DataFrame](
        self,
        new: Data[Given] | None = None,
        interval: Interval | None = None,
        level: float = 0.95,
        *,
        weights: Any = None,
    ) -> Frame | Given:
        """As `Fit.predict`, with each row taken by the fit of its own group."""
        found = self._found
        sought = [*found.keys.columns, *found.spec.predictors]
        source = None if new is None else new_rows(new, found.source, sought)
        with labelling_rows(source or found.source):
            rows = found.predict(source, interval, level, weights)
        rows.warn()
        return cast("Frame | Given", rows.frames.per_row(rows.columns()))


def lm_by[Given = pl.DataFrame](
    formula: str, data: Data[Given], by: str | Sequence[str], weights: Any = None, *, subset: str | None = None
) -> Fits[Given]:
    """Fit the formula to each group of rows. A group that cannot be fitted gets missing values and a reason."""
    from fitline.fit.kinds.lm_by.fit import fit_grouped

    source = with_subset(source_of(data, mentioned_names(formula)), subset)
    with labelling_rows(source):
        return Fits(fit_grouped(formula, source, by, weights))
