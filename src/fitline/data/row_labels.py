"""A pandas index's labels beside the rows' numbers, which count positions from 1 and so seldom suit `.loc`."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from fitline.arrays import Indices
from fitline.data.sources.source import Source
from fitline.errors import FitlineError, quoted

_USERS_OWN = r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""
_NUMBER = r"\d+(?![.,]?\d|\w| more| other)"
_MENTION = re.compile(
    rf"{_USERS_OWN}|\b(?P<noun>[Rr]ows? )(?P<numbers>{_NUMBER}(?:(?:, | and ){_NUMBER})*)(?P<aside> \()?"
)


def labelled_row(source: Source, number: int) -> str:
    """'5 (index 4)', or '5' where the row has no other label."""
    label = source.row_label(number)
    if label is None or (isinstance(label, int) and label == number):
        return str(number)
    return f"{number} (index {quoted(label) if isinstance(label, str) else label})"


def with_row_labels(source: Source, message: str) -> str:
    """The message with the label after each row that it names. What it quotes stays as it is."""

    def mention(match: re.Match[str]) -> str:
        if not match["noun"]:
            return match[0]
        rows = match["noun"] + re.sub(r"\d+", lambda number: labelled_row(source, int(number[0])), match["numbers"])
        if match["aside"] and rows.endswith(")"):  # the two share one pair of parentheses
            return f"{rows[:-1]}; "
        return rows + (match["aside"] or "")

    return _MENTION.sub(mention, message) if source.frames.pandas else message


@contextmanager
def renumbering(positions: Indices) -> Iterator[None]:
    """For work on the rows at these positions, whose refusals count only those rows."""

    def mention(match: re.Match[str]) -> str:
        if not match["noun"]:
            return match[0]
        numbers = re.sub(r"\d+", lambda number: str(positions[int(number[0]) - 1] + 1), match["numbers"])
        return match["noun"] + numbers + (match["aside"] or "")

    try:
        yield
    except FitlineError as error:
        error.args = (_MENTION.sub(mention, str(error)),)
        raise


def labelling_rows(source: Source) -> AbstractContextManager[None]:
    """For work whose refusals name rows of this source."""
    return _labelling(source) if source.frames.pandas else nullcontext()


@contextmanager
def _labelling(source: Source) -> Iterator[None]:
    try:
        yield
    except FitlineError as error:
        error.args = (with_row_labels(source, str(error)),)
        raise
