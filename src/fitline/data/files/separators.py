"""Which character separates the cells of a text file."""

import re
from collections.abc import Sequence

SNIFFED_LINES = 16
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
_QUOTED_CELL = re.compile(r'(?<![^,;\t\n])"[^"\n]*"(?![^,;\t\n])')


def find_separator(lines: Sequence[str]) -> str:
    uncommented = [line for line in lines if not line.startswith("#")]
    if len(uncommented) > 1:
        lines = uncommented
    # Rows from the top and from further down, so that a long preamble does not decide.
    sample = "".join([*lines[: SNIFFED_LINES // 4], *lines[SNIFFED_LINES // 4 :][-SNIFFED_LINES:]]).replace("\0", "")
    return _without_rival(sample) or _sniffed(sample)


def _without_rival(sample: str) -> str | None:
    """The separator where there is nothing to choose. Loading the sniffer takes a seventh of a small command's time."""
    bare = _QUOTED_CELL.sub("", sample)
    rows = bare.removesuffix("\n").split("\n")
    present = [mark for mark in SEPARATORS if mark != " " and mark in bare]
    if len(present) != 1 or '"' in bare or all(" " in row for row in rows):
        return None
    return present[0] if len({row.count(present[0]) for row in rows}) == 1 else None


def _sniffed(sample: str) -> str:
    from clevercsv import Sniffer

    dialect = Sniffer().detect(sample, delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or "\t"  # one column
