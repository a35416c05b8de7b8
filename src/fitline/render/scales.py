"""Logarithmic axes with ticks that read as plain numbers, and limits that the user chose."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from fitline.analysis.plots.marks import Panel, Scale
from fitline.arrays import Vector

PLAIN_RANGE = 1e-4, 1e5  # beyond it, the zeros are hard to count
FEWEST_TICKS = 3
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def set_scales(ax: Axes, panel: Panel) -> None:
    """After the marks are drawn, and before anything is placed by the axes' limits."""
    if panel.bare:
        ax.set_axis_off()
    _set_scale(ax, ax.xaxis, panel.x_scale)
    _set_scale(ax, ax.yaxis, panel.y_scale)
    for set_limits, scale in (ax.set_xlim, panel.x_scale), (ax.set_ylim, panel.y_scale):
        if scale.low is not None or scale.high is not None:
            set_limits(scale.low, scale.high)


def _set_scale(ax: Axes, axis: Any, scale: Scale) -> None:
    if not scale.log:
        return
    across = axis is ax.xaxis
    (ax.set_xscale if across else ax.set_yscale)("log")
    axis.set_major_locator(_Decades(scale))
    axis.set_major_formatter(_Numerals(scale))
    axis.set_minor_locator(_Tenths(scale))
    axis.set_minor_formatter(ticker.NullFormatter())
    if scale.zeros:
        look: Any = {"color": ax.spines["left"].get_edgecolor(), "linewidth": 0.6, "linestyle": ":"}
        (ax.axvline if across else ax.axhline)(scale.zeros.edge, **look)


def _multiples(steps: Sequence[float], low: float, high: float, every: int = 1) -> Vector:
    powers = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    found = np.outer(10.0 ** powers[powers % every == 0], steps).ravel()
    return found[(found >= low * (1 - 1e-9)) & (found <= high * (1 + 1e-9))]


class _OnScale(ticker.LogLocator):
    def __init__(self, scale: Scale) -> None:
        super().__init__()
        self.scale = scale

    def ends(self, first: float, second: float) -> tuple[float, float]:
        """Those of the part that is logarithmic."""
        low, high = sorted(self.nonsingular(first, second))
        return (min(max(low, self.scale.zeros.edge), high) if self.scale.zeros else low), high


class _Decades(_OnScale):
    """The finest of 1-2-5, 1-3 and whole decades that has room. Within a short range, evenly spaced numbers."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        found = self._ticks(*self.ends(vmin, vmax))
        return np.append(self.scale.zeros.at, found) if self.scale.zeros else found

    def _ticks(self, low: float, high: float) -> Vector:
        axis: Any = self.axis
        room = int(np.clip(axis.get_tick_space(), FEWEST_TICKS, 9))
        if len(_multiples((1, 2, 5), low, high)) < FEWEST_TICKS:
            even = np.asarray(ticker.MaxNLocator(min(room, 5), steps=[1, 2, 5, 10]).tick_values(low, high))
            return even[(even >= low) & (even <= high)]
        for steps in (1, 2, 5), (1, 3), (1,):
            if len(found := _multiples(steps, low, high)) <= room:
                return found
        return _multiples((1,), low, high, every=-(-len(found) // room))


class _Tenths(_OnScale):
    def tick_values(self, vmin: float, vmax: float) -> Any:
        low, high = self.ends(vmin, vmax)
        return _multiples(range(1, 10) if high < 1e8 * low else (1,), low, high)


class _Numerals(ticker.Formatter):
    def __init__(self, scale: Scale) -> None:
        self.zeros = scale.zeros

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        zeros = {self.zeros.at: self.zeros.label} if self.zeros else {}
        plain = all(PLAIN_RANGE[0] * 0.99 <= one <= PLAIN_RANGE[1] * 1.01 for one in values if one not in zeros)
        return [zeros.get(one) or (f"{one:.8g}" if plain else _as_power(one)) for one in values]


def _as_power(value: float) -> str:
    mantissa, _, power = f"{value:.7e}".partition("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):.8g}×"
    return f"{factor}10{str(int(power)).translate(_RAISED)}"
