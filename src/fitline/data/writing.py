"""Output files, written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

import polars as pl

from fitline.data.paths import Input, expanded, is_input
from fitline.data.spreadsheets import for_spreadsheets as for_spreadsheets
from fitline.errors import OptionError


def checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise OptionError(f"A file's name is needed here, not {path!r}.")
    return expanded(path)


@contextmanager
def replacing(path: str | os.PathLike[str], inputs: Iterable[Input] = ()) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place if the work ends well. Refuses to replace an input."""
    target = Path(os.path.realpath(checked_path(path)))
    scratch = target.parent / f".{token_hex(6)}{target.suffix}"
    try:
        if replaces := target.exists():
            _require_replaceable(target, path, inputs)
        scratch.touch(0o600 if replaces else 0o666, exist_ok=False)
        yield scratch
        if replaces:
            _copy_permissions(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise OptionError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def _require_replaceable(target: Path, name: object, inputs: Iterable[Input]) -> None:
    if not target.is_file():
        raise OptionError(f"{name} is not a file. Give the output a file's name.")
    if any(is_input(target, one) for one in inputs):
        raise OptionError(f"{name} is the input, and would be lost. Choose another name for the output.")
    if not os.access(target, os.W_OK):
        raise OptionError(f"Cannot write {name}: it is read-only. Choose another name for the output.")


def _copy_permissions(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        status = old.stat()
        with suppress(OSError):  # only a member may hand a file to a group, and only root to another user
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(PermissionError):  # a memory stick or a network share may have no permissions to set
        shutil.copymode(old, new)


def write_bytes(path: str | os.PathLike[str], content: bytes, inputs: Iterable[Input] = ()) -> None:
    with replacing(path, inputs) as scratch:
        scratch.write_bytes(content)


@contextmanager
def table_writer(path: str, inputs: Iterable[Input]) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Takes a table's rows a frame at a time, and writes CSV or Parquet by the path's extension."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise OptionError(f"The output must end in .csv or .parquet, but it is {path}.")
    with replacing(path, inputs) as scratch, scratch.open("wb") as file:
        if suffix == ".csv":

            def append(frame: pl.DataFrame) -> None:
                with _polars_writing(path):
                    for_spreadsheets(frame).write_csv(file, include_header=not file.tell())

            yield append
            return
        # A later frame may widen a column's type, so the file's schema is known only at the end.
        with tempfile.TemporaryDirectory(prefix=".", dir=scratch.parent) as folder:
            parts: list[Path] = []

            def keep(frame: pl.DataFrame) -> None:
                parts.append(Path(folder, str(len(parts))))
                with _polars_writing(path):
                    frame.write_parquet(parts[-1], compression="lz4")

            yield keep
            with _polars_writing(path):
                scans = [pl.scan_parquet(part, glob=False) for part in parts]
                pl.concat(scans, how="vertical_relaxed", parallel=False).sink_parquet(file)


@contextmanager
def _polars_writing(path: str) -> Iterator[None]:
    """polars reports a full disk, like a type that the format lacks, as an error of its own."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise OptionError(f"Cannot write {path}: {cause}.") from None
