"""The commands that look at data without a model."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click

from fitline.api import correlation, files
from fitline.backends.sources import files_matching, source_of
from fitline.cli.common import data_argument, data_files, json_option, level_option, prints, read_options
from fitline.cli.output import table_output
from fitline.data.columns import Request
from fitline.data.examples import EXAMPLE_PREFIX, EXAMPLES
from fitline.data.files.origin import ReadOptions
from fitline.design.subset import with_subset
from fitline.errors import FitlineWarning, OptionError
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
@click.argument("data", nargs=-1, required=True)
@click.option("--column", "columns", multiple=True, metavar="COLUMN", help="Write it as a formula would read it.")
@click.option("--factor", "factors", multiple=True, metavar="COLUMN", help="Write it as factor() would: as labels.")
@click.option("--subset", metavar="CONDITION", help="Write only the rows that meet it. Needs --column or --factor.")
@click.option("-o", "--output", metavar="FILE", required=True, help="A .csv or .parquet file.")
@read_options
def clean(
    data: Sequence[str],
    columns: Sequence[str],
    factors: Sequence[str],
    subset: str | None,
    output: str,
    reading: ReadOptions,
) -> None:
    """Write the table of one or more files as fitline reads it, without titles, totals or marks for missing.

    With --column or --factor it holds just those columns, as a model sees them: dates then count days from 1970-01-01.
    """
    from fitline.data.clean import clean_tables
    from fitline.data.writing import table_writer

    request: Request = {**dict.fromkeys(factors, "labels"), **dict.fromkeys(columns, "value")}
    if subset is not None and not request:
        raise OptionError("With --subset, name the columns to write with --column or --factor.")
    given = data_files(data[0], reading) if len(data) == 1 else files_matching(data, reading)
    source = with_subset(source_of(given, list(request)), subset)
    with table_writer(output, source.inputs) as write:
        for table in clean_tables(source, request) if request else source.tables(as_text=False):
            write(table)
    account = source.account()
    for note in *account.skipped_note(), *account.doubts:
        warnings.warn(note, FitlineWarning, stacklevel=1)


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
