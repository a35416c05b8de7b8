"""The commands that write a plot or a page."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fitline.api.fitting import lm
from fitline.cli.common import data_argument, level_option, order_options, prints
from fitline.cli.options import Fitter, method_of, model_options
from fitline.errors import OptionError
from fitline.fit.partition.fit import Partition

IMAGES = ("png", "svg", "pdf")
page_option = click.option("-o", "--output", metavar="FILE", help="Write the page here, and do not open it.")


def image_format(path: str) -> str:
    if (format := Path(path).suffix.lower()[1:]) not in IMAGES:
        raise OptionError(f"The output must end in .png, .svg or .pdf, but it is {path}.")
    return format


@click.command()
@prints
@data_argument
@click.argument("formula")
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf file.")
@click.option("--diagnostics", is_flag=True, help="Draw the residual plots.")
@click.option("--which", multiple=True, metavar="NAME", help="Draw only this residual plot, such as qq; or all.")
@click.option("--coefficients", is_flag=True, help="Draw the coefficients with their intervals.")
@click.option("--pruning", is_flag=True, help="For tree: draw the error of each size of tree.")
@click.option("--importance", is_flag=True, help="For tree: draw the importance of each predictor.")
@click.option("--prediction", is_flag=True, help="Add the prediction band.")
@click.option("--residuals", is_flag=True, help="Add a segment for each residual.")
@click.option("--equation", is_flag=True, help="Add the equation and R-squared.")
@level_option
@model_options
def plot(
    data: Any,
    formula: str,
    fitter: Fitter,
    output: str,
    diagnostics: bool,
    which: Sequence[str],
    coefficients: bool,
    pruning: bool,
    importance: bool,
    level: float,
    **extras: bool,
) -> None:
    """Plot the fit, or its residuals."""
    from fitline.data.writing import write_bytes

    format = image_format(output)
    if (diagnostics or bool(which)) + coefficients + pruning + importance + any(extras.values()) > 1:
        raise OptionError(
            "Choose one of --diagnostics, --coefficients, --pruning, --importance, and the plot of the fit with its "
            "additions."
        )
    model = fitter(data, formula)
    if diagnostics or which:
        made = model.plot_diagnostics("all" if "all" in which else which or None)
    elif pruning or importance:
        made = method_of(model, "pruning" if pruning else "importance")().plot()
    else:
        made = model.plot_coefficients(level) if coefficients else model.plot(level=level, **extras)
    write_bytes(output, made.image(format), model._fit.source.inputs)


@click.command()
@prints
@data_argument
@click.argument("formula")
@click.option("-o", "--output", metavar="FILE", required=True, help="The page to write, such as report.html.")
@order_options
@level_option
@model_options
def report(data: Any, formula: str, fitter: Fitter, output: str, **options: Any) -> None:
    """Write one offline page with the finding, plots, tables and checks."""
    model = fitter(data, formula)
    if isinstance(model._fit, Partition):
        source_of = click.get_current_context().get_parameter_source
        if given := [name for name in options if source_of(name) != click.core.ParameterSource.DEFAULT]:
            raise OptionError(f"--{given[0]} does not apply to {model._fit.title}, which has no checks or intervals.")
        options = {}
    model.report(output, **options)


@click.command()
@prints
@data_argument
@click.argument("formula")
@page_option
def explore(data: Any, formula: str, output: str | None) -> None:
    """Drag a line and its points, and watch least squares respond."""
    click.echo(f"The page is {lm(formula, data).explore(output)}", err=True)


@click.command()
@prints
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Give everyone with this seed the same rounds.")
@page_option
def guess(seed: int | None, output: str | None) -> None:
    """Play at guessing correlations, and at reading residual plots."""
    from fitline.render.pages import page, publish

    content = page("guess.html", seed=secrets.randbelow(10**6) if seed is None else seed)
    click.echo(f"The page is {publish(content, output)}", err=True)
