"""A text file as blocks of UTF-8, read in one encoding throughout."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

import polars as pl

from fitline.data.files.origin import DataFile
from fitline.data.files.quotes import ends_in_quotes
from fitline.errors import DataError
from fitline.spelling import reading_option

HEAD_BYTES = 1 << 16
CELL_BYTES = 1 << 23  # a quotation that runs on for longer was never closed
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a\ufffd]")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][^\r\n]*")
_ACCENT_IN_UTF8 = re.compile("[ÂÃ][^\0-\x7fÀ-ÿ]")  # as Windows-1252 shows it


class Text:
    def __init__(self, file: DataFile) -> None:
        self.file, self._encoding = file, file.options.encoding
        with file.open() as stream:
            start = stream.read(HEAD_BYTES)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self._settle(start[:4])
        if len(_BINARY.findall(start[:1000].decode(self._encoding or "latin-1", "replace"))) > 50:
            raise DataError(f"{file.name} is not a table in a format that fitline reads, such as CSV or xlsx.")
        # Blocks are cut at the byte of a line feed, which some files lack and others use within letters.
        self._decodes = bool(file.options.encoding) or self.encoding.startswith(("utf-16", "utf-32"))
        self._has_line_feeds = b"\n" in start

    @property
    def encoding(self) -> str:
        return self._encoding or "utf-8"

    def blocks(self, size: int, separator: str | None = None, skip: int = 0) -> Iterator[tuple[bytes, bytes]]:
        """Blocks of whole lines, or of whole records if the separator is known, each with the line that follows."""
        try:
            with self.file.open() as raw:
                yield from self._cut(raw, size, separator, skip)
        except DataError as error:
            if isinstance(error.__context__, UnicodeError):
                raise self._undecodable() from None
            raise

    def _cut(self, raw: IO[bytes], size: int, separator: str | None, skip: int) -> Iterator[tuple[bytes, bytes]]:
        stream: IO[bytes] | _Recoded = raw
        if self._decodes:
            stream = _Recoded(raw, self.encoding, "utf-8")
        elif not self._has_line_feeds:
            stream = _Recoded(raw, "latin-1", "latin-1")  # which hands each byte through as it is
        following = stream.readline()
        if following.startswith(codecs.BOM_UTF8):
            self._encoding, following = self.encoding, following.removeprefix(codecs.BOM_UTF8)
        while following and skip:
            lines = following.splitlines(keepends=True)  # a lone carriage return ends a line too
            following = b"".join(lines[skip:]) or stream.readline()
            skip = max(skip - len(lines), 0)
        while following:
            block = _whole_lines(stream, following, size)
            if separator and ends_in_quotes(block, separator):
                block += _rest_of_record(stream, separator)
            following = stream.readline()
            yield self._as_utf8(block), self._as_utf8(following)

    def _settle(self, data: bytes) -> None:
        """Take the encoding from the file's first text that is not ASCII, if that is in these bytes."""
        if self._encoding is None and not data.isascii() and (found := _BEYOND_ASCII.search(data)):
            from bs4.dammit import UnicodeDammit

            # A longer sample would let one stray byte pass a file of UTF-8 off as Windows-1252.
            self._encoding = UnicodeDammit(found[0], user_encodings=["utf-8", "windows-1252"]).original_encoding

    def _as_utf8(self, data: bytes) -> bytes:
        if self._decodes or data.isascii():
            return data
        self._settle(data)
        if self.encoding != "utf-8":
            text = data.decode(self.encoding)
            if self._is_mixed(text):
                raise UnicodeError
            return text.encode()
        try:
            pl.Series([data]).cast(pl.String)  # many times quicker than decoding
        except pl.exceptions.ComputeError:
            raise UnicodeError from None
        return data

    def _is_mixed(self, text: str) -> bool:
        """Nearly any bytes are valid Windows-1252, so UTF-8 among them would split a label in two unnoticed."""
        return not self._decodes and self.encoding == "windows-1252" and bool(_ACCENT_IN_UTF8.search(text))

    def _undecodable(self) -> DataError:
        with self.file.open() as first, self.file.open() as second:
            replaced = io.TextIOWrapper(first, self.encoding, "replace")
            ignored = io.TextIOWrapper(second, self.encoding, "ignore")
            lines = enumerate(replaced, 1)
            line = next((at for at, text in lines if text != ignored.readline() or self._is_mixed(text)), 1)
        return DataError(
            f"Line {line} of {self.file.name} is not {self.encoding} text, and a file has one encoding. Give the "
            f"right one with {reading_option('encoding')}, or correct the line and save the file as UTF-8."
        )


class _Recoded:
    """A stream's bytes in another encoding, with every line ending in a line feed."""

    def __init__(self, raw: IO[bytes], source: str, target: str) -> None:
        self._text, self._target = io.TextIOWrapper(raw, source), target

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode(self._target)

    def readline(self) -> bytes:
        return self._text.readline().encode(self._target)


def _whole_lines(stream: IO[bytes] | _Recoded, first: bytes, size: int) -> bytes:
    """The line that was read last, and about `size` bytes more."""
    if not isinstance(stream, io.BufferedReader):
        return b"".join([first, stream.read(size), stream.readline()])
    start = stream.tell()  # finding the end first saves a copy of the block
    stream.seek(start + size)
    size += len(first) + len(stream.readline())
    stream.seek(start - len(first))
    return stream.read(size)


def _rest_of_record(stream: IO[bytes] | _Recoded, separator: str) -> bytes:
    rest = bytearray()
    while len(rest) <= CELL_BYTES and (line := stream.readline()):
        rest += line
        if b'"' in line and not ends_in_quotes(b'"' + line, separator):
            break
    return bytes(rest)
