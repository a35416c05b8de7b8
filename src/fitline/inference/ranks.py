"""The order of some values, and their ties."""

from typing import NamedTuple

import numpy as np

from fitline.arrays import Indices, Vector


class Ranks(NamedTuple):
    places: Indices  # of each value among the distinct ones
    counts: Indices  # of each distinct value

    @classmethod
    def of(cls, values: Vector) -> Ranks:
        """The values are finite."""
        order = _rough_order(values)
        ordered = values[order]
        if (ordered[1:] < ordered[:-1]).any():
            mended = np.argsort(ordered, kind="stable")  # which is quick on values that are nearly in order
            order, ordered = order[mended], ordered[mended]
        counts = run_lengths(ordered)
        places = np.empty_like(order)
        places[order] = np.arange(len(counts)).repeat(counts)
        return cls(places, counts)

    @property
    def tied(self) -> bool:
        return len(self.counts) < len(self.places)

    @property
    def averaged(self) -> Vector:
        """From 1, with tied values sharing the mean of their ranks."""
        return np.asarray((self.counts.cumsum() - (self.counts - 1) / 2)[self.places])


def run_lengths(ordered: Vector | Indices) -> Indices:
    """How often each distinct value occurs."""
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return edges[1:] - edges[:-1]


def _rough_order(values: Vector) -> Indices:
    """By all but the last bits, in whose place each value carries its position: `sort` is quicker than `argsort`."""
    last_bits = (1 << len(values).bit_length()) - 1
    keys = np.abs(values, dtype=np.float64).view(np.int64)  # as integers, sizes keep their order
    keys *= np.sign(values).astype(np.int8)
    keys &= ~last_bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= last_bits
    return np.asarray(keys)
