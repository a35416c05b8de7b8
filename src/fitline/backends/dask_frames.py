"""A Dask frame as a source."""

from __future__ import annotations

from typing import Any

from fitline.backends.cluster import Distributed, _attempt, _result
from fitline.backends.pieces import is_empty
from fitline.data.columns import Kind, Request, Role
from fitline.data.frames import as_source
from fitline.data.output import Frames


class DaskSource(Distributed):
    def __init__(self, frame: Any) -> None:
        super().__init__()
        self._frame, self.frames = frame.copy(), Frames(True)
        self._keys = {str(key): key for key in frame.columns}
        self.names = [str(key) for key in frame.columns]
        self._kinds: dict[tuple[str, Role], Kind] = {}

    def _count(self, request: Request) -> list[int]:
        import dask

        return list(dask.compute(*map(dask.delayed(len), self._partitions(request))))

    def _partitions(self, request: Request) -> list[Any]:
        self.require(request)
        return list(self._frame[[self._keys[name] for name in request or self.names[:1]]].to_delayed())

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
