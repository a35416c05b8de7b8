"""The options that say how a result leaves: as text, JSON or another format, and to a file."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from fitline.api.results import Result
from fitline.cli.common import json_option
from fitline.errors import OptionError

FORMATS = ["text", "markdown", "html", "latex", "word"]


def table_output(work: Callable[..., object]) -> Callable[..., object]:
    """For a command that returns a `Result`."""

    @wraps(work)
    def run(as_json: bool, format: str | None, output: str | None, **arguments: Any) -> object:
        if as_json and (format or output):
            raise OptionError("--json goes to standard output, and takes neither --format nor -o.")
        if format == "word" and not output:
            raise OptionError("A Word file needs a name, as in -o table.docx.")
        result = work(**arguments)
        assert isinstance(result, Result)
        if as_json:
            return result._json()
        if not (format or output):
            return str(result)
        from fitline.data.writing import write_bytes
        from fitline.render import formats

        if not output:
            return result._written(format or "text")
        write_bytes(output, result._file(format or formats.format_of(output)), result._inputs)
        return None

    run = click.option("-o", "--output", metavar="FILE", help="Write a .txt, .md, .html, .tex or .docx file.")(run)
    run = click.option("--format", type=click.Choice(FORMATS), help="By default text, or what -o ends in.")(run)
    return json_option(run)
