"""A checksum of some columns that does not depend on how their rows are cut into chunks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from fitline.data.columns import Chunk, Column, Labels, Request, Role
from fitline.errors import DataError

CHANGED = "The data have changed since the model was fitted. Fit it again, or fit it to a copy."
MODULUS = 2**64


@dataclass(frozen=True, slots=True)
class Digest:
    """For each column, the sum of its values' bits, and that sum with each weighted by its position."""

    rows: int
    sums: Mapping[str, tuple[int, int]]

    @classmethod
    def of(cls, chunk: Chunk) -> Digest:
        positions = np.arange(chunk.rows, dtype=np.uint64)
        bits = {name: _bits(column) for name, column in chunk.columns.items()}
        return cls(
            chunk.rows, {name: (int(one.sum()), int(np.einsum("i,i", one, positions))) for name, one in bits.items()}
        )

    def merge(self, later: Digest) -> Digest:
        sums = {
            name: (
                (plain + later.sums[name][0]) % MODULUS,
                (placed + later.sums[name][1] + self.rows * later.sums[name][0]) % MODULUS,
            )
            for name, (plain, placed) in self.sums.items()
        }
        return Digest(self.rows + later.rows, sums)


def _bits(column: Column) -> np.ndarray:
    if isinstance(column, Labels):
        levels = np.asarray(column.levels) if column.kind == "coded" else None
        numeric = levels is not None and levels.dtype.kind in "fiubM"
        names = (
            pl.Series(levels.astype(float))
            if numeric and levels is not None
            else pl.Series(list(map(str, column.levels)), dtype=pl.String)
        )
        return np.asarray(np.append(names.hash().to_numpy(), np.uint64(0)).take(column.codes))
    bits = np.ascontiguousarray(column.values[:], float).view(np.uint64)
    return bits ^ (bits >> np.uint64(32))  # round numbers have no low bits, and their high ones would overflow


class Watch:
    """Refuses a pass that sees other values in a column than an earlier pass saw."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, Role], tuple[int, tuple[int, int]]] = {}

    def fold[State](
        self,
        fold: Callable[..., tuple[State, Digest]],
        request: Request,
        step: Callable[[Chunk], State],
        merge: Callable[[State, State], State],
    ) -> State:
        state, digest = fold(
            request, lambda chunk: (step(chunk), Digest.of(chunk)), lambda a, b: (merge(a[0], b[0]), a[1].merge(b[1]))
        )
        for name, sums in digest.sums.items():
            if self._seen.setdefault((name, request[name]), (digest.rows, sums)) != (digest.rows, sums):
                raise DataError(CHANGED)
        return state
