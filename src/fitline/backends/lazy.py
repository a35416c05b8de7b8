"""A polars LazyFrame as a source. A query that may not give the same rows twice is run once, and its result kept."""

import io
import re
import tempfile
import threading
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from fitline.backends.streams import Stream
from fitline.data.forks import require_threads
from fitline.data.sources.frames import as_source
from fitline.data.sources.source import Source
from fitline.errors import DataError

BATCH_ROWS = 250_000
HELD_BYTES = 1 << 26  # a larger result moves to a temporary file
# What is known to keep the order and the bits of the rows, in the words of polars' plans. All else may not.
_STEADY_LINE = re.compile(
    r"(Parquet|Csv|Ipc|NDJson) SCAN |DF \[|PROJECT |SELECTION: |ESTIMATED ROWS|SLICE|ROW.INDEX|FILTER |FROM$"
    r"|SELECT |WITH_COLUMNS:|simple π |\["
)
_STEADY_CALL = re.compile(
    r"col|alias|(strict_)?cast|abs|exp|log(1p)?|sqrt|pow|round|floor|ceil|clip|when|then|otherwise|not|fill_null"
    r"|is_\w+|(all|any)_horizontal|(str|dt)\.\w+"
)


class LazySource(Stream):
    def __init__(self, frame: pl.LazyFrame) -> None:
        with _computing():
            schema = frame.collect_schema()
            self._result = _Rerun(frame) if _is_steady(frame) else _Kept(frame)
        self._blank = pl.DataFrame(schema=schema)
        super().__init__(self._batches, as_source(self._blank), streamed=True)

    def _batches(self, names: Collection[str]) -> Iterator[Source]:
        blank = as_source(self._blank)
        blank.require(names)
        yield from map(as_source, self._result.batches(list(names) or self._blank.columns[:1]))
        yield blank

    def whole(self) -> pl.DataFrame:
        return pl.concat([*self._result.batches(self._blank.columns), self._blank])


def _is_steady(frame: pl.LazyFrame) -> bool:
    plan = re.sub(r'"[^"\n]*"', '""', frame.explain())
    calls = re.findall(r"((?:str\.|dt\.)?\w+)\(", plan)
    lines = [line.strip() for line in plan.splitlines() if line.strip()]
    return all(map(_STEADY_LINE.match, lines)) and all(map(_STEADY_CALL.fullmatch, calls))


class _Rerun:
    """Computes the wanted columns anew for each pass."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame, self._names = frame, frame.collect_schema().names()

    def batches(self, names: list[str]) -> Iterator[pl.DataFrame]:
        wanted = pl.nth([self._names.index(name) for name in names])  # a name might be taken for a pattern
        with _computing():
            yield from self._frame.select(wanted).collect_batches(chunk_size=BATCH_ROWS)


class _Kept:
    """Keeps every column, since one from a later run could not be matched to the rows of the first."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        self._schema, self._lock = frame.collect_schema(), threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(HELD_BYTES, prefix="fitline-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._batches = [
            {column.name: self._stored(column) for column in batch}
            for batch in frame.collect_batches(chunk_size=BATCH_ROWS)
        ]

    def batches(self, names: list[str]) -> Iterator[pl.DataFrame]:
        require_threads()
        for batch in self._batches:
            yield pl.DataFrame({name: self._loaded(batch[name]) for name in names})

    def _stored(self, column: pl.Series) -> range | pl.Series:
        """Where the column lies in the file. Python's objects cannot go there."""
        if column.dtype == pl.Object:
            return column
        column.to_frame().write_ipc(content := io.BytesIO())
        start = self._file.tell()
        try:
            self._file.write(content.getbuffer())
        except OSError as error:
            raise DataError(
                f"Cannot keep the LazyFrame's result in {tempfile.gettempdir()}: {error.strerror}. Select only the "
                "columns that you need, or set TMPDIR to a folder with more room."
            ) from None
        return range(start, self._file.tell())

    def _loaded(self, place: range | pl.Series) -> pl.Series:
        if isinstance(place, pl.Series):
            return place
        with self._lock:
            self._file.seek(place.start)
            content = self._file.read(len(place))
        return pl.read_ipc(content).to_series()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of the fit takes the rows along, as it does those of a frame."""
        rows = pl.concat([*self.batches(self._schema.names()), pl.DataFrame(schema=self._schema)])
        return _Rerun, (rows.lazy(),)


@contextmanager
def _computing() -> Iterator[None]:
    require_threads()
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        raise DataError(f"The LazyFrame cannot be computed: {error}") from None
