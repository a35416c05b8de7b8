"""The scales and limits of a plot of a fit: those that the caller asked for, or else those that suit the formula."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitline.analysis.diagnostics.cases import Cases
from fitline.analysis.marginal.grid import Grid
from fitline.analysis.plots.marks import Contours, Line, Mark, Panel, Points, Scale
from fitline.analysis.plots.scales import checked_log, logged_columns, on_log_scale, spans_decades
from fitline.arrays import Vector
from fitline.data.columns import DATED
from fitline.errors import OptionError, counted, listing
from fitline.spelling import option, option_name

PARTIAL = "Partial residuals"  # in the hint of a panel whose points are not the values observed


@dataclass(frozen=True, slots=True)
class Asked:
    log: Any = "none"
    xlim: Any = None
    color: str | None = None
    equation: bool = False


@dataclass(frozen=True)
class View:
    cases: Cases
    grid: Grid
    asked: Asked

    @cached_property
    def _log(self) -> str:
        return checked_log(self.asked.log)

    @cached_property
    def _logged(self) -> dict[str, Vector]:
        """The spans of the positive predictors whose log the formula takes."""
        fit = self.grid.fit
        names = logged_columns(fit.spec.formula.variables) & set(self.grid.numeric)
        return {name: np.array(fit.span(name)) for name in names if fit.span(name)[0] > 0 and not self._dated(name)}

    @cached_property
    def log_y(self) -> bool:
        """A power law is straight only on two log axes, so one that spans decades takes the other along."""
        transform = self.grid.fit.transform
        if self._log != "auto" or transform.names != ["log"]:
            return "y" in self._log
        observed = transform.back(self.cases.found.observed)
        # The zero of log(y + 1) comes back as a rounding error.
        if np.any(np.abs(transform.slope(self.cases.found.observed)) > 1e6 * observed):
            return False
        return any(map(spans_decades, [observed, *self._logged.values()]))

    def log_x(self, name: str) -> bool:
        if self._log != "auto":
            return "x" in self._log and name in self.grid.numeric and not self._dated(name)
        if name not in self._logged or any(end is not None and end <= 0 for end in self.limits(name)):
            return False
        return self.log_y or spans_decades(self._logged[name])

    def _dated(self, name: str) -> bool:
        return self.grid.fit.spec.kinds[name] in DATED

    def limits(self, name: str) -> tuple[float | None, float | None]:
        if (given := self.asked.xlim) is None:
            return None, None
        if np.ndim(given) != 1 or len(given) != 2:
            raise OptionError(f"xlim takes the two ends of the axis, as in (0, 50) or (None, 50), not {given!r}.")
        low, high = (None if end is None else self._end(name, end) for end in given)
        span = self.grid.fit.span(name)
        if (span[0] if low is None else low) >= (span[1] if high is None else high):
            known = " to ".join(self.grid.shown(name, end) for end in span)
            raise OptionError(
                f"The limits must go from low to high, but they are {tuple(given)}, and {name} is from {known}."
            )
        if "x" in self._log and low is not None and low <= 0:
            raise OptionError(f"A log axis cannot start at {low:g}. Give {option_name('xlim')} a positive start.")
        return low, high

    def _end(self, name: str, given: Any) -> float:
        try:
            [end] = self.grid.settings({name: given})[name]
        except OptionError, ValueError:
            wanted = "dates, such as '2024-05-31'" if self._dated(name) else "numbers"
            raise OptionError(f"{option_name('xlim')} needs {wanted} for {name}, not {given!r}.") from None
        return float(end)

    def evenly(self, name: str, low: float, high: float, count: int) -> Vector:
        """On the scale of the axis."""
        if not self.log_x(name) or high <= 0:
            return np.linspace(low, high, count)
        values = self.cases.column(name)
        return np.geomspace(low if low > 0 else values[values > 0].min(initial=high), high, count)

    def extended(self, name: str, xs: Vector, count: int) -> Vector:
        """The places along a curve, and more out to the limits."""
        low, high = self.limits(name)
        before = self.evenly(name, low, xs[0], count)[:-1] if low is not None and low < xs[0] else xs[:0]
        after = self.evenly(name, xs[-1], high, count)[1:] if high is not None and high > xs[-1] else xs[:0]
        return np.concatenate([before, xs, after])

    def dashed(self, line: Line, within: Vector) -> list[Mark]:
        """The line, with its parts beyond these values of x apart."""
        if self.asked.xlim is None:
            return [line]
        low, high = within.min(), within.max()
        own = (line.x >= low) & (line.x <= high)
        beyond = [part for part in (line.x <= low, line.x >= high) if part.sum() > 1]
        return [
            replace(line, x=line.x[own], y=line.y[own]),
            *(replace(line, x=line.x[part], y=line.y[part], label="", equation="", beyond=True) for part in beyond),
        ]

    def applied(self, panels: Sequence[Panel], response: str) -> tuple[list[Panel], list[str]]:
        """The panels on their scales, with notes on what those leave out."""
        curves = [panel for panel in panels if not any(isinstance(mark, Contours) for mark in panel.marks)]
        along = list(dict.fromkeys(panel.x_label for panel in curves if panel.x_ticks is None))
        self._refuse_unsuited(along, any(panel.y_label == response for panel in curves))
        made, notes = [], []
        for panel in panels:
            if any(panel is one for one in curves):
                panel, more = self._scaled(panel, response)
                notes += more
            made.append(panel)
        return made, list(dict.fromkeys(notes))

    def _refuse_unsuited(self, along: Sequence[str], shows_response: bool) -> None:
        if self.asked.xlim is not None and len(along) > 1:
            raise OptionError(
                f"The limits suit one predictor, but there are {listing(along)}. Choose with {option('x')}."
            )
        if self.asked.xlim is not None and not along:
            raise OptionError(f"{option_name('xlim')} needs a curve along a numeric predictor, and this plot has none.")
        if "x" in self._log and not any(map(self.log_x, along)):
            raise OptionError("A log x axis needs a curve along numbers, not dates or levels, and this plot has none.")
        if "y" in self._log and not shows_response:
            raise OptionError(f"A log y axis needs the response on it. Choose a predictor with {option('x')}.")

    def _scaled(self, panel: Panel, response: str) -> tuple[Panel, list[str]]:
        name, notes = panel.x_label, []
        if panel.x_ticks is None and self.asked.xlim is not None:
            low, high = self.limits(name)
            panel = replace(panel, x_scale=Scale(low=low, high=high))
            ends = -np.inf if low is None else low, np.inf if high is None else high
            xs = [mark.x for mark in panel.marks if isinstance(mark, Points)]
            if hidden := sum(int(np.count_nonzero((x < ends[0]) | (x > ends[1]))) for x in xs):
                notes.append(f"Outside the limits of {name}, and not shown: {counted(hidden, 'row')}.")
                panel = replace(panel, marks=[_from(mark, ends[0]) for mark in panel.marks])
            if any(isinstance(mark, Line) and mark.beyond for mark in panel.marks):
                notes.append("Dashed: beyond the data.")
        if panel.x_ticks is None and self.log_x(name):
            panel, more = on_log_scale(panel, "x", name)
            notes += more
        if self.log_y and panel.y_label == response:
            panel, more = on_log_scale(panel, "y", "the partial residual" if PARTIAL in panel.hint else response)
            notes += more
        return panel, notes


def _from(mark: Mark, low: float) -> Mark:
    """Without the points before the axis's start, so that a log axis makes no strip for them."""
    return replace(mark, x=np.where(mark.x < low, np.nan, mark.x)) if isinstance(mark, Points) else mark
