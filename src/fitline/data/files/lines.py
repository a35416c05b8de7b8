"""The line of a file on which each row starts."""

from collections.abc import Sequence

import numpy as np

from fitline.arrays import Indices


class RowLines:
    """Holds only the rows at which the distance from row to line changes, so a regular file costs nothing."""

    def __init__(self) -> None:
        self._starts: list[Indices] = []
        self._distances: list[Indices] = []

    def add(self, start: int, lines: Sequence[int]) -> None:
        """The lines of the rows from this position on."""
        own = np.asarray(lines[:1] if isinstance(lines, range) else lines, np.intp)
        distances = own - np.arange(start, start + len(own))
        changes = np.flatnonzero(np.diff(distances, prepend=-1))
        self._starts.append(start + changes)
        self._distances.append(distances[changes])

    def at(self, positions: Indices) -> Indices | None:
        """None for a format without lines."""
        if not self._starts:
            return None
        runs = np.searchsorted(np.concatenate(self._starts), positions, side="right") - 1
        return np.asarray(positions + np.concatenate(self._distances)[runs])
