"""A Dask frame as a source, with the same rows in the same partitions on every pass."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from fitline.arrays import Indices
from fitline.backends.cluster import Distributed, _attempt, _result
from fitline.backends.pieces import is_empty
from fitline.data.columns import Kind, Request, Role
from fitline.data.frames import as_source
from fitline.data.output import Frames

# Steps that order rows as they arrive, or cut partitions by the bytes of the selected columns.
_UNSTEADY_STEP = re.compile("Shuffle|P2P|RepartitionSize")


class DaskSource(Distributed):
    def __init__(self, frame: Any) -> None:
        super().__init__()
        self._frame, self.frames = _steady(frame), _IndexedFrames(self._index)
        self._keys = {str(key): key for key in frame.columns}
        self.names = [str(key) for key in frame.columns]
        self._kinds: dict[tuple[str, Role], Kind] = {}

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

    def kinds(self, request: Request) -> dict[str, Kind]:
        import dask

        if lacking := {name: role for name, role in request.items() if (name, role) not in self._kinds}:
            self.require(lacking)
            # Only text needs a look at the rows: it may hold numbers.
            declared = as_source(self._frame._meta).kinds(lacking)
            found = {
                name: kind for name, kind in declared.items() if self._frame.dtypes[self._keys[name]].kind not in "OU"
            }
            for part in self._partitions(lacking) if len(found) < len(lacking) else []:
                found = _result(dask.delayed(_attempt)(_kinds_in, part, lacking).compute()) | found
                if len(found) == len(lacking):
                    break
            self._kinds |= {(name, role): found.get(name, declared[name]) for name, role in lacking.items()}
        return {name: self._kinds[name, role] for name, role in request.items()}


def _kinds_in(frame: Any, request: Request) -> dict[str, Kind]:
    [chunk] = as_source(frame).chunks(request)
    return {name: column.kind for name, column in chunk.columns.items() if not is_empty(column)}


class _IndexedFrames(Frames):
    """Fetches the index only when a result for each row needs it."""

    def __init__(self, fetch: Callable[[], Any]) -> None:
        object.__setattr__(self, "pandas", True)
        object.__setattr__(self, "_fetch", fetch)

    _fetch: Callable[[], Any]

    @cached_property
    def index(self) -> Any:
        return self._fetch()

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
