"""The commands for marginal means and slopes, and for comparing them."""

from collections.abc import Sequence
from typing import Any

import click

from fitline.cli.common import level_option
from fitline.cli.looks import Look, look_options
from fitline.cli.models import formula_argument, tabulating
from fitline.cli.options import Fitter, assignments, method_of, number
from fitline.cli.pictures import image_format
from fitline.data.columns import DATED
from fitline.errors import OptionError

_OPTIONS: list[Any] = [
    click.option("--at", multiple=True, metavar="NAME=VALUE", help="Hold a predictor at a value, or at several."),
    click.option("--pairs", is_flag=True, help="Compare the levels in pairs."),
    click.option("--control", multiple=True, metavar="LEVEL", help="Compare each level with this one."),
    click.option("--letters", is_flag=True, help="Add letters, which two levels share unless they differ."),
    click.option(
        "--adjust",
        metavar="METHOD",
        help="For the number of pairs: tukey (the default), dunnett (that with --control), holm, bonferroni or none.",
    ),
    click.option("--plot", metavar="FILE", help="Also draw the result, in a .png, .svg or .pdf file."),
    look_options,
    level_option,
]


def _shared_options(work: Any) -> Any:
    for option in reversed(_OPTIONS):
        work = option(work)
    return work


def _settings(model: Any, at: Sequence[str]) -> dict[str, list[Any]]:
    from fitline.analysis.marginal.grid import Grid

    grid, given = Grid(model._fit), assignments(at, "--at")

    def value(name: str, text: str) -> Any:
        is_date = grid.fit.spec.kinds[name] in DATED and "-" in text[1:]
        return text if name in grid.levels or is_date else number(text, "--at")

    return {name: [value(grid.column(name), one) for one in values] for name, values in given.items()}


def _marginals(
    method: str,
    subject: Any,
    data: Any,
    formula: str,
    fitter: Fitter,
    by: Sequence[str],
    at: Sequence[str],
    pairs: bool,
    control: Sequence[str],
    letters: bool,
    adjust: str | None,
    plot: str | None,
    look: Look,
    level: float,
) -> Any:
    from fitline.data.writing import write_bytes

    if letters and (pairs or control):
        raise OptionError("--letters sums up all pairs, so it goes with neither --pairs nor --control.")
    format = image_format(plot) if plot else None
    model = fitter(data, formula)
    found = method_of(model, method)(subject, by, at=_settings(model, at), level=level)
    if letters:
        found = found.letters(adjust or "tukey")
    elif pairs or control or adjust:
        found = found.pairs(adjust, control=control or None)
    if plot:
        write_bytes(plot, found.plot(**look).image(format), model._fit.source.inputs)
    return found


@tabulating
@formula_argument
@click.argument("factors", metavar="FACTOR...", nargs=-1, required=True)
@click.option("--by", multiple=True, metavar="FACTOR", help="Keep the levels of this factor apart.")
@_shared_options
def means(factors: Sequence[str], **shared: Any) -> Any:
    """Print the marginal mean at each level of a factor."""
    return _marginals("means", factors, **shared)


@tabulating
@formula_argument
@click.argument("variable")
@click.option("--by", multiple=True, metavar="FACTOR", help="Give the slope at each level of this factor.")
@_shared_options
def slopes(variable: str, **shared: Any) -> Any:
    """Print the slope of VARIABLE in each group."""
    return _marginals("slopes", variable, **shared)
