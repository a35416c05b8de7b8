"""A Dask frame as a source, with the same rows in the same partitions on every pass."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from fitline.arrays import Indices
from fitline.backends.cluster import Distributed
from fitline.data.columns import Request
from fitline.data.output import Frames
from fitline.data.sources.frames import as_source
from fitline.data.sources.stored import StoredChunk

# Steps that order rows as they arrive, or cut partitions by the bytes of the selected columns.
_UNSTEADY_STEP = re.compile("Shuffle|P2P|RepartitionSize")


class DaskSource(Distributed):
    def __init__(self, frame: Any) -> None:
        super().__init__()
        self._frame, self.frames = _steady(frame), _IndexedFrames(self._index)
        self._keys = {str(key): key for key in frame.columns}
        self.names = [str(key) for key in frame.columns]

    def _count(self, request: Request) -> list[int]:
        import dask

        return list(dask.compute(*map(dask.delayed(len), self._partitions(request))))

    def _partitions(self, request: Request) -> list[Any]:
        self.require(request)
        return _unfused(self._frame[[self._keys[name] for name in request or self.names[:1]]])

    def whole(self) -> Any:
        return _gathered(_unfused(self._frame))

    def _index(self) -> Any:
        return _gathered([part.iloc[:, :0] for part in self._partitions({})]).index

    def _on_first[State](self, request: Request, step: Callable[[StoredChunk], State]) -> State:
        """Only text needs a look at the rows: it may hold numbers."""
        self.require(request)
        if any(self._frame.dtypes[self._keys[name]].kind in "OU" for name in request):
            return super()._on_first(request, step)
        return step(next(as_source(self._frame._meta).stored(request, ())))


class _IndexedFrames(Frames):
    """Fetches the index only when a result for each row needs it."""

    def __init__(self, fetch: Callable[[], Any]) -> None:
        object.__setattr__(self, "pandas", True)
        object.__setattr__(self, "_fetch", fetch)

    _fetch: Callable[[], Any]

    @cached_property
    def index(self) -> Any:
        return self._fetch()

    def label(self, position: int) -> None:
        """A message is not worth fetching the whole index."""

    def taking(self, positions: Indices) -> Frames:
        return _IndexedFrames(lambda: self.index[positions])

    def __reduce__(self) -> tuple[Any, ...]:
        """The index stays behind with the rows."""
        return Frames, (True,)


def _steady(frame: Any) -> Any:
    """The frame or, if two runs of it may differ, the result of one, which the workers hold."""
    steps = frame.expr.lower_completely().walk()
    return frame.persist() if any(_UNSTEADY_STEP.search(type(step).__name__) for step in steps) else frame.copy()


def _unfused(frame: Any) -> list[Any]:
    """The partitions, after each of Dask's optimizations but the one that joins them when few columns are read."""
    from dask.dataframe.dask_expr import new_collection

    plan = frame.expr.simplify().lower_completely().simplify().fuse()
    return list(new_collection(plan).to_delayed(optimize_graph=False))


def _gathered(partitions: list[Any]) -> Any:
    import dask
    from dask.dataframe.dispatch import concat  # unlike that of pandas, it unites categories

    return concat(list(dask.compute(*partitions)))
