"""The commands that test a model on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from fitline.api.validation import Validation
from fitline.cli.common import data_argument, prints, read_options
from fitline.cli.looks import Look, look_options
from fitline.cli.options import Fitter, model_options
from fitline.cli.output import table_output
from fitline.cli.pictures import image_format
from fitline.cli.rows import model_and_new_rows, saved_model_option
from fitline.data.files.origin import ReadOptions

plot_option = click.option("--plot", metavar="FILE", help="Also draw the held-out rows, as .png, .svg or .pdf.")
back_option = click.option(
    "--back-transform",
    type=click.Choice(["median", "mean"]),
    default="median",
    show_default=True,
    help="How a transformed response is taken back.",
)


def _with_plot(result: Validation[Any], path: str | None, look: Look) -> Validation[Any]:
    from fitline.data.writing import write_bytes

    if path:
        write_bytes(path, result.plot(**look).image(image_format(path)), result._inputs)  # type: ignore[attr-defined]
    return result


@click.command("cross-validate")
@prints
@table_output
@data_argument
@click.argument("formula")
@click.option("--folds", default="10", show_default=True, metavar="N|all", help="all leaves out each row or group.")
@click.option("--groups", metavar="COLUMN", help="Hold out each plot, animal or batch whole.")
@back_option
@plot_option
@look_options
@model_options
def cross_validate(
    data: Any,
    formula: str,
    fitter: Fitter,
    folds: str,
    groups: str | None,
    back_transform: str,
    plot: str | None,
    look: Look,
) -> object:
    """Give the errors in rows that were held out of the fit. --seed deals other folds."""
    given = dict(fitter.given)
    seed = given.pop("seed", 0)
    model = replace(fitter, given=given)(data, formula)
    count = int(folds) if folds.isdecimal() else folds
    return _with_plot(model.cross_validate(count, groups, seed, back_transform=back_transform), plot, look)


@click.command()
@prints
@table_output
@click.argument("arguments", metavar="DATA FORMULA NEW", nargs=-1)
@saved_model_option
@back_option
@plot_option
@look_options
@read_options
@model_options
def score(
    arguments: Sequence[str],
    model: str | None,
    back_transform: str,
    plot: str | None,
    look: Look,
    reading: ReadOptions,
    fitter: Fitter,
) -> object:
    """Give the errors in the rows of the file NEW."""
    fit, new = model_and_new_rows(arguments, model, reading, fitter)
    return _with_plot(fit.score(new, back_transform=back_transform), plot, look)
