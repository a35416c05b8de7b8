"""Which source serves the caller's data."""

import glob
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fitline.data.files.origin import DataFile, ReadOptions
from fitline.data.paths import expanded
from fitline.data.series import is_from
from fitline.data.sources.frames import as_source, is_file
from fitline.data.sources.source import Source
from fitline.errors import DataError

LOCK_PREFIXES = ("~$", ".~lock.")  # of the files that Excel and LibreOffice put beside an open workbook


def source_of(data: Any, sought: Collection[str] = ()) -> Source:
    """The `sought` names tell which sheet and row of a file hold the header."""
    if isinstance(data, pl.DataFrame | Mapping | Source | DataFile) or is_from("pandas", data, "DataFrame"):
        return as_source(data, sought)
    if is_from("dask.dataframe", data, "DataFrame"):
        from fitline.backends.dask_frames import DaskSource

        return DaskSource(data)
    if isinstance(data, str | os.PathLike) and is_file(data):
        data = files_at(os.fspath(data))
    tabular = is_from("pyarrow", data, "Table", "RecordBatch") or is_from("pandas", data, "Series")
    single = tabular or is_file(data) or isinstance(data, str | bytes | np.ndarray | pl.Series)
    if single or not isinstance(data, Iterable | pl.LazyFrame):
        return as_source(data, sought)
    from fitline.backends import lazy, streams

    return lazy.LazySource(data) if isinstance(data, pl.LazyFrame) else streams.of_pieces(data, sought)


def files_at(name: str, options: ReadOptions | None = None) -> DataFile | list[DataFile]:
    """The file of this name or, if there is none, those that it matches as a pattern, in sorted order."""
    return files_of(_matches(name), options) if _is_pattern(name) else DataFile(name, options)


def files_matching(names: Iterable[str], options: ReadOptions) -> list[DataFile]:
    """Those of several names or patterns."""
    return files_of([one for name in names for one in (_matches(name) if _is_pattern(name) else [name])], options)


def _is_pattern(name: str) -> bool:
    return "://" not in name and glob.has_magic(name) and not os.path.exists(expanded(name))  # noqa: PTH110


def _matches(name: str) -> list[str]:
    found = glob.glob(str(expanded(name)), recursive=True)  # noqa: PTH207
    if not (matches := sorted(one for one in found if _is_data(Path(one)))):
        raise DataError(f"No file matches {name}.")
    return matches


def _is_data(path: Path) -> bool:
    return path.is_file() and not path.name.startswith(LOCK_PREFIXES)


def files_of(names: list[Any], options: ReadOptions | None = None) -> list[DataFile]:
    from fitline.data.files.source import HELD_BYTES

    paths = [expanded(name) for name in names if isinstance(name, str | os.PathLike)]
    held = sum(path.stat().st_size for path in paths if path.is_file()) <= HELD_BYTES // 4
    return [DataFile(name, options, held) for name in names]
