"""The data with a nonlinear curve for each level, however many levels there are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from fitline.analysis.plots.effects import MOST_COLOURS, Effects
from fitline.analysis.plots.marks import Line, Mark, Panel


@dataclass(frozen=True)
class LevelCurves(Effects):
    by: str | None = None  # the factor that has the curves; by default the first

    @cached_property
    def colour(self) -> str | None:
        factors = list(self.codes)[0 if self.numeric else 1 :]
        chosen = self.asked.color if self.asked.color in factors else None
        return self.by or chosen or next(iter(factors), None)

    def usual_panels(self) -> Iterator[Panel]:
        """A further factor has curves of its own too, which a panel of means would hide."""
        if not self.numeric or len(self.codes) < 2:
            yield from super().usual_panels()
            return
        for factor in self.codes:
            yield from replace(self, by=factor).panels_along(self.numeric)

    def _curves(self, name: str, setting: dict[str, Any], own: Any, group: int, label: str) -> list[Mark]:
        if self.colour is None or len(self.grid.levels[self.colour]) <= MOST_COLOURS:
            return super()._curves(name, setting, own, group, label)
        # Colours now repeat, so a legend would mislead, and so many bands would hide the rows.
        xs, found = self.line(name, setting, self.cases.column(name)[own], None)
        asked = super()._curves(name, setting, own, group, label)[-1:] if self.prediction else []
        return [*self.view.dashed(Line(xs, found[0], group=group), self.cases.column(name)[own]), *asked]
