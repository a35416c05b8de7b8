"""A file to read, with the options that say how."""

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any, cast

from fitline.data.cells.notation import Mark, Notation
from fitline.data.forks import require_threads
from fitline.data.paths import Input, Unnamed, checksum, expanded
from fitline.errors import DataError, OptionError, check_choice, nearest, quoted
from fitline.spelling import option_name

KEPT_BYTES = 1 << 24  # a file up to this size is held in memory, so that nothing done to it later can matter
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, slots=True)
class ReadOptions:
    sheet: str | int | None = None
    na: tuple[str, ...] = ()
    decimal: Mark | None = None
    separator: str | None = None
    encoding: str | None = None
    skip: int | None = None
    date_format: str | None = None
    header: bool = True
    as_text: tuple[str, ...] = ()
    as_number: tuple[str, ...] = ()

    @classmethod
    def checked(
        cls, *, na: Any = None, separator: Any = None, as_text: Any = (), as_number: Any = (), **others: Any
    ) -> ReadOptions:
        if isinstance(na, str | int | float):
            na = [na]
        marks = [] if na is None else na
        separator = _SEPARATOR_NAMES.get(str(separator), separator)
        options = cls(
            na=tuple(str(mark).strip() for mark in marks),
            separator=separator,
            as_text=_names(as_text),
            as_number=_names(as_number),
            **others,
        )
        if both := set(options.as_text) & set(options.as_number):
            raise OptionError(f"Column {quoted(min(both))} cannot be read both as text and as numbers.")
        check_choice("decimal", options.decimal, (None, ".", ","))
        check_choice("header", options.header, (True, False))
        if separator is not None and not (len(str(separator).encode()) == 1 and separator not in '"\r\n'):
            raise OptionError(
                f"{option_name('separator')} must be one character, such as ';', or 'tab', not {quoted(separator)}."
            )
        if options.skip is not None and not (isinstance(options.skip, int) and options.skip >= 0):
            raise OptionError(
                f"{option_name('skip')} must be the number of lines above the header, not {options.skip!r}."
            )
        if options.date_format is not None and "%" not in str(options.date_format):
            raise OptionError(
                f"{option_name('date_format')} must be a format such as '%d/%m/%Y', not {options.date_format!r}."
            )
        try:
            "".encode(options.encoding or "utf-8")
            codecs.lookup(options.encoding or "utf-8")
        except LookupError, TypeError:
            raise OptionError(f"There is no encoding {quoted(options.encoding)}. Try 'utf-8' or 'cp1250'.") from None
        return options

    @property
    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {name: value for name, value in asdict(self).items() if value != getattr(ReadOptions(), name)}

    @property
    def notation(self) -> Notation:
        return Notation(
            self.na, self.decimal, date_format=self.date_format, untyped=True, decimal_given=self.decimal is not None
        )


def _names(given: Any) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given or ()))


class DataFile:
    """A path, standard input or an open file. What can be read only once is copied, so that all can be read again."""

    def __init__(self, origin: Any, options: ReadOptions | None = None, held: bool = True) -> None:
        require_threads()
        self.options, self.held = options or ReadOptions(), held  # one file among many is not held in memory
        self.content: bytes | None = None
        named = isinstance(origin, str | os.PathLike) and origin != "-"
        self.name = "standard input" if origin == "-" else "the file"
        self.path = Path()
        if named:
            self.name, self.path = os.fspath(origin), expanded(origin).absolute()
        self.inputs: list[Input] = [self.path]
        with self._reporting():
            if not named:
                self._copy(sys.stdin.buffer if origin == "-" else origin)
            elif not self.path.is_file():
                with self.path.open("rb") as pipe:
                    self._copy(pipe)
            elif held and self.path.stat().st_size <= KEPT_BYTES:
                self.content = self.path.read_bytes()
            self._stamp = self._current_stamp()
        self.size = self._stamp[0]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, unpacked if they are gzipped."""
        self.require_unchanged()
        with self._reporting(), self.path.open("rb") if self.content is None else io.BytesIO(self.content) as raw:
            packed = raw.read(2) == b"\x1f\x8b"
            raw.seek(0)
            yield cast(IO[bytes], gzip.open(raw)) if packed else raw  # noqa: SIM115
        self.require_unchanged()

    def require_unchanged(self) -> None:
        require_threads()  # every pass starts here, also that of a fit from before a fork
        if self.content is None and (not self.path.exists() or self._current_stamp() != self._stamp):
            raise DataError(f"{self.name} has changed since it was first read. Fit the model again.")

    def _current_stamp(self) -> tuple[int, int]:
        if self.content is not None:
            return len(self.content), 0
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _copy(self, stream: Any) -> None:
        start = stream.read(KEPT_BYTES)
        if isinstance(start, str):
            self.content = (start + stream.read()).encode()
        elif len(start) < KEPT_BYTES:
            self.content = start + stream.read()
        else:
            with tempfile.NamedTemporaryFile(prefix="fitline-", delete=False) as copy:
                self.path = Path(copy.name)
                weakref.finalize(self, self.path.unlink, missing_ok=True)
                copy.write(start)
                shutil.copyfileobj(stream, copy)
        with self.path.open("rb") if self.content is None else io.BytesIO(self.content) as copied:
            self.inputs = [Unnamed(_status(stream), checksum=checksum(copied), size=copied.tell())]

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            beside = [path.name for path in self.path.parent.glob("*.*")]
            hint = nearest(self.path.name, beside, "files")
            if "://" in self.name:
                hint = "fitline reads local files: download it first."
            elif not hint.startswith("Did you mean"):
                hint = ""
            raise DataError(f"There is no file {self.name}. {hint}".strip()) from None
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise DataError(f"Cannot read {self.name}: {getattr(error, 'strerror', None) or error}.") from None


def _status(stream: Any) -> os.stat_result | None:
    try:
        return os.fstat(stream.fileno())
    except AttributeError, OSError:  # a buffer in memory, or a member of an archive
        return None
