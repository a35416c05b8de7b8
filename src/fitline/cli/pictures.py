"""The commands that write a plot or a page."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fitline.api.correlation import plot_pairs
from fitline.api.fitting import lm
from fitline.backends.sources import source_of
from fitline.cli.common import data_argument, level_option, order_options, prints
from fitline.cli.looks import Look, label_option, look_options
from fitline.cli.options import Fitter, method_of, model_options
from fitline.errors import OptionError
from fitline.fit.partition.fit import Partition

IMAGES = ("png", "svg", "pdf")
OF_FITS = "diagnostics which coefficients pruning importance prediction residuals equation x xlim level".split()
page_option = click.option("-o", "--output", metavar="FILE", help="Write the page here, and do not open it.")


def image_format(path: str) -> str:
    if (format := Path(path).suffix.lower()[1:]) not in IMAGES:
        raise OptionError(f"The output must end in .png, .svg or .pdf, but it is {path}.")
    return format


def _limits(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[Any, ...] | None:
    if text is None:
        return None
    if len(ends := text.split(",")) != 2:
        raise click.BadParameter("give both ends with a comma between, as in 0,50 or ,50.")
    return tuple(_end(end.strip()) for end in ends)


def _end(text: str) -> float | str | None:
    """What is no number may be a date."""
    try:
        return float(text)
    except ValueError:
        return text or None


def _refuse_model_options(fitter: Fitter) -> None:
    given = click.get_current_context().get_parameter_source
    flags = [f"--{name}" for name in OF_FITS if given(name) != click.core.ParameterSource.DEFAULT]
    if flags := flags + [fitter.flag(name) for name in fitter.given]:
        raise OptionError(f'{flags[0]} needs a model. Give a formula, such as "y ~ x", in place of the columns.')


@click.command()
@prints
@data_argument
@click.argument("subjects", nargs=-1, metavar="[FORMULA | COLUMN...]")
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf file.")
@click.option("--diagnostics", is_flag=True, help="Draw the residual plots.")
@click.option("--which", multiple=True, metavar="NAME", help="Draw only this residual plot, such as qq; or all.")
@click.option("--coefficients", is_flag=True, help="Draw the coefficients with their intervals.")
@click.option("--pruning", is_flag=True, help="For tree: draw the error of each size of tree.")
@click.option("--importance", is_flag=True, help="For tree: draw the importance of each predictor.")
@click.option("--prediction", is_flag=True, help="Add the prediction band.")
@click.option("--residuals", is_flag=True, help="Add a segment for each residual.")
@click.option("--equation", is_flag=True, help="Add the equation, or each line's own, and R-squared.")
@click.option("--x", multiple=True, metavar="COLUMN", help="Draw only the panel of this predictor.")
@click.option("--log", type=click.Choice(["x", "y", "xy", "none"]), help="The log axes; by default the formula says.")
@click.option("--xlim", metavar="LOW,HIGH", callback=_limits, help="Extend the line to here. One end may be empty.")
@click.option("--color", metavar="COLUMN", help="Colour the points by this column.")
@look_options
@level_option
@model_options
def plot(
    data: Any,
    subjects: Sequence[str],
    fitter: Fitter,
    output: str,
    diagnostics: bool,
    which: Sequence[str],
    coefficients: bool,
    pruning: bool,
    importance: bool,
    level: float,
    look: Look,
    **extras: Any,
) -> None:
    """Plot a formula's fit or its residuals or, for a first look, some columns."""
    from fitline.data.writing import write_bytes

    format = image_format(output)
    extras = {name: value for name, value in extras.items() if value}
    if not any("~" in subject for subject in subjects):
        _refuse_model_options(fitter)
        source: Any = source_of(data, subjects)
        first_look: Any = plot_pairs(source, subjects or None, **extras, **look)
        write_bytes(output, first_look.image(format), source.inputs)
        return
    if len(subjects) > 1:
        raise OptionError('Give one formula, in quotes as in "y ~ x", or else only names of columns.')
    if (diagnostics or bool(which)) + coefficients + pruning + importance + bool(extras) > 1:
        raise OptionError(
            "Choose one of --diagnostics, --coefficients, --pruning, --importance, and the plot of the fit with its "
            "additions."
        )
    model = fitter(data, subjects[0])
    if diagnostics or which:
        made = model.plot_diagnostics("all" if "all" in which else which or None, **look)
    elif pruning or importance:
        made = method_of(model, "pruning" if pruning else "importance")().plot(**look)
    else:
        made = model.plot_coefficients(level, **look) if coefficients else model.plot(level=level, **extras, **look)
    write_bytes(output, made.image(format), model._fit.source.inputs)


@click.command()
@prints
@data_argument
@click.argument("formula")
@click.option("-o", "--output", metavar="FILE", required=True, help="The page to write, such as report.html.")
@order_options
@label_option
@level_option
@model_options
def report(data: Any, formula: str, fitter: Fitter, output: str, labels: Any, **options: Any) -> None:
    """Write one offline page with the finding, plots, tables and checks."""
    model = fitter(data, formula)
    if isinstance(model._fit, Partition):
        origin_of = click.get_current_context().get_parameter_source
        if given := [name for name in options if origin_of(name) != click.core.ParameterSource.DEFAULT]:
            raise OptionError(f"--{given[0]} does not apply to {model._fit.title}, which has no checks or intervals.")
        options = {}
    model.report(output, labels=labels, **options)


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
