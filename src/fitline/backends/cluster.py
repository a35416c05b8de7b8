"""A Dask frame as a source: each partition becomes a state on its worker, and the states merge in a tree."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from itertools import accumulate, chain, repeat
from typing import Any

from fitline.backends.pieces import chunks_of
from fitline.data.account import Account
from fitline.data.columns import Chunk, Kind, Request
from fitline.data.digest import Watch
from fitline.data.files.source import FileSource
from fitline.data.frames import as_source
from fitline.data.source import Source, State
from fitline.data.views import Absent
from fitline.errors import DataError, FitlineError

FAN_IN = 8
STAYS_BEHIND = "Data on a cluster do not travel with a copy of their fit, and this needs the rows. Fit the model again."


class Distributed(Source):
    streamed = remote = True

    def __init__(self) -> None:
        self._sizes: list[int] | None = None
        self._accounts: list[tuple[str, Account]] = []
        self._watch = Watch()

    def __reduce__(self) -> tuple[Any, ...]:
        """Steps hold the fit, and so its source, when they are sent to the workers."""
        return Absent, (self.names, self.frames, STAYS_BEHIND)

    @abstractmethod
    def _partitions(self, request: Request) -> list[Any]:
        """For each, what a worker gets: a frame, or a function that opens a file."""

    @abstractmethod
    def _count(self, request: Request) -> list[int]:
        """The rows in each partition."""

    def fold(self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]) -> State:
        if self._sizes is None:
            self._sizes = self._count(request)
        return self._watch.fold(self._fold, request, step, merge)

    def fold_anywhere(
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        if self._sizes is None:
            try:
                return self._watch.fold(self._fold, request, step, merge)
            except DataError:
                pass  # only now is it worth a pass to count the rows, so that the message names the right one
        return self.fold(request, step, merge)

    def _fold(self, request: Request, step: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]) -> Any:
        import dask

        kinds = {name: kind for name, kind in self.kinds(request).items() if request[name] != "shown"}
        work = dask.delayed(_Work(request, kinds, step, merge), traverse=False)  # sent once, not with every task
        starts = repeat(0) if self._sizes is None else accumulate(self._sizes, initial=0)
        parts = zip(self._partitions(request), starts, strict=False)
        tasks = [dask.delayed(_Work.of_partition)(work, part, start) for part, start in parts]
        while len(tasks) > 1:
            tasks = [dask.delayed(_Work.merged)(work, *tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
        state, self._sizes, self._accounts = _result(tasks[0].compute())
        return state


class _Work:
    """A refusal travels as a value, so that the first faulty row is named whichever worker is fastest."""

    def __init__(
        self,
        request: Request,
        kinds: Mapping[str, Kind],
        step: Callable[[Chunk], Any],
        merge: Callable[[Any, Any], Any],
    ) -> None:
        self.request, self.kinds, self.step, self.merge = request, kinds, step, merge

    def of_partition(self, piece: Any, start: int) -> Any:
        where, states, rows = f"the partition that starts at row {start + 1}", list[Any](), 0
        try:
            source = piece() if callable(piece) else as_source(piece)
            where = source.table.title if isinstance(source, FileSource) else where
            for chunk in chunks_of(source, self.request, self.kinds):
                if isinstance(state := _attempt(self.step, replace(chunk, start=start + chunk.start)), FitlineError):
                    return state
                states, rows = [reduce(self.merge, [*states, state])], rows + chunk.rows
        except FitlineError as error:
            return type(error)(str(error) if where in str(error) else f"In {where}: {error}")
        return states[0], [rows], [(where, source.account())] * isinstance(source, FileSource)

    def merged(self, *results: Any) -> Any:
        def merge() -> Any:
            states, sizes, accounts = zip(*map(_result, results), strict=True)
            return reduce(self.merge, states), list(chain(*sizes)), list(chain(*accounts))

        return _attempt(merge)


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except FitlineError as error:
        return error.with_traceback(None)


def _result(value: Any) -> Any:
    if isinstance(value, FitlineError):
        raise value
    return value
