"""Rows grouped by the values of some columns, in a form that merges across chunks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fitline.arrays import Indices
from fitline.data.columns import EPOCH, Column, Labels, Numbers, in_role, ranked
from fitline.data.forks import require_threads
from fitline.data.levels import text_sort_keys
from fitline.data.output import typed

SPARSE = 4  # with more keys than this for each row, it pays to find those that the rows have


@dataclass(frozen=True, slots=True)
class Grouping:
    """Each row's group, as a row of `keys`, or -1 where a key is missing. Some keys may have no rows."""

    codes: Indices
    keys: pl.DataFrame

    @classmethod
    def of(cls, columns: Mapping[str, Column]) -> Grouping:
        grouping = None
        for name, column in columns.items():
            labels = in_role(column, "labels")
            assert isinstance(labels, Labels)
            codes, values = labels.codes.astype(np.intp, copy=False), _key_values(name, labels)
            grouping = cls(codes, values.to_frame()) if grouping is None else grouping.crossed(codes, values)
        assert grouping is not None
        return grouping

    def crossed(self, codes: Indices, values: pl.Series) -> Grouping:
        """Split by one more key column, where `codes` are the rows' positions among its `values`."""
        count = max(len(values), 1)
        cells, pairs = ranked(np.where((self.codes < 0) | (codes < 0), -1, self.codes * count + codes))
        if len(pairs) and pairs[0] < 0:
            cells, pairs = cells - 1, pairs[1:]
        return Grouping(cells, self.keys[pairs // count].with_columns(values.gather(pairs % count)))

    def occupied(self) -> Grouping:
        """Without the keys that have no rows. Every row must have a key."""
        codes, groups = ranked(self.codes)
        return self if len(groups) == len(self.keys) else Grouping(codes, self.keys[groups])

    def compact(self) -> Grouping:
        """As `occupied`, but only if the keys would otherwise cost more than the rows."""
        return self.occupied() if len(self.keys) > SPARSE * len(self.codes) else self


def _key_values(name: str, labels: Labels) -> pl.Series:
    if labels.kind == "text":
        return pl.Series(name, labels.levels, pl.Enum(labels.levels) if labels.ordered else pl.String)
    if isinstance(labels.levels, list) and labels.levels and all(type(level) is int for level in labels.levels):
        return pl.Series(name, labels.levels, pl.Int64 if max(map(abs, labels.levels)) < 2**63 else pl.Int128)
    levels = np.asarray(labels.levels)
    if levels.dtype.kind == "M":
        return typed(name, Numbers((levels - EPOCH) / np.timedelta64(1, "D"), "date"))
    if levels.dtype.kind == "m":
        return pl.Series(name, levels)
    if levels.dtype.kind == "O":
        return pl.Series(name, list(labels.levels), strict=False)
    return typed(name, Numbers(levels, "logical" if levels.dtype == bool else "number"))


def united(parts: Sequence[pl.DataFrame]) -> tuple[pl.DataFrame, list[Indices | slice]]:
    """The distinct keys of all parts as they first appear, and where each part's keys stand among them."""
    filled = [part for part in parts if len(part)] or parts[:1]
    if all(_same(part, filled[0]) for part in filled[1:]):
        return filled[0], [slice(len(part)) for part in parts]
    every = _stacked(filled)
    keys = every.unique(maintain_order=True)
    return keys, list(np.split(_places(keys, every), np.cumsum([len(part) for part in parts[:-1]])))


def _same(first: pl.DataFrame, second: pl.DataFrame) -> bool:
    return first is second or (first.schema == second.schema and first.equals(second))


def _stacked(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """In types that hold the keys of all parts. Categories that differ between parts become text."""
    schemas = [part.schema for part in parts]
    for name, dtype in schemas[0].items():
        types = [schema[name] for schema in schemas]
        if any(other != dtype for other in types) and pl.Enum in types:
            parts = [part.cast({name: pl.String}) for part in parts]
    return pl.concat(parts, how="vertical_relaxed")


def _places(keys: pl.DataFrame, sought: pl.DataFrame) -> Indices:
    place = spare_name(keys)
    found = sought.join(keys.with_row_index(place), on=keys.columns, how="left", maintain_order="left")
    return found[place].cast(pl.Int64).fill_null(-1).to_numpy().astype(np.intp)


def spare_name(keys: pl.DataFrame) -> str:
    """A name that none of the key columns has."""
    return "#" * (1 + max(map(len, keys.columns)))


def key_order(keys: pl.DataFrame) -> Indices:
    """The order that sorts the keys as a factor's levels are sorted."""
    require_threads()
    ranks = []
    for column in keys:
        ranks += text_sort_keys(column) if column.dtype == pl.String else [column]
    frame = pl.DataFrame({str(at): rank for at, rank in enumerate(ranks)})
    return frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy().astype(np.intp)


@dataclass(frozen=True)
class KeyIndex:
    """Finds a chunk's keys among all keys, in time that follows the chunk."""

    keys: pl.DataFrame

    def places(self, sought: pl.DataFrame) -> Indices:
        """The position of each of the `sought` among the keys, or -1."""
        if _same(self.keys, sought):
            return np.arange(len(sought))
        if self.keys.is_empty() or sought.is_empty():
            return np.full(len(sought), -1)
        if len(self.keys) > SPARSE * len(sought) and sought.schema == self.keys.schema:
            candidates = self._with_hashes_of(sought)
            return np.asarray(np.append(candidates, -1)[_places(self.keys[candidates], sought)])
        both = _stacked([self.keys, sought])
        return _places(both[: len(self.keys)], both[len(self.keys) :])

    def codes(self, grouping: Grouping) -> Indices:
        """Each row's position among the keys, or -1 if its key is missing or is none of them."""
        if _same(self.keys, grouping.keys):
            return grouping.codes
        return np.asarray(np.append(self.places(grouping.keys), -1).take(grouping.codes))

    @cached_property
    def _by_hash(self) -> tuple[np.ndarray, Indices]:
        hashes = self.keys.hash_rows().to_numpy()
        order = np.argsort(hashes)
        return hashes[order], order

    def _with_hashes_of(self, sought: pl.DataFrame) -> Indices:
        (hashes, order), wanted = self._by_hash, np.unique(sought.hash_rows().to_numpy())
        starts = np.searchsorted(hashes, wanted)
        return order[runs(starts, np.searchsorted(hashes, wanted, side="right") - starts)]


def runs(starts: Indices, lengths: Indices) -> Indices:
    """The ranges with these starts and lengths, one after another."""
    return np.asarray(np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum()))


def split_by(codes: Indices, count: int) -> list[Indices]:
    """The positions of each of `count` groups."""
    ends = np.cumsum(np.bincount(codes + 1, minlength=count + 1))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])[1:]
