"""Rows as they are stored, before their text is read."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from fitline.data.cells.text import Cells
from fitline.data.columns import Column

# A series is a typed column that is only to be shown, and so is never converted.
type Stored = Column | Cells | pl.Series


@dataclass(frozen=True, slots=True)
class StoredChunk:
    columns: Mapping[str, Stored]
    rows: int
    start: int = 0
    where: str = ""  # the file or frame, if it is one of several
