"""How a figure looks: fitline's design, less whatever the user has set in rcParams or asked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import get_named_colors_mapping, is_color_like, to_hex, to_rgb
from matplotlib.font_manager import FontProperties

from fitline.analysis.plots.marks import NEUTRAL
from fitline.errors import OptionError, nearest, quoted
from fitline.spelling import option_name

# Okabe and Ito's (2008) colours, which stay distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
INK, MUTED, DOT = "#1F2933", "#616E7C", "#52606D"
MM_AN_INCH = 25.4
SMALLEST_MM, LARGEST_MM = 30, 1200
SMALLEST_FONT = 6.0  # what journals accept
_NOT_STYLE = ("backend", "backend_fallback", "interactive")
_RC: Any = mpl.rcParams
_DEFAULTS: Any = mpl.rcParamsDefault

type Inches = tuple[float, float | None]  # without a height, the plot takes what it needs


def is_set(key: str) -> bool:
    return bool(_RC[key] != _DEFAULTS[key])


def setting(key: str, designed: Any) -> Any:
    """The user's value, or else ours."""
    return _RC[key] if is_set(key) else designed


@contextmanager
def as_designed() -> Iterator[None]:
    """matplotlib's own settings. All threads share them, so nothing is touched unless the user has set any."""
    if defaults := {key: _DEFAULTS[key] for key in _DEFAULTS if key not in _NOT_STYLE and is_set(key)}:
        with mpl.rc_context(defaults):
            yield
    else:
        yield


def font_size(key: str, designed: float) -> float:
    if is_set(key) or is_set("font.size"):
        return float(FontProperties(size=_RC[key]).get_size_in_points())
    return max(designed, SMALLEST_FONT)


def blend(colour: Any, other: Any, share: float) -> str:
    """The colour, moved by `share` towards the other."""
    red, green, blue = (1 - share) * np.array(to_rgb(colour)) + share * np.array(to_rgb(other))
    return to_hex((red, green, blue))


@dataclass(frozen=True, slots=True)
class Style:
    """Sizes are in points. `lines` and `markers` multiply the designed widths and sizes."""

    colours: Sequence[Any]
    ink: Any
    muted: Any
    dot: Any
    paper: Any
    tick: float
    label: float
    title: float
    legend: float
    small: float
    lines: float
    markers: float

    def colour(self, group: int) -> Any:
        return self.ink if group == NEUTRAL else self.colours[group % len(self.colours)]

    def repeats(self, group: int) -> int:
        """How many earlier groups have this one's colour."""
        return sum(to_hex(self.colour(other)) == to_hex(self.colour(group)) for other in range(group))


def styled(font: float = 9, colors: Any = None, groups: Mapping[str, int] | None = None) -> Style:
    """`font` is the designed size of a tick's label, and `groups` are those that the legends name."""
    paper = _RC["figure.facecolor"] if _RC["axes.facecolor"] == "none" else _RC["axes.facecolor"]
    paper = "white" if paper == "none" else paper
    dark = sum(to_rgb(paper)) < 1.5
    ink = setting("text.color", "white" if dark else INK)
    own = [ink if dark and one == "#000000" else one for one in COLOURS]
    usual = _RC["axes.prop_cycle"].by_key().get("color", own) if is_set("axes.prop_cycle") else own
    tick, fine = font_size("xtick.labelsize", font), min(font / 9, 1)
    return Style(
        colours=usual if colors is None else _chosen_colours(colors, groups or {}, usual),
        ink=ink,
        muted=MUTED if ink == INK else blend(ink, paper, 0.3),
        dot=DOT if ink == INK else blend(ink, paper, 0.25),
        paper=paper,
        tick=tick,
        label=font_size("axes.labelsize", font + 1),
        title=font_size("axes.titlesize", font + (1.5 if font >= 9 else 1)),
        legend=font_size("legend.fontsize", font - 0.5),
        small=max(tick - 0.5, min(tick, SMALLEST_FONT)),
        lines=setting("lines.linewidth", 1.9 * fine) / 1.9,
        markers=setting("lines.markersize", 5.5 * fine) / 5.5,
    )


def _chosen_colours(colors: Any, groups: Mapping[str, int], usual: Sequence[Any]) -> list[Any]:
    count = max(groups.values(), default=0) + 1
    if isinstance(colors, Mapping):
        chosen = [usual[at % len(usual)] for at in range(max(count, len(usual)))]
        for level, colour in colors.items():
            if str(level) not in groups:
                hint = nearest(str(level), groups, "groups in the legend")
                raise OptionError(f"There is a colour for {quoted(level)}, which this plot does not show. {hint}")
            chosen[groups[str(level)]] = _checked_colour(colour)
        return chosen
    listed = list(colors) if isinstance(colors, Iterable) and not is_color_like(colors) else [colors]
    listed = [colors] if isinstance(colors, str) else listed
    if len(listed) == 1 and isinstance(name := listed[0], str) and not is_color_like(name) and name in mpl.colormaps:
        scale = mpl.colormaps[name]
        is_palette = scale.N <= 20  # the others are gradients, whose ends may vanish on paper
        return list(map(tuple, scale(np.arange(scale.N) if is_palette else np.linspace(0.15, 0.85, max(count, 2)))))
    if not listed:
        raise OptionError("colors is empty. Give at least one colour, such as 'black' or '#0072B2'.")
    return list(map(_checked_colour, listed))


def _checked_colour(colour: Any) -> Any:
    if is_color_like(colour):
        return colour
    hint = nearest(str(colour), [name for name in get_named_colors_mapping() if ":" not in name], "names")
    raise OptionError(f"{quoted(colour)} is not a colour's name, or a code such as '#0072B2'. {hint}")


def inches_of(size: Any) -> Inches | None:
    """`size` is a width in millimetres, or a width and a height."""
    if size is None:
        return None
    given = list(size) if isinstance(size, Iterable) and not isinstance(size, str) else [size]
    if len(given) not in (1, 2) or not all(isinstance(one, Real) for one in given):
        raise OptionError(
            f"{option_name('size')} must be a width in millimetres, or a width and a height, not {size!r}."
        )
    for one in given:
        if not SMALLEST_MM <= one <= LARGEST_MM:
            hint = f" For {one:g} inches, write {one * MM_AN_INCH:.0f}." if 1.2 <= one < SMALLEST_MM else ""
            raise OptionError(f"The size is in millimetres, from {SMALLEST_MM} to {LARGEST_MM:,}, not {one:g}.{hint}")
    return given[0] / MM_AN_INCH, given[1] / MM_AN_INCH if len(given) == 2 else None
