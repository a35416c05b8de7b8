"""Files' names as users type them, and the files that rows came from."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

BLOCK_BYTES = 1 << 20


def expanded(name: str | os.PathLike[str]) -> Path:
    """A tilde means a home folder only at the start of a folder's name: `~$book.xlsx` is a file."""
    path = Path(name)
    return Path(os.path.expanduser(path)) if len(path.parts) > 1 else path  # noqa: PTH111  # Path's own can raise


@dataclass(frozen=True, slots=True)
class Unnamed:
    """Input that came as a stream. Its file is known by what the system says of it or, behind a pipe, by its bytes."""

    status: os.stat_result | None
    size: int
    checksum: int


type Input = Path | Unnamed


def is_input(path: Path, one: Input) -> bool:
    if isinstance(one, Path):
        return one.exists() and path.samefile(one)
    status = path.stat()
    if one.status and os.path.samestat(status, one.status):
        return True
    if status.st_size != one.size:
        return False
    with path.open("rb") as file:
        return checksum(file) == one.checksum


def checksum(file: IO[bytes]) -> int:
    total = 0
    while block := file.read(BLOCK_BYTES):
        total = zlib.crc32(block, total)
    return total
