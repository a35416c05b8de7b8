"""A polars LazyFrame as a source."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import polars as pl

from fitline.backends.streams import Stream
from fitline.data.frames import as_source
from fitline.data.source import Source
from fitline.errors import DataError

BATCH_ROWS = 250_000


class _Batches:
    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame, self.empty = frame, as_source(pl.DataFrame(schema=frame.collect_schema()))

    def __call__(self, names: Collection[str]) -> Iterator[Source]:
        self.empty.require(names)
        batches = self._frame.select(pl.nth([self.empty.names.index(name) for name in names] or [0]))
        try:
            yield from map(as_source, batches.collect_batches(chunk_size=BATCH_ROWS))
        except (pl.exceptions.PolarsError, OSError) as error:
            raise DataError(f"The LazyFrame cannot be computed: {error}") from None
        yield self.empty


def of_lazy(frame: pl.LazyFrame) -> Source:
    try:
        batches = _Batches(frame)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise DataError(f"The LazyFrame cannot be computed: {error}") from None
    return Stream(batches, batches.empty, True)
