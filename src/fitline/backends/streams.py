"""Tables that come in pieces: several files, or frames from any iterable."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from fitline.backends.pieces import chunks_of, file_account, settled_kinds
from fitline.backends.sources import files_of
from fitline.data.account import Account
from fitline.data.columns import Chunk, Kind, Request, Role
from fitline.data.digest import Watch
from fitline.data.files.origin import DataFile
from fitline.data.files.source import FileSource
from fitline.data.frames import as_source
from fitline.data.output import Frames
from fitline.data.source import Source, State
from fitline.data.views import Absent
from fitline.errors import DataError, FitlineError

READ_ONCE = (
    "This needs another pass over the rows, but they came from an iterator, which can be read only once. "
    "Pass a list of the frames, their files, or an object that can be iterated again."
)


class Stream(Source):
    """`pieces` yields the sources anew for each pass, given the columns that it needs."""

    def __init__(self, pieces: Callable[[Collection[str]], Iterator[Source]], first: Source, streamed: bool) -> None:
        self._pieces, self.streamed = pieces, streamed
        self.names, self.unnamed, self.frames = first.names, first.unnamed, Frames(first.frames.pandas)
        self._kinds: dict[tuple[str, Role], Kind] = {}
        self._watch: Watch | None = Watch()

    def require(self, names: Iterable[str]) -> None:
        """Each piece answers for its own columns."""

    def kinds(self, request: Request) -> dict[str, Kind]:
        if lacking := {name: role for name, role in request.items() if (name, role) not in self._kinds}:
            found = settled_kinds(chunk for _, _, chunk in self._chunks(self._peeked(lacking), lacking, {}))
            self._kinds |= {(name, role): found[name] for name, role in lacking.items()}
        return {name: self._kinds[name, role] for name, role in request.items()}

    def _peeked(self, names: Collection[str]) -> Iterator[Source]:
        return self._pieces(names)

    def fold(self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]) -> State:
        return self._watch.fold(self._fold, request, step, merge) if self._watch else self._fold(request, step, merge)

    def _fold(self, request: Request, step: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> Any:
        def run(piece: Source, before: int, chunk: Chunk) -> Any:
            try:
                return step(replace(chunk, start=before + chunk.start))
            except DataError:
                if isinstance(piece, FileSource):  # the row is easier to find by its number within the file
                    try:
                        step(chunk)
                    except DataError as error:
                        raise DataError(f"In {piece.table.title}: {error}") from None
                raise

        kinds = {name: kind for name, kind in self.kinds(request).items() if request[name] != "shown"}
        return reduce(merge, (run(*found) for found in self._chunks(self._pieces(request), request, kinds)))

    def _chunks(
        self, pieces: Iterator[Source], request: Request, kinds: dict[str, Kind]
    ) -> Iterator[tuple[Source, int, Chunk]]:
        before, number = 0, 0
        for number, piece in enumerate(pieces, 1):
            rows = 0
            try:
                for chunk in chunks_of(piece, request, kinds):
                    yield piece, before, chunk
                    rows += chunk.rows
            except FitlineError as error:
                name = (
                    piece.table.title
                    if isinstance(piece, FileSource)
                    else f"frame {number}, which starts at row {before + 1}"
                )
                raise type(error)(str(error) if name in str(error) else f"In {name}: {error}") from None
            before += rows
        if not number:
            raise DataError(READ_ONCE)


class Files(Stream):
    def __init__(self, files: Sequence[FileSource]) -> None:
        super().__init__(_Again(files), files[0], any(file.streamed for file in files))
        self._files, self._watch = files, None  # each file notices its own changes
        self.inputs = [path for file in files for path in file.inputs]

    def account(self) -> Account:
        return file_account({file.table.title: file.account() for file in self._files})


class Once(Stream):
    """Holds on to the first frames until the one pass takes them."""

    rereadable = False

    def __init__(self, frames: Iterator[Any], first: Source) -> None:
        self._held, self._rest, self._spent = [first], frames, False
        super().__init__(self._taken, first, True)
        self._watch = None

    def _peeked(self, names: Collection[str]) -> Iterator[Source]:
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
    if isinstance(first, str | os.PathLike | DataFile):
        names: list[Any] = [first, *rest]
        if not all(isinstance(name, type(first) | str | os.PathLike) for name in names):
            raise DataError("The data mix files and frames. Pass only one of the two.")
        files = [FileSource(file, sought) for file in (names if isinstance(first, DataFile) else files_of(names))]
        return files[0] if len(files) == 1 else Files(files)
    if isinstance(pieces, list | tuple):
        sources = list(map(_piece, pieces))
        return Stream(_Again(sources), sources[0], False)
    once = rest is pieces or hasattr(pieces, "read_next_batch")
    return Once(rest, _piece(first)) if once else Stream(_Again(pieces), _piece(first), True)
