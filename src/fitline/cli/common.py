"""What the commands share: their arguments, and how results, notes and errors reach the user."""

import json
import math
import sys
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import wraps
from typing import Any

import click

from fitline.backends.sources import files_at
from fitline.cli.spinner import spinner
from fitline.data.files.origin import ReadOptions
from fitline.data.sources.frames import is_file
from fitline.errors import FitlineError, FitlineWarning, OptionError
from fitline.render.table import visible
from fitline.spelling import in_command

INTERRUPTED = 130

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with null for missing values.")
level_option = click.option("--level", default=0.95, show_default=True, help="The confidence level, as a share.")
_READ_OPTIONS = {
    "sheet": click.option("--sheet", help="A workbook's sheet, by name or by number from 1."),
    "na": click.option("--na", multiple=True, metavar="MARK", help="A further mark for missing, such as -999."),
    "decimal": click.option("--decimal", metavar="[.|,]", help="The decimal mark, where the file does not show it."),
    "separator": click.option("--separator", help="The character between fields, or tab or space."),
    "encoding": click.option("--encoding", help="The text's encoding, such as cp1250."),
    "skip": click.option("--skip", type=int, help="The number of lines above the header."),
    "date_format": click.option("--date-format", help="How dates are written, such as %d/%m/%Y."),
    "as_text": click.option("--as-text", multiple=True, metavar="COLUMN", help="Keep as labels: 1.10 is not 1.1."),
    "as_number": click.option("--as-number", multiple=True, metavar="COLUMN", help="Read as numbers: 0.50 is 0.5."),
    "header": click.option("--header/--no-header", default=True, help="Without one, the columns are V1, V2 and so on."),
}


def _one_or_several(_context: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> Any:
    return names[0] if len(names) == 1 else names or None


def order_options(work: Any) -> Any:
    work = click.option(
        "--groups",
        metavar="COLUMN",
        multiple=True,
        callback=_one_or_several,
        help="Each row's plot, animal or batch, to test independence. Repeat it for blocks and their plots.",
    )(work)
    return click.option("--order", metavar="COLUMN", help="Each row's time, to test independence.")(work)


def read_options(work: Callable[..., object]) -> Callable[..., object]:
    """The options for reading, handed on as one value."""

    @wraps(work)
    def run(**arguments: Any) -> object:
        reading = ReadOptions.checked(**{name: arguments.pop(name) for name in _READ_OPTIONS})
        return work(reading=reading, **arguments)

    for option in reversed(_READ_OPTIONS.values()):
        run = option(run)
    return run


def data_files(data: str, reading: ReadOptions) -> Any:
    if not is_file(data) and reading != ReadOptions():
        raise OptionError("The options for reading apply to files, not to the examples.")
    return files_at(data, reading) if is_file(data) else data


def data_argument(work: Callable[..., object]) -> Callable[..., object]:
    """The argument DATA and the options for reading it, handed on as one value."""

    @wraps(work)
    def run(data: str, reading: ReadOptions, **arguments: Any) -> object:
        return work(data=data_files(data, reading), **arguments)

    return click.argument("data")(read_options(run))


class Refusal(click.ClickException):
    exit_code = 2


def prints(work: Callable[..., object]) -> Callable[..., None]:
    """Print what `work` returns to standard output, and its notes or its refusal to standard error."""

    @wraps(work)
    def run(**arguments: Any) -> None:
        try:
            with warnings.catch_warnings(record=True) as notes, spinner(), _own_spelling():
                warnings.simplefilter("always", FitlineWarning)
                result = work(**arguments)
            if result is not None:
                click.echo(json.dumps(_plain(result), indent=2) if isinstance(result, dict | list) else result)
            sys.stdout.flush()
        except FitlineError as error:
            raise Refusal("\n".join(map(visible, str(error).splitlines()))) from None
        except BrokenPipeError:
            raise  # the reader has seen enough, and click ends quietly
        except OSError as error:
            with suppress(OSError):
                sys.stdout.close()  # or Python would try again to write the rest, at exit
            raise Refusal(f"Cannot write the output: {error.strerror or error}.") from None
        except MemoryError:
            raise Refusal("There is not enough memory for these data.") from None
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            raise SystemExit(INTERRUPTED) from None
        for note in notes:
            click.echo(f"Note: {visible(str(note.message))}", err=True)
        if status := click.get_current_context().meta.get("status"):
            raise SystemExit(status)

    return run


def _own_spelling() -> AbstractContextManager[None]:
    context = click.get_current_context()
    root, running = context.find_root().command, context.command.name or ""
    commands = root.commands if isinstance(root, click.Group) else {running: root}
    flags = {
        name: {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        for name, command in commands.items()
    }
    return in_command(running, flags)


def _plain(value: Any) -> Any:
    """The value in JSON's types, which have no infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
