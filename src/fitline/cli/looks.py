"""The options that every plot has: labels, size and colours."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import click

from fitline.errors import OptionError, quoted

type Look = Mapping[str, Any]  # the keywords of a plot, of those that were given
_FLAGS = {"labels": "--label", "size": "--size", "colors": "--colors"}


def _labels(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> dict[str, str] | None:
    labels = {}
    for text in texts:
        if not (found := re.fullmatch(r"\s*(?:`([^`]+)`|((?:\(.*?\)|[^=])+?))\s*=(.*)", text, re.DOTALL)):
            raise click.BadParameter(f'give NAME=TEXT, as in "Temp=Temperature (°F)", not {quoted(text)}.')
        labels[found[1] or found[2]] = found[3].strip()
    return labels or None


def _size(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        return tuple(map(float, re.split("[x×,]", text.lower().replace("mm", ""))))
    except ValueError:
        raise click.BadParameter(f"give millimetres, as in 85 or 85x60, not {quoted(text)}.") from None


def _colors(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    pieces = [piece.strip() for piece in text.split(",")]
    if "=" not in text:
        return pieces
    return {level.strip(): colour.strip() for level, _, colour in (piece.rpartition("=") for piece in pieces)}


label_option = click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="NAME=TEXT",
    callback=_labels,
    help="What to call a column or term. Repeat it for each.",
)
_OPTIONS = (
    label_option,
    click.option("--size", metavar="MM[xMM]", callback=_size, help="The plot's width in millimetres, and its height."),
    click.option(
        "--colors", metavar="LIST", callback=_colors, help="Such as black,#D55E00, or male=blue,female=red, or Dark2."
    ),
)


def look_options(work: Callable[..., object]) -> Callable[..., object]:
    """The options, handed on as one value."""

    @wraps(work)
    def run(**arguments: Any) -> object:
        look = {name: value for name in _FLAGS if (value := arguments.pop(name)) is not None}
        if look and "plot" in arguments and not arguments["plot"]:
            raise OptionError(f"{_FLAGS[next(iter(look))]} applies to the plot. Ask for one with --plot FILE.")
        return work(look=look, **arguments)

    for option in reversed(_OPTIONS):
        run = option(run)
    return run
