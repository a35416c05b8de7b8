"""Rows grouped by the values of some columns, in a form that merges across chunks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from fitline.arrays import Indices
from fitline.data.columns import EPOCH, Column, Labels, Numbers, in_role, ranked
from fitline.data.forks import require_threads
from fitline.data.output import typed


@dataclass(frozen=True, slots=True)
class Grouping:
    """Each row's group, as a row of `keys`, or -1 where a key is missing. Some keys may have no rows."""

    codes: Indices
    keys: pl.DataFrame

    @classmethod
    def of(cls, columns: Mapping[str, Column]) -> Grouping:
        codes, keys = None, pl.DataFrame()
        for name, column in columns.items():
            labels = in_role(column, "labels")
            assert isinstance(labels, Labels)
            own, values = labels.codes.astype(np.intp, copy=False), _key_values(name, labels)
            if codes is None:
                codes, keys = own, values.to_frame()
                continue
            count = max(len(values), 1)
            codes, pairs = ranked(np.where((codes < 0) | (own < 0), -1, codes * count + own))
            if len(pairs) and pairs[0] < 0:
                codes, pairs = codes - 1, pairs[1:]
            keys = keys[pairs // count].with_columns(values.gather(pairs % count))
        assert codes is not None
        return cls(codes, keys)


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


def united(first: pl.DataFrame, second: pl.DataFrame) -> tuple[pl.DataFrame, Indices]:
    """The keys of `first` followed by the new ones of `second`, and where each of `second` stands among them."""
    if first is second or (first.schema == second.schema and first.equals(second)):
        return first, np.arange(len(first))
    if first.is_empty() or second.is_empty():
        return (second if first.is_empty() else first), np.arange(len(second))
    unlike = [name for name, dtype in first.schema.items() if dtype != second.schema[name]]
    as_text = {name: pl.String for name in unlike if pl.Enum in (first.schema[name], second.schema[name])}
    both = pl.concat([first.cast(as_text), second.cast(as_text)], how="vertical_relaxed")  # type: ignore[arg-type]
    keys = both.unique(maintain_order=True)
    place = "#" * (1 + max(map(len, keys.columns)))
    found = both[len(first) :].join(keys.with_row_index(place), on=keys.columns, maintain_order="left")
    return keys, found[place].to_numpy().astype(np.intp)


def key_order(keys: pl.DataFrame) -> Indices:
    """The order that sorts the keys: numbers by value, categories as declared, and text ignoring case."""
    require_threads()
    ranks, descending = [], []
    for column in keys:
        text = column.dtype == pl.String
        ranks += [column.str.to_lowercase(), column] if text else [column]
        descending += [False, True] if text else [False]
    frame = pl.DataFrame({str(at): rank for at, rank in enumerate(ranks)})
    return frame.select(pl.arg_sort_by(frame.columns, descending=descending)).to_series().to_numpy().astype(np.intp)


def places_among(keys: pl.DataFrame, grouping: Grouping) -> Indices:
    """Each row's position among `keys`, or -1 if its key is missing or is none of them."""
    places = united(keys, grouping.keys)[1]
    if grouping.codes.min(initial=0) >= 0 and np.array_equal(places, np.arange(len(keys))):
        return grouping.codes
    return np.append(np.where(places < len(keys), places, -1), -1).take(grouping.codes)


def split_by(codes: Indices, count: int) -> list[Indices]:
    """The positions of each of `count` groups."""
    ends = np.cumsum(np.bincount(codes + 1, minlength=count + 1))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])[1:]
