"""The `fitline` command."""

import gc
import io
import sys

import click

from fitline import __version__
from fitline.cli import hypotheses, marginals, models, pictures, rows, selection, tables, validation


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fitline", message="%(prog)s %(version)s")
def command() -> None:
    """Linear regression with R's numbers. DATA is a path, a quoted pattern, - for standard input, or example:NAME.

    \b
    Try:  fitline fit example:airquality "Ozone ~ Temp"
    """


for _module in hypotheses, marginals, models, selection, rows, pictures, tables, validation:
    for _member in vars(_module).values():
        if isinstance(_member, click.Command):
            command.add_command(_member)


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # A label must not crash a console that lacks its letters. A file or a pipe can take them all.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    gc.freeze()  # the imported libraries need not be searched for garbage, now or at exit
    command(prog_name="fitline", windows_expand_args=False)  # a pattern is one argument, which we expand
