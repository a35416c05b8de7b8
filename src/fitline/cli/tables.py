"""The commands that look at data without a model."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from fitline.api import correlation, files
from fitline.cli.common import data_argument, json_option, level_option, prints
from fitline.cli.output import table_output
from fitline.data.examples import EXAMPLE_PREFIX, EXAMPLES
from fitline.errors import OptionError
from fitline.inference.correlation import METHODS, Method
from fitline.inference.estimates import checked_alternative


@click.command()
@prints
@data_argument
@click.argument("columns", nargs=-1)
@click.option("--method", type=click.Choice(METHODS), default="pearson", show_default=True)
@click.option("--alternative", type=click.Choice(["two-sided", "less", "greater"]), default="two-sided")
@level_option
@table_output
def cor(data: Any, columns: Sequence[str], method: Method, alternative: str, level: float) -> object:
    """Test the correlation of two COLUMNS, or print the matrix of more, or of all numeric ones."""
    if len(columns) == 2:
        result = correlation.cor_test(
            x=columns[0],
            y=columns[1],
            data=data,
            method=method,
            alternative=checked_alternative(alternative),
            level=level,
        )
    elif alternative != "two-sided":
        raise OptionError("--alternative applies to the test of two columns. Name them after DATA.")
    else:
        result = correlation.cor(data, method, columns=columns or None)
    return result


@click.command()
@prints
@data_argument
@table_output
def describe(data: Any) -> object:
    """Show each column's type, range and gaps, and what was skipped in reading."""
    return files.describe(data)


@click.command()
@prints
@json_option
def examples(as_json: bool) -> object:
    """List the data sets that ship with fitline, with their credits."""
    if as_json:
        return [{"name": name, **asdict(example)} for name, example in EXAMPLES.items()]
    return "\n\n".join(
        f'{name}: {one.about}\n  Source: {one.credit}\n  fitline fit {EXAMPLE_PREFIX}{name} "{one.formula}"'
        for name, one in EXAMPLES.items()
    )
