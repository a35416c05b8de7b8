"""Files that the workers of a Dask cluster read themselves, under the same rules as anywhere else."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fitline.backends.cluster import Distributed
from fitline.backends.pieces import file_account
from fitline.data.account import Account
from fitline.data.columns import Request
from fitline.data.files.origin import DataFile, ReadOptions
from fitline.data.files.source import FileSource
from fitline.data.files.typed import STATISTICAL
from fitline.errors import FitlineError, OptionError

PATIENCE = 10  # seconds


@contextmanager
def connected(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise OptionError("A cluster needs Dask. Install fitline with its extra dask.") from None
    try:
        client = Client(address, timeout=PATIENCE)
    except (OSError, ValueError) as error:
        raise OptionError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise OptionError(f"The scheduler at {address} has no workers.") from None
        yield


class RemoteFiles(Distributed):
    """Each file is one task."""

    def __init__(self, files: Sequence[DataFile], sought: Collection[str]) -> None:
        super().__init__()
        first = FileSource(DataFile(files[0].path, files[0].options, held=False), sought)
        self.names, self.unnamed, self.inputs = first.names, first.unnamed, [file.path for file in files]
        self.labels_may_differ = len(files) > 1 and first.table.form in STATISTICAL
        self._pieces = [_File(str(file.path.absolute()), file.options, tuple(sought)) for file in files]

    @classmethod
    def of(cls, data: Any, sought: Collection[str]) -> RemoteFiles:
        files = data if isinstance(data, list) else [data]
        if not all(isinstance(file, DataFile) and file.path.is_file() for file in files):
            raise OptionError(
                "With --scheduler, DATA must be a file, or a pattern of files, that the workers can read."
            )
        return cls(files, sought)

    def require(self, names: Any) -> None:
        """Each file answers for its own columns."""

    def account(self) -> Account:
        return file_account(dict(self._accounts))

    def _partitions(self, request: Request) -> list[Any]:
        return list(self._pieces)

    def _count(self, request: Request) -> list[int]:
        import dask

        return list(dask.compute(*(dask.delayed(_File.rows)(piece, request) for piece in self._pieces)))


class _File:
    def __init__(self, path: str, options: ReadOptions, sought: Collection[str]) -> None:
        self.path, self.options, self.sought = path, options, sought

    def __call__(self) -> FileSource:
        return FileSource(DataFile(self.path, self.options, held=False), self.sought)

    def rows(self, request: Request) -> int:
        try:
            return sum(chunk.rows for chunk in self().stored(request, ()))
        except FitlineError:
            return 0  # the pass that follows reports it
