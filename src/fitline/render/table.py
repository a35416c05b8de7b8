"""What every printed result is made of: lines of text, tables and notes."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

WIDTH = 80


@dataclass(frozen=True, slots=True)
class Table:
    """Cells that are already text, a list for each column."""

    header: Sequence[str]
    columns: Sequence[Sequence[str]]
    align: str  # "<" or ">" for each column
    rules: Sequence[int] = ()  # the rows that have a line above them


@dataclass(frozen=True, slots=True)
class Prose:
    """A paragraph, which is folded to fit a terminal."""

    text: str
    indent: int = 0


class Note(Prose):
    __slots__ = ()


class Confidential(str):
    """Text for its user's screen, with another that takes its place, unless empty, in what others may read."""

    shared: str


type Document = list[str | Table | Prose]


def notes(texts: Sequence[str]) -> Document:
    return ["", *map(Note, texts)] if texts else []


def confidential(text: str, shared: str) -> str:
    marked = Confidential(text)
    marked.shared = shared
    return marked


def for_others(document: Document) -> Document:
    shown: Document = []
    for part in document:
        text = part.text if isinstance(part, Prose) else part
        if not isinstance(text, Confidential):
            shown.append(part)
        elif text.shared:
            shown.append(replace(part, text=text.shared) if isinstance(part, Prose) else text.shared)
    return shown


def as_text(document: Document) -> str:
    lines = []
    for part in document:
        if isinstance(part, Table):
            lines += _table_lines(part)
        elif isinstance(part, Prose):
            first = "Note: " if isinstance(part, Note) else " " * part.indent
            lines += textwrap.wrap(
                visible(part.text),
                WIDTH,
                initial_indent=first,
                subsequent_indent=" " * len(first),
                break_on_hyphens=False,
            )
        else:
            lines.append(visible(part))
    return "\n".join(line.rstrip() for line in lines)


# Control characters but the tab, and the others that XML, and so Word and SVG, cannot hold.
_UNSHOWABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """The text with control characters spelled out, so that a label cannot steer the terminal."""
    if text.isprintable():
        return text
    return _UNSHOWABLE.sub(lambda match: repr(match[0])[1:-1], text)


def _table_lines(table: Table) -> list[str]:
    padded = []
    for title, cells, align in zip(table.header, table.columns, table.align, strict=True):
        texts = [visible(text) for text in (title, *cells)]
        widths = [_width(text) for text in texts]
        most = max(widths)
        gaps = [" " * (most - width) for width in widths]
        padded.append([text + gap if align == "<" else gap + text for text, gap in zip(texts, gaps, strict=True)])
    lines = [("   " if table.rules else " ").join(row) for row in zip(*padded, strict=True)]
    for row in reversed([0, *table.rules, len(lines) - 1] if table.rules else []):
        lines.insert(row + 1, "-" * _width(lines[0]))
    return lines


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
