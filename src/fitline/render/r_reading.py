"""The lines that give R the table which a fit read."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from fitline.data.clean import MISSING, reads_plainly
from fitline.data.columns import DATED, Request
from fitline.data.examples import EXAMPLE_PREFIX
from fitline.data.sources.source import Source
from fitline.data.spreadsheets import for_spreadsheets
from fitline.design.r_syntax import RSyntax, r_text, r_texts
from fitline.fit.recipe import GIVEN

OWN_TABLE = "table.csv"  # stands for rows that came from no file
_GUARD = r"^'(?=\s*[-=+@]|[\t\r])"  # the apostrophe that keeps a spreadsheet from running a label


def file_names(source: Source) -> list[str]:
    """Without their folders, which a reader does not have, as far as the names tell the files apart."""
    paths = [one for one in source.inputs if isinstance(one, Path)]
    if len(paths) < len(source.inputs):
        return []
    names = [path.name for path in paths]
    if len(set(names)) < len(set(paths)):
        names = [path.relative_to(os.path.commonpath(paths)).as_posix() for path in paths]
    return [f"./{name}" if name.startswith(("-", "~", EXAMPLE_PREFIX)) else name for name in names]


def reading_lines(source: Source, request: Request, syntax: RSyntax, labels: Iterable[str]) -> list[str]:
    """`labels` are those that later lines will look for."""
    given = [name for name in request if name in GIVEN.values()]
    request = {name: role for name, role in request.items() if name not in given}
    names = file_names(source)
    if len(names) == 1 and isinstance(path := source.inputs[0], Path) and reads_plainly(path, source, request):
        lines = [_read_csv(names[0], {name: name for name in request}, syntax, r_texts(MISSING))]
    else:
        lines = _through_clean_table(source, request, syntax, list(labels))
    lines += [f"data${syntax.name(name)} <- {name.strip('()')}  # your value for each of these rows" for name in given]
    return lines


def _through_clean_table(source: Source, request: Request, syntax: RSyntax, labels: list[str]) -> list[str]:
    names = [EXAMPLE_PREFIX + source.example] if source.example else file_names(source)
    first = "First" if names else f"First save your table as {OWN_TABLE}. Then"
    output = _output_name(names or [OWN_TABLE])
    words = [*(names or [OWN_TABLE]), *_reading_flags(source.read_options)]
    for name, role in request.items():
        words += ["--column" if role == "value" else "--factor", name]
        if role in ("text", "presence") and not source.example:
            words += ["--as-text", name]
    if source.subset is not None:
        words += ["--subset", source.subset]
    lines = [
        f"# {first} run this in a terminal, to write the columns as fitline read them:",
        f"# fitline clean {' '.join(map(_shell_word, words))} -o {output}",
        _read_csv(output, dict(zip(request, _as_written(request), strict=True)), syntax, r_text("")),
    ]
    if dated := [syntax.name(name) for name in request if syntax.kinds[name] in DATED]:
        lines.append(f"# Dates count days from 1970-01-01: {', '.join(dated)}")
    if _as_written(labels) != labels:
        columns = [f"data${syntax.name(name)}" for name in request if syntax.holds_labels(name)]
        lines += [f'{column} <- sub({r_text(_GUARD)}, "", {column}, perl = TRUE)' for column in columns]
    return lines


def _as_written(texts: Iterable[str]) -> list[str]:
    return for_spreadsheets(pl.DataFrame({"text": list(map(str, texts))}, {"text": pl.String}))["text"].to_list()


def _read_csv(file: str, headings: Mapping[str, str], syntax: RSyntax, missing: str) -> str:
    """`headings` are the columns' names in the file."""
    arguments = [r_text(file), f"na.strings = {missing}", "check.names = FALSE"]
    if texts := [heading for name, heading in headings.items() if syntax.holds_labels(name)]:
        arguments.append(f"""colClasses = c({", ".join(f'{r_text(text)} = "character"' for text in texts)})""")
    lines = [f"data <- read.csv({', '.join(arguments)})"]
    for name, heading in headings.items():
        if syntax.name(name) != heading:
            lines.append(f"data${syntax.name(name)} <- data[[{r_text(heading)}]]")
    return "\n".join(lines)


def _output_name(inputs: list[str]) -> str:
    name = "clean.csv"
    while name in map(str.lower, inputs):
        name = f"clean_{name}"
    return name


def _reading_flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for option, value in options.items():
        if option == "header":
            words.append("--no-header")
            continue
        for one in value if isinstance(value, tuple) else [value]:
            words += [f"--{option.replace('_', '-')}", "tab" if one == "\t" else str(one)]
    return words


def _shell_word(word: str) -> str:
    """On one line whatever it holds, since a second line would be R code."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = (
        char if char.isprintable() and char not in "\\'" else "".join(f"\\x{byte:02x}" for byte in os.fsencode(char))
        for char in word
    )
    return f"$'{''.join(escaped)}'"
