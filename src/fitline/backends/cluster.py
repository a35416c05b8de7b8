"""A Dask frame as a source: each partition becomes a state on its worker, and the states merge in a tree."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import reduce
from itertools import accumulate, chain, repeat
from typing import Any

from fitline.data.account import Account
from fitline.data.columns import Chunk, Request
from fitline.data.files.source import FileSource
from fitline.data.sources.agreement import KindChanged, PartedSource, naming
from fitline.data.sources.checksum import Watch
from fitline.data.sources.frames import as_source
from fitline.data.sources.source import Source
from fitline.data.sources.stored import StoredChunk
from fitline.data.sources.views import Absent
from fitline.errors import DataError, FitlineError

FAN_IN = 8
STAYS_BEHIND = "Data on a cluster do not travel with a copy of their fit, and this needs the rows. Fit the model again."


class Distributed(PartedSource):
    streamed = remote = True

    def __init__(self) -> None:
        super().__init__()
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

    def fold[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        if self._sizes is None:
            self._sizes = self._count(request)
        return self._watch.fold(super().fold, request, step, merge)

    def fold_anywhere[State](
        self, request: Request, step: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        if self._sizes is None:
            try:
                return self._watch.fold(super().fold, request, step, merge)
            except KindChanged:
                raise
            except DataError:
                pass  # only now is it worth a pass to count the rows, so that the message names the right one
        return self.fold(request, step, merge)

    def _on_first[State](self, request: Request, step: Callable[[StoredChunk], State]) -> State:
        import dask

        found: State = _result(
            dask.delayed(_attempt)(_on_first_chunk, self._partitions(request)[0], request, step).compute()
        )
        return found

    def _fold_stored(
        self,
        request: Request | None,
        as_text: Collection[str],
        step: Callable[[StoredChunk], Any],
        merge: Callable[[Any, Any], Any],
    ) -> Any:
        import dask

        work = dask.delayed(_Work(request, set(as_text), step, merge), traverse=False)  # sent once, not with every task
        starts = repeat(0) if self._sizes is None else accumulate(self._sizes, initial=0)
        parts = zip(self._partitions(request or {}), starts, strict=False)
        tasks = [dask.delayed(_Work.of_partition)(work, part, start) for part, start in parts]
        while len(tasks) > 1:
            tasks = [dask.delayed(_Work.merged)(work, *tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
        state, self._sizes, self._accounts = _result(tasks[0].compute())
        return state


class _Work:
    """A refusal travels as a value, so that the first faulty row is named whichever worker is fastest."""

    def __init__(
        self,
        request: Request | None,
        as_text: Collection[str],
        step: Callable[[StoredChunk], Any],
        merge: Callable[[Any, Any], Any],
    ) -> None:
        self.request, self.as_text, self.step, self.merge = request, as_text, step, merge

    def of_partition(self, piece: Any, start: int) -> Any:
        return _attempt(self._of_partition, piece, start)

    def _of_partition(self, piece: Any, start: int) -> Any:
        source, states, rows = _opened(piece), list[Any](), 0
        where = (
            source.table.title if isinstance(source, FileSource) else f"the partition that starts at row {start + 1}"
        )
        with naming(where):
            for stored in source.stored(self.request, self.as_text):
                state = _attempt(self.step, replace(stored, start=start + stored.start, where=where))
                if isinstance(state, FitlineError):
                    return state
                states, rows = [reduce(self.merge, [*states, state])], rows + stored.rows
        return states[0], [rows], [(where, source.account())] if isinstance(source, FileSource) else []

    def merged(self, *results: Any) -> Any:
        def merge() -> Any:
            states, sizes, accounts = zip(*map(_result, results), strict=True)
            return reduce(self.merge, states), list(chain(*sizes)), list(chain(*accounts))

        return _attempt(merge)


def _opened(piece: Any) -> Source:
    source: Source = piece() if callable(piece) else as_source(piece)
    return source


def _on_first_chunk[State](piece: Any, request: Request, step: Callable[[StoredChunk], State]) -> State:
    return step(next(_opened(piece).stored(request, ())))


def _attempt(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except FitlineError as error:
        return error.with_traceback(None)


def _result(value: Any) -> Any:
    if isinstance(value, FitlineError):
        raise value
    return value
