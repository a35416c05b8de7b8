"""A file's columns as the user gets them back: all of them, and none rewritten."""

from collections.abc import Iterator, Sequence

import polars as pl

from fitline.data.cells.reading import PADDING
from fitline.data.cells.text import Cells
from fitline.data.columns import Request
from fitline.data.output import typed
from fitline.data.sources.agreement import Agreed, PartedSource, read_column
from fitline.data.sources.stored import Stored


def shown_tables(source: PartedSource, names: Sequence[str], as_text: bool) -> Iterator[pl.DataFrame]:
    """A frame for each part. Text becomes numbers or dates where that loses nothing, unless it is to stay `as_text`."""
    request: Request = dict.fromkeys(names, "verbatim" if as_text else "shown")
    if as_text:
        for stored in source.stored(request, names):
            yield pl.DataFrame([_verbatim(name, stored.columns[name]) for name in names])
        return
    for stored, agreed in source.stored_and_agreed(request):
        yield pl.DataFrame([_shown(name, stored.columns[name], agreed[name]) for name in names])


def _verbatim(name: str, stored: Stored) -> pl.Series:
    if isinstance(stored, Cells):
        return stored.texts.str.strip_chars(PADDING).replace("", None).alias(name)
    return stored.alias(name) if isinstance(stored, pl.Series) else typed(name, stored)


def _shown(name: str, stored: Stored, agreed: Agreed) -> pl.Series:
    if isinstance(stored, pl.Series):
        return stored.alias(name)
    if isinstance(stored, Cells) and agreed.reading.kind == "text" and _need_no_cleaning(stored):
        column = stored.texts.alias(name)
    else:
        column = typed(name, read_column(name, stored, "shown", agreed))
    return column.cast(pl.Int64, strict=False) if agreed.reading.long_integers else column  # n/a becomes null


def _need_no_cleaning(cells: Cells) -> bool:
    """Whether each text is its own label. Finding the labels of a column of IDs takes far longer than parsing it."""
    text = pl.first()
    untidy = text.str.contains(r"^ | $|[^ -~]") | text.is_in(list(cells.notation.missing_labels))
    return cells.texts.dtype == pl.String and not cells.texts.to_frame().select(untidy.any()).item()
