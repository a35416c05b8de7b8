"""Results as values: each prints well, gives its numbers as a frame, and can be written for a paper."""

import os
from collections.abc import Sequence
from typing import Any, Generic, cast, overload

import numpy as np
import polars as pl

from fitline.api.types import Frame
from fitline.arrays import Matrix
from fitline.data.output import Columns, Frames
from fitline.data.sources.source import Source
from fitline.errors import OptionError, nearest, quoted
from fitline.render.table import Document, as_text, for_others


class Result(Generic[Frame]):
    """A table of results. Print it to read it, and call `tidy` to compute with it."""

    def __init__(self, document: Document, columns: Columns, *sources: Source) -> None:
        self._document, self._columns, self._frames = document, columns, Frames(sources[0].frames.pandas)
        self._inputs = [path for source in sources for path in source.inputs]

    def __repr__(self) -> str:
        return as_text(self._document)

    def _repr_html_(self) -> str:
        from fitline.render.formats import as_html

        return as_html(self._document)

    def tidy(self) -> Frame:
        """The numbers as a frame of the library that the data came in."""
        return cast(Frame, self._frames.table({name: _copied(values) for name, values in self._columns.items()}))

    def to_markdown(self) -> str:
        """The result as Markdown, with pipe tables."""
        return self._written("markdown")

    def to_html(self) -> str:
        """The result as a fragment of HTML."""
        return self._written("html")

    def to_latex(self) -> str:
        """The result as a fragment of LaTeX, which needs the package booktabs."""
        return self._written("latex")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as .txt, .md, .html, .tex or .docx, by the path's extension."""
        from fitline.data.writing import checked_path, write_bytes
        from fitline.render import formats

        write_bytes(path, self._file(formats.format_of(checked_path(path))), self._inputs)

    def _file(self, format: str) -> bytes:
        from fitline.render.formats import as_bytes

        return as_bytes(self._document, format)

    def _json(self) -> Any:
        return cast(pl.DataFrame, self.tidy()).to_dicts()

    def _written(self, format: str) -> str:
        from fitline.render.formats import TEXT_FORMATS

        return TEXT_FORMATS[format](self._document if format == "text" else for_others(self._document))


def _copied(values: Any) -> Any:
    return values.copy() if isinstance(values, np.ndarray) else values


class LabelledMatrix(Result[Frame]):
    """A square matrix with `names` on both sides. Index it as `m["a", "b"]` or `m[0, 1]`, or pass it to NumPy."""

    def __init__(self, document: Document, names: Sequence[str], values: Matrix, source: Source) -> None:
        label = "term"
        while label in names:
            label = f".{label}"
        super().__init__(document, {label: names, **dict(zip(names, values.T, strict=True))}, source)
        self.names, self.shape, self._values = tuple(names), values.shape, values

    @overload
    def __getitem__(self, key: tuple[str | int, str | int]) -> float: ...

    @overload
    def __getitem__(
        self, key: str | int | slice | tuple[slice, str | int | slice] | tuple[str | int, slice]
    ) -> Matrix: ...

    def __getitem__(self, key: Any) -> float | Matrix:
        found: float | Matrix = self.to_numpy()[tuple(map(self._position, key if isinstance(key, tuple) else (key,)))]
        return found

    def __len__(self) -> int:
        return len(self.names)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Matrix:
        return np.array(self._values, dtype)

    def to_numpy(self) -> Matrix:
        """A copy of the values, with NaN where one is missing."""
        return self._values.copy()

    def _position(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.names:
            raise OptionError(f"The matrix has no row {quoted(key)}. {nearest(key, self.names, 'rows')}")
        return self.names.index(key) if isinstance(key, str) else key
