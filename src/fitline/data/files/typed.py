"""Formats that store a table with its types: Parquet, Arrow, SPSS, Stata and SAS."""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from fitline.data.columns import Column, Role
from fitline.data.files.dictionaries import Categories, Dictionaries
from fitline.data.files.labelled import Labelled
from fitline.data.files.origin import DataFile
from fitline.data.files.table import Part, Table
from fitline.data.output import typed
from fitline.data.series import without_listed
from fitline.errors import DataError, FitlineError, listing

PART_ROWS, PART_CELLS = 1 << 18, 1 << 24
STATISTICAL = {"SPSS": "read_sav", "Stata": "read_dta", "SAS": "read_sas7bdat", "SAS transport": "read_xport"}


class TypedTable(Table):
    def __init__(self, file: DataFile, form: str) -> None:
        self.file, self.title, self.form = file, file.name, form
        self.notation = replace(file.options.notation, untyped=False)
        self._labelled: dict[int, Labelled] = {}
        self._dictionaries: Dictionaries | None = None
        self._categories: dict[int, Categories] = {}
        with self._reporting():
            self._frame = self._statistical().lazy() if form in STATISTICAL else self._scan()
            self._names = self._frame.collect_schema().names()
        self.header = {at: "" if name.startswith("__index_level_") else name for at, name in enumerate(self._names)}

    def parts(self, wanted: Sequence[int], as_text: Collection[int]) -> Iterator[Part]:
        self.file.require_unchanged()
        with self._reporting():
            self._learn_categories(wanted)
            for frame in self._frames(wanted):
                yield Part(dict(zip(wanted, frame, strict=True)), len(frame))
        self.file.require_unchanged()

    def stored_column(self, position: int, name: str, values: pl.Series, role: Role) -> Column | pl.Series:
        if position in self._labelled:
            return self._labelled[position].column(values)
        if position in self._categories:
            return without_listed(self._categories[position].column(_unpacked(values)), self.notation)
        return super().stored_column(position, name, values, role)

    def shown_column(self, position: int, values: pl.Series, written: bool) -> pl.Series:
        if position in self._labelled:
            return self._labelled[position].shown(values, written)
        if position not in self._categories or (written and values.dtype != pl.Categorical):
            return values
        labels = self._categories[position].column(_unpacked(values))
        shown = typed(values.name, labels if written else without_listed(labels, self.notation))
        return shown if labels.ordered else shown.cast(pl.Categorical)

    def _frames(self, wanted: Sequence[int]) -> Iterator[pl.DataFrame]:
        """At least one, even if the file has no rows."""
        if self._dictionaries and self.form != "Parquet":
            yield from self._dictionaries.frames(wanted)
            return
        # The parts must be the same whichever columns are wanted, since columns are fetched as they are needed.
        chosen, size = self._frame.select(pl.nth(wanted)), min(max(PART_CELLS // len(self.header), 1024), PART_ROWS)
        for start in range(0, max(self._frame.select(pl.len()).collect().item(), 1), size):
            yield chosen.slice(start, size).collect()

    def _learn_categories(self, wanted: Sequence[int]) -> None:
        if self._dictionaries is None:
            return
        for at in set(wanted).intersection(self._dictionaries.positions) - self._categories.keys():
            present = pl.concat(_unpacked(frame.to_series().unique()) for frame in self._frames([at])).unique()
            declared = self._dictionaries.declared(at)
            self._categories[at] = Categories.of(None if declared is None else declared.cast(present.dtype), present)

    def _scan(self) -> pl.LazyFrame:
        with self.file.open() as stream:
            origin = str(self.file.path) if isinstance(stream, io.BufferedReader) else stream.read()
        source = origin if isinstance(origin, str) else io.BytesIO(origin)
        if self.form == "Parquet":
            frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
            frame.collect_schema()  # on a damaged file, polars says what is wrong, whereas arro3 panics
        dictionaries = Dictionaries(origin, self.form)
        self._dictionaries = dictionaries if dictionaries.positions else None
        if self.form == "Parquet":
            return frame
        if self._dictionaries:
            return dictionaries.empty().lazy()
        return pl.read_ipc_stream(source).lazy() if self.form == "Arrow stream" else pl.scan_ipc(source, glob=False)

    def _statistical(self) -> pl.DataFrame:
        try:
            import pyreadstat
        except ImportError:
            raise DataError(f"Reading {self.form} files needs pyreadstat. Install fitline's extra 'stats'.") from None
        read = getattr(pyreadstat, STATISTICAL[self.form])
        with self.file.open() as stream:
            content = io.BytesIO(stream.read())
        frame, about = read(content, encoding=self.file.options.encoding, output_format="polars")
        among_plain = []
        for name, labels in about.variable_value_labels.items():
            measure = about.variable_measure.get(name, "unknown")
            if not (variable := Labelled.of(frame[name], labels, measure, self.notation)):
                continue
            self._labelled[frame.get_column_index(name)] = variable
            if frame[name].dtype == pl.String:
                frame = frame.with_columns(frame[name].cast(pl.Categorical))
            if not variable.is_factor:
                among_plain += [f"{name} {label}" for label in variable.labels_in_use()]
        if among_plain:
            self.remarks = [f"These labelled codes count as numbers: {listing(among_plain)}."]
        return pl.DataFrame(frame)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except FitlineError, GeneratorExit, KeyboardInterrupt, SystemExit, MemoryError:
            raise
        except BaseException as error:  # each Rust library has a class of its own for panics, and none is an Exception
            cause = str(error).partition("\n")[0]
            raise DataError(f"{self.title} cannot be read as {self.form}: {cause}") from None


def _unpacked(values: pl.Series) -> pl.Series:
    return values.cast(pl.String) if values.dtype == pl.Categorical else values
