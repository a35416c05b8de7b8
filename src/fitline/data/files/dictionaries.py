"""The categories of Parquet and Arrow files, whose order polars does not keep."""

import base64
import io
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import polars as pl

from fitline.data.arrow import pandas_categoricals
from fitline.data.columns import Labels
from fitline.data.series import categories

_CONTINUATION = b"\xff" * 4  # starts each of Arrow's messages, and is followed by its length
# The places of these members in Arrow's Message.fbs and Schema.fbs.
_MESSAGE_HEADER, _SCHEMA_FIELDS, _FIELD_DICTIONARY, _IS_ORDERED = 2, 1, 4, 2


@dataclass(frozen=True, slots=True)
class Categories:
    levels: pl.Series
    ordered: bool

    @classmethod
    def of(cls, declared: pl.Series | None, present: pl.Series) -> Categories:
        """Parquet keeps no dictionary of numbers, and a file's parts may disagree. The values then sort as usual."""
        present = present.drop_nulls()
        if declared is not None and present.is_in(declared.implode()).all():
            return cls(declared.drop_nulls().unique(maintain_order=True), True)
        return cls(present.sort(), present.dtype != pl.String)

    def column(self, values: pl.Series) -> Labels:
        places = pl.int_range(len(self.levels), eager=True)
        codes = values.replace_strict(self.levels, places, default=-1, return_dtype=pl.Int64)
        return categories(values.name, codes.to_numpy(), self.levels, self.ordered)


class Dictionaries:
    """The dictionary columns of a file, by position, apart from polars' own, which it reads as it wrote them."""

    def __init__(self, origin: str | bytes, form: str) -> None:
        from arro3.core import DataType

        self._origin, self._form = origin, form
        self._schema = schema = self._reader().schema
        self.positions = [
            at
            for at in range(len(schema))
            if DataType.is_dictionary(schema.field(at).type)
            and not any(key.startswith(b"_PL_") for key in schema.field(at).metadata)
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        """A fit is pickled with its source, and arro3's schema cannot be."""
        return Dictionaries, (self._origin, self._form)

    def declared(self, position: int) -> pl.Series | None:
        """The dictionary, if the file says that its order is that of the levels."""
        from arro3.core import dictionary_dictionary

        from_pandas = self._schema.names[position] in pandas_categoricals(self._schema.metadata)
        if not (from_pandas or _is_ordered(self._schema_message(), position)):
            return None
        first = next(iter(self._reader()), None)
        return None if first is None else pl.Series(dictionary_dictionary(first.column(position)))

    def frames(self, wanted: Sequence[int]) -> Iterator[pl.DataFrame]:
        """An Arrow file's batches with their dictionaries unpacked. Polars fails on pandas' missing categories."""
        frames = (self._unpacked(batch, wanted) for batch in self._reader())
        yield next(frames, self.empty().select(pl.nth(wanted)))
        yield from frames

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=pl.Schema(self._schema))

    def _unpacked(self, batch: Any, wanted: Sequence[int]) -> pl.DataFrame:
        chosen, names = batch.select(list(wanted)), []
        for place, at in enumerate(wanted):
            if at in self.positions:
                field = chosen.schema.field(place)
                plain = field.type.value_type
                chosen = chosen.set_column(place, field.with_type(plain), chosen.column(place).cast(plain))
                names.append(field.name)
        frame = pl.DataFrame(chosen)
        return frame.cast({name: pl.Categorical for name in names if frame[name].dtype == pl.String})

    def _reader(self) -> Any:
        from arro3.io import read_ipc, read_ipc_stream, read_parquet

        origin: Any = self._origin if isinstance(self._origin, str) else io.BytesIO(self._origin)
        if self._form == "Parquet":
            return read_parquet(origin, batch_size=1)  # a batch that spans row groups gets a new dictionary
        return read_ipc_stream(origin) if self._form == "Arrow stream" else read_ipc(origin)

    def _schema_message(self) -> bytes:
        if self._form == "Parquet":
            return _first_message(io.BytesIO(base64.b64decode(pl.read_parquet_metadata(self._origin)["ARROW:schema"])))
        if isinstance(self._origin, bytes):
            return _first_message(io.BytesIO(self._origin))
        with Path(self._origin).open("rb") as stream:
            return _first_message(stream)


def _first_message(stream: IO[bytes]) -> bytes:
    start = stream.read(128).find(_CONTINUATION)  # a file starts with its magic word and some padding
    if start < 0:
        return b""
    stream.seek(start + len(_CONTINUATION))
    return stream.read(int.from_bytes(stream.read(4), "little"))


def _is_ordered(message: bytes, position: int) -> bool:
    """A dictionary's flag, from the schema's flatbuffer, since neither polars nor arro3 passes it on."""

    def number(at: int, form: str) -> int:
        return int(struct.unpack_from(form, message, at)[0])

    def follow(at: int) -> int:
        return at + number(at, "<I")

    def member(table: int, place: int) -> int:
        """Where it stands, or 0 if it has its default value."""
        index = table - number(table, "<i")
        entry = 4 + 2 * place
        offset = number(index + entry, "<H") if entry < number(index, "<H") else 0
        return table + offset if offset else 0

    if not message:
        return False
    schema = follow(member(follow(0), _MESSAGE_HEADER))
    field = follow(follow(member(schema, _SCHEMA_FIELDS)) + 4 + 4 * position)
    flag = member(follow(member(field, _FIELD_DICTIONARY)), _IS_ORDERED)
    return bool(flag and message[flag])
