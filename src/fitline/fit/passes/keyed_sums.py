"""Sums for each key, such as a group, that merge in time that follows the rows and memory that follows the keys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fitline.arrays import Indices
from fitline.design.grouping import united


class Poolable(Protocol):
    def __len__(self) -> int: ...

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self: ...


@dataclass(frozen=True, slots=True)
class Pool[Part: Poolable]:
    """The state of a fold whose total grows with the data, so that it must not be rewritten for each chunk.

    Later parts wait until they are together as large as the total, and so pay for the rewriting.
    """

    first: Part
    waiting: tuple[Part, ...] = ()
    waiting_size: int = 0

    def merge(self, other: Pool[Part]) -> Pool[Part]:
        size = self.waiting_size + len(other.first) + other.waiting_size
        both = Pool(self.first, (*self.waiting, other.first, *other.waiting), size)
        return both if size < len(self.first) else Pool(both.total())

    def total(self) -> Part:
        return self.first.pooled([self.first, *self.waiting]) if self.waiting else self.first


def merge_pools[Part: Poolable](first: dict[int, Pool[Part]], second: dict[int, Pool[Part]]) -> dict[int, Pool[Part]]:
    return first | {number: first[number].merge(pool) if number in first else pool for number, pool in second.items()}


@dataclass(frozen=True, slots=True)
class Addition:
    """How sums combine: `add(total, places, part)` works in place, and a key without rows has the value `zero`."""

    add: Callable[[NDArray[Any], Indices | slice, NDArray[Any]], None]
    zero: Any = 0.0


def _add(total: NDArray[Any], places: Indices | slice, part: NDArray[Any]) -> None:
    total[..., places] += part


PLAIN = Addition(_add)


@dataclass(frozen=True, slots=True)
class KeyedSums:
    """An array whose last axis runs over distinct keys. Fold it as `Pool(KeyedSums(keys, sums))`."""

    keys: pl.DataFrame
    sums: NDArray[Any]
    addition: Addition = PLAIN

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def pooled(cls, parts: Sequence[KeyedSums]) -> KeyedSums:
        """The sums of all parts, with the keys in the order in which they first appear."""
        first = parts[0]
        keys, places = united([part.keys for part in parts])
        total = first._zeros(len(keys))
        total[..., places[0]] = first.sums
        for own, part in zip(places[1:], parts[1:], strict=True):
            first.addition.add(total, own, part.sums)
        return replace(first, keys=keys, sums=total)

    def at(self, keys: pl.DataFrame) -> NDArray[Any]:
        """The sums of these keys, in their order."""
        if keys is self.keys:
            return self.sums
        every, (wanted, own) = united([keys, self.keys])
        total = self._zeros(len(every))
        total[..., own] = self.sums
        return total[..., wanted]

    def _zeros(self, count: int) -> NDArray[Any]:
        return np.full_like(self.sums, self.addition.zero, shape=(*self.sums.shape[:-1], count))
