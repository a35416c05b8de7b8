"""Tables that come in pieces: several files, or frames from any iterable."""

import io
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import starmap
from pathlib import PurePath
from typing import Any

import polars as pl

from fitline.arrays import Indices
from fitline.backends.pieces import file_account
from fitline.backends.sources import files_of
from fitline.data.account import Account
from fitline.data.cells.evidence import Evidence
from fitline.data.cells.reading import Reading
from fitline.data.cells.text import Cells
from fitline.data.columns import Chunk, Request, Role
from fitline.data.files.origin import DataFile
from fitline.data.files.source import FileSource
from fitline.data.files.typed import STATISTICAL
from fitline.data.output import Frames, stacked
from fitline.data.sources.agreement import Agreed, PartedSource, is_empty, naming, read_chunk
from fitline.data.sources.checksum import Watch
from fitline.data.sources.frames import as_source, is_file
from fitline.data.sources.shown import shown_tables
from fitline.data.sources.source import Source
from fitline.data.sources.stored import StoredChunk
from fitline.data.sources.views import Absent
from fitline.errors import DataError, quoted

READ_ONCE = (
    "This needs another pass over the rows, but they came from an iterator, which can be read only once. "
    "Pass a list of the frames, their files, or an object that can be iterated again."
)


class Stream(PartedSource):
    """`pieces` yields the sources anew for each pass, given the columns that it needs."""

    def __init__(self, pieces: Callable[[Collection[str]], Iterator[Source]], first: Source, streamed: bool) -> None:
        super().__init__()
        self._pieces, self.streamed = pieces, streamed
        self.names, self.unnamed, self.frames = first.names, first.unnamed, Frames(first.frames.pandas)
        self._watch: Watch | None = Watch()

    def require(self, names: Iterable[str]) -> None:
        """Each piece answers for its own columns."""

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        if self._watch is None:
            return super().fold(request, step, merge)
        return self._watch.fold(super().fold, request, step, merge)

    def whole(self) -> Any:
        frames = [piece.whole() for piece in self._pieces(self.names)]
        if not self.frames.pandas:
            return stacked([frame if isinstance(frame, pl.DataFrame) else pl.from_pandas(frame) for frame in frames])
        import pandas as pd

        parts = [frame.to_pandas() if isinstance(frame, pl.DataFrame) else frame for frame in frames]
        return pd.concat(parts, ignore_index=True)

    def stored(self, request: Request | None, as_text: Collection[str]) -> Iterator[StoredChunk]:
        return (stored for _, _, stored in self._numbered(self._pieces(request or ()), request, as_text))

    def _fold_stored[State](
        self,
        request: Request | None,
        as_text: Collection[str],
        step: Callable[[StoredChunk], State],
        merge: Callable[[State, State], State],
    ) -> State:
        def run(piece: Source, before: int, stored: StoredChunk) -> State:
            try:
                return step(stored)
            except DataError:
                if isinstance(piece, FileSource):  # the row is easier to find by its number within the file
                    with naming(stored.where):
                        step(replace(stored, start=stored.start - before))
                raise

        return reduce(merge, starmap(run, self._numbered(self._pieces(request or ()), request, as_text)))

    def _numbered(
        self, pieces: Iterator[Source], request: Request | None, as_text: Collection[str]
    ) -> Iterator[tuple[Source, int, StoredChunk]]:
        """Each chunk, with its piece and the number of rows before that piece."""
        start, number = 0, 0
        for number, piece in enumerate(pieces, 1):
            before = start
            where = f"frame {number}, which starts at row {before + 1}"
            if isinstance(piece, FileSource):
                where = piece.table.title
            with naming(where):
                for stored in self._stored_in(piece, request, as_text):
                    yield piece, before, replace(stored, start=start, where=where)
                    start += stored.rows
        if not number:
            raise DataError(READ_ONCE)

    def _stored_in(self, piece: Source, request: Request | None, as_text: Collection[str]) -> Iterator[StoredChunk]:
        return piece.stored(request, as_text)


class Files(Stream):
    def __init__(self, files: Sequence[FileSource]) -> None:
        super().__init__(_Again(files), files[0], any(file.streamed for file in files))
        self._files, self._watch = files, None  # each file notices its own changes
        self.inputs = [path for file in files for path in file.inputs]
        self.read_options = files[0].read_options
        self.labels_may_differ = any(file.table.form in STATISTICAL for file in files)

    def places(self, numbers: Indices) -> list[str]:
        found: dict[int, str] = {}
        before = 0
        for file, name in zip(self._files, _short_names(self._files), strict=True):
            own = numbers[(numbers > before) & (numbers <= before + file.rows_read)] - before
            for number, place in zip(own.tolist(), file.places(own), strict=True):
                found[before + number] = f"{place or f'row {number}'} of {name}"
            before += file.rows_read
        return [found.get(number, "") for number in numbers.tolist()]

    def account(self) -> Account:
        return file_account({file.table.title: file.account() for file in self._files})

    def chunks(self, request: Request) -> Iterator[Chunk]:
        return self.chunks_one_by_one(request)

    def whole(self) -> Any:
        return stacked(list(self.tables(as_text=False)))

    def tables(self, as_text: bool) -> Iterator[pl.DataFrame]:
        for file in self._files:
            file.distinguish_names()
        return shown_tables(self, list(dict.fromkeys(name for file in self._files for name in file.names)), as_text)

    def _stored_in(self, piece: Source, request: Request | None, as_text: Collection[str]) -> Iterator[StoredChunk]:
        """A column that is only shown may be absent from some files."""
        if request is None:
            return piece.stored(None, as_text)
        absent = [name for name, role in request.items() if role in ("shown", "verbatim") and name not in piece.names]
        present = {name: role for name, role in request.items() if name not in absent}
        return (
            replace(one, columns={**one.columns, **dict.fromkeys(absent, pl.Series().extend_constant(None, one.rows))})
            for one in piece.stored(present, as_text)
        )


def _short_names(files: Sequence[FileSource]) -> list[str]:
    """With no more of their folders than tells them apart, since others may read them."""
    paths = [PurePath(file.name).parts for file in files]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(parts[-depth:]) for parts in paths]
        if len(set(names)) == len(set(paths)):
            break
    return names


class Once(Stream):
    """Holds on to the first frames until the one pass takes them. No pass can start again, so a change is refused."""

    rereadable = False

    def __init__(self, frames: Iterator[Any], first: Source) -> None:
        self._held, self._rest, self._spent = [first], frames, False
        super().__init__(self._taken, first, streamed=True)
        self._evidence: dict[tuple[str, Role], Evidence] = {}

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        agreed = self._agreement(request)

        def read(stored: StoredChunk) -> State:
            for name, role in request.items():
                if not isinstance(cells := stored.columns[name], Cells):
                    continue
                reading = self._reading_with(cells, role)
                if reading != agreed[name].reading and cells.evidence(role).sorts:
                    raise DataError(
                        f"In {stored.where}, column {quoted(name)} reads otherwise than in the frames before it. "
                        f"Give it one type throughout. {READ_ONCE}"
                    )
            return step(read_chunk(request, agreed, stored))

        return self._fold_stored(request, (), read, merge)

    def _reading_with(self, cells: Cells, role: Role) -> Reading:
        """That of all the column's cells so far, and these."""
        key = cells.name, role
        self._evidence[key] = self._evidence.get(key, Evidence()).merge(cells.evidence(role))
        return self._evidence[key].reading(cells.name, role)

    def _agreement(self, request: Request) -> dict[str, Agreed]:
        """Each column is read as in the first frame where it has a value."""
        lacking = dict(self._lacking(request))
        for _, _, stored in self._numbered(self._peek(), request, ()) if lacking else ():
            for name, role in list(lacking.items()):
                column = stored.columns[name]
                assert not isinstance(column, pl.Series)
                if isinstance(column, Cells):
                    self._agreed[name, role] = Agreed.on(self._reading_with(column, role), role, final=True)
                else:
                    self._agreed[name, role] = Agreed(Reading(column.kind), column.kind, final=True)
                if column.evidence(role).sorts if isinstance(column, Cells) else not is_empty(column):
                    del lacking[name]
            if not lacking:
                break
        return {name: self._agreed[name, role] for name, role in request.items()}

    def _peek(self) -> Iterator[Source]:
        if self._spent:
            raise DataError(READ_ONCE)
        yield from list(self._held)
        for frame in self._rest:
            self._held.append(_piece(frame))
            yield self._held[-1]

    def _taken(self, names: Collection[str]) -> Iterator[Source]:
        if self._spent:
            raise DataError(READ_ONCE)
        self._spent = True
        while self._held:
            yield self._held.pop(0)
        yield from map(_piece, self._rest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Absent, (self.names, self.frames, READ_ONCE)


class _Again:
    def __init__(self, pieces: Iterable[Any]) -> None:
        self._pieces = pieces

    def __call__(self, names: Collection[str]) -> Iterator[Source]:
        return map(_piece, self._pieces)


def _piece(data: Any) -> Source:
    if isinstance(data, dict) and not all(
        hasattr(values, "__len__") and not isinstance(values, str) for values in data.values()
    ):
        raise DataError("The data are a list of rows, not of tables. Make a frame of them first.")
    return as_source(data)


def of_pieces(pieces: Iterable[Any], sought: Collection[str]) -> Source:
    rest = iter(pieces)
    if (first := next(rest, None)) is None:
        raise DataError("The data have no rows: there is no frame or file in them. An iterator may be used up.")
    if isinstance(first, DataFile) or is_file(first):
        names: list[Any] = [first, *rest]
        if not all(isinstance(name, type(first) | io.IOBase | str | os.PathLike) for name in names):
            raise DataError("The data mix files and frames. Pass only one of the two.")
        files = [FileSource(file, sought) for file in (names if isinstance(first, DataFile) else files_of(names))]
        return files[0] if len(files) == 1 else Files(files)
    if isinstance(pieces, list | tuple):
        sources = list(map(_piece, pieces))
        return Stream(_Again(sources), sources[0], streamed=False)
    once = rest is pieces or hasattr(pieces, "read_next_batch")
    return Once(rest, _piece(first)) if once else Stream(_Again(pieces), _piece(first), streamed=True)
