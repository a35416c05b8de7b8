"""The commands that give a row for each row of a table. They hold one chunk at a time."""

import csv
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import polars as pl

from fitline.api.fitting import load
from fitline.backends.sources import source_of
from fitline.cli.common import data_files, json_option, level_option, prints, read_options
from fitline.cli.options import Fitter, assignments, model_options
from fitline.cli.spinner import make_way
from fitline.data.columns import Request
from fitline.data.files.origin import DataFile, ReadOptions
from fitline.data.output import Columns, Frames, stacked
from fitline.data.paths import Input
from fitline.data.sources.source import Source
from fitline.data.sources.views import ChunkSource
from fitline.design.formula.nodes import column_names
from fitline.errors import OptionError, nearest, quoted
from fitline.fit.mixed.fit import Mixed
from fitline.fit.spread.fit import EstimatedErrors
from fitline.render import results
from fitline.render.table import as_text

output_option = click.option("-o", "--output", metavar="FILE", help="Write the rows to a .csv or .parquet file.")
saved_model_option = click.option("--model", metavar="FILE", help="A saved model, in place of DATA and FORMULA.")


def _beside(
    source: Source, request: Request, columns: Callable[[Source], Columns], as_text: bool
) -> Iterator[pl.DataFrame]:
    """All of the source's columns, and the new ones, which replace none."""
    source.require(request)
    for frame, used in zip(source.tables(as_text), source.chunks(request), strict=True):
        new = columns(ChunkSource(used))
        yield Frames().beside(frame.rename({name: f"{name}_given" for name in new if name in frame}), new)


def _is_text(output: str | None, as_json: bool) -> bool:
    """Whether the rows are written as text, in which a cell can stay exactly as it was."""
    return Path(output).suffix.lower() == ".csv" if output else not as_json


def _deliver(frames: Iterable[pl.DataFrame], output: str | None, inputs: Sequence[Input], as_json: bool) -> object:
    from fitline.data.writing import for_spreadsheets, table_writer

    if output:
        with table_writer(output, inputs) as write:
            for frame in frames:
                write(frame)
    elif as_json:
        return [row for frame in frames for row in frame.to_dicts()]
    else:
        for at, frame in enumerate(frames):
            make_way()
            sys.stdout.write(for_spreadsheets(frame).write_csv(include_header=not at))
    return None


def _model(
    arguments: Sequence[str], saved: str | None, reading: ReadOptions, fitter: Fitter
) -> tuple[Any, ReadOptions]:
    """The saved model or that of DATA and FORMULA, and how its new rows are read."""
    if saved and fitter.given:
        raise OptionError(f"A saved model is already fitted, so it takes no {fitter.flag(next(iter(fitter.given)))}.")
    if saved:
        return load(saved), reading
    # Marks for missing and formats hold for both files, but the layout is each file's own.
    of_new_rows = replace(reading, sheet=None, skip=None, separator=None, as_text=(), as_number=())
    return fitter(data_files(arguments[0], reading), arguments[1]), of_new_rows


def model_and_new_rows(
    arguments: Sequence[str], saved: str | None, reading: ReadOptions, fitter: Fitter
) -> tuple[Any, Any]:
    if len(arguments) != (1 if saved else 3):
        raise OptionError("Give DATA and FORMULA, or --model, and then the file of new rows.")
    model, reading = _model(arguments, saved, reading, fitter)
    return model, data_files(arguments[-1], reading)


@click.command()
@prints
@click.argument("arguments", metavar="DATA FORMULA [NEW]", nargs=-1)
@saved_model_option
@read_options
@model_options
@output_option
@json_option
def augment(
    arguments: Sequence[str], model: str | None, reading: ReadOptions, fitter: Fitter, output: str | None, as_json: bool
) -> object:
    """Give the data with each row's fitted value, residual and influence, as CSV; or NEW with the first two."""
    from fitline.analysis.diagnostics.measures import augmented
    from fitline.analysis.validation.new_rows import augmented_at, request_of

    if "scheduler" in fitter.given:
        raise OptionError("augment writes every row from this machine, so it takes no --scheduler.")
    if len(arguments) < 2 and not model:
        raise OptionError("Give DATA and FORMULA, or --model and a file of new rows.")
    as_text = _is_text(output, as_json)
    if len(arguments) == 2 and not model:
        fit = _model(arguments, None, reading, fitter)[0]._fit
        frames = _beside(fit.source, fit.spec.reader.request, lambda part: augmented(fit.on(part)), as_text)
        return _deliver(frames, output, fit.source.inputs, as_json)
    found, new = model_and_new_rows(arguments, model, reading, fitter)
    fit, source = found._fit, source_of(new, found._fit.spec.predictors)
    frames = _beside(source, request_of(fit, source), lambda part: augmented_at(fit, part), as_text)
    return _deliver(frames, output, [*fit.source.inputs, *source.inputs], as_json)


@click.command()
@prints
@click.argument("arguments", metavar="DATA FORMULA [NEW]", nargs=-1)
@saved_model_option
@click.option("--at", multiple=True, metavar="NAME=VALUE", help="A predictor's value, or several: Temp=70,80.")
@click.option("--interval", type=click.Choice(["confidence", "prediction"]), help="For the mean, or for one new row.")
@click.option("--back-transform", type=click.Choice(["median", "mean"]), help="Undo a transformation of the response.")
@click.option(
    "--random/--no-random", default=True, help="For a mixed model: the groups' own lines, or the population's."
)
@level_option
@read_options
@model_options
@output_option
@json_option
def predict(
    arguments: Sequence[str],
    model: str | None,
    at: Sequence[str],
    interval: str | None,
    back_transform: str | None,
    random: bool,
    level: float,
    reading: ReadOptions,
    fitter: Fitter,
    output: str | None,
    as_json: bool,
) -> object:
    """Predict at the values given with --at, or for each row of the file NEW."""
    from fitline.fit import prediction
    from fitline.fit.mixed.new_rows import grouping_request

    if len(arguments) != (0 if model else 2) + (not at):
        raise OptionError(
            "Give DATA and FORMULA, or --model. Then say where to predict: --at NAME=VALUE, or a file of new rows."
        )
    fitted, reading = _model(arguments, model, reading, fitter)
    fit = fitted._fit
    given = _as_file(at, list(fit.spec.reader.request)) if at else data_files(arguments[-1], reading)
    source = source_of(given, fit.spec.predictors)
    weighing = (
        [name for name in column_names(fit.spec.reader.weights) if name in source.names]
        if fit.spec.reader.weights
        else []
    )

    def columns(part: Source) -> Columns:
        found = prediction.predict(
            fit, source=part, interval=interval, level=level, weights=None, back_transform=back_transform, random=random
        )
        found.warn()
        return found.columns()

    groups = grouping_request(fit, source) if random and isinstance(fit, Mixed) else {}
    spreading = fit.spread_request if isinstance(fit, EstimatedErrors) else {}
    groups = {**groups, **{name: role for name, role in spreading.items() if name in source.names}}
    request: Any = {**groups, **dict.fromkeys(weighing, "value"), **fit.spec.predictors} or {
        source.names[0]: "presence"
    }
    frames = _beside(source, request, columns, _is_text(output, as_json))
    if output or as_json or source.streamed:
        return _deliver(frames, output, [*fit.source.inputs, *source.inputs], as_json)
    whole = stacked(list(frames))
    return as_text(results.frame(whole.drop([] if interval else ["lower", "upper"]).to_dict()))


def _as_file(at: Sequence[str], known: Sequence[str]) -> DataFile:
    """The values, where a single one stands for all rows, to be read by the rules for files."""
    values = assignments(at, "--at")
    if unknown := [name for name in values if name not in known]:
        raise OptionError(f"The model uses no column {quoted(unknown[0])}. {nearest(unknown[0], known, 'columns')}")
    rows = max(map(len, values.values()))
    if uneven := [name for name, given in values.items() if len(given) not in (1, rows)]:
        raise OptionError(f"--at gives {len(values[uneven[0]])} values of {uneven[0]}, but {rows} of another column.")
    table = io.StringIO()
    csv.writer(table).writerows(
        [values, *zip(*(given * (rows // len(given)) for given in values.values()), strict=True)]
    )
    file = DataFile(io.StringIO(table.getvalue()), ReadOptions(separator=",", skip=0))
    file.name = "--at"
    return file
