"""The files of a log that is read once: one file, a folder of parts, or standard input."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from relnet.errors import InputError, StoreError, warn_of_log
from relnet.files.compression import open_binary
from relnet.files.listing import Part, parts_of
from relnet.files.paths import DataPath, data_path
from relnet.files.roots import Moved, Root, root_at

WITH_ROTATED = "*"  # After a file's name, it asks for the parts that were rotated from it too.

_TRIES = 20


class LogFile(NamedTuple):
    name: str  # Within the log's folder, or the file's own.
    path: DataPath | None  # None is standard input.
    size: int = 0  # If it is known.
    part: Part | None = None  # As it was listed, if it is one of several.
    root: Root | None = None

    def __str__(self) -> str:
        return "standard input" if self.path is None else str(self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            if self.path is None:
                yield sys.stdin.buffer
            elif isinstance(self.path, Path):
                with open_binary(self.path) as file:
                    self._check_is_same(file)
                    yield file
                    self._check_is_same(file)
            else:
                with self.path.downloaded() as copy, open_binary(copy) as file:
                    yield file
        except OSError as error:
            raise InputError(f"cannot read {self}: {error.strerror}") from None

    def _check_is_same(self, file: BinaryIO) -> None:
        if self.part and not file.closed:
            own = os.fstat(file.fileno())
            if (own.st_dev, own.st_ino) != self.part.file.inode or own.st_size < self.size:
                raise StoreError(f"{self} was rotated while the log was being read; run again")


def log_files(log: str | os.PathLike[str]) -> list[LogFile]:
    """Return each log's parts from the oldest, as far as their names show. Each counts once."""
    if (given := os.fspath(log)) == "-":
        return [LogFile("-", None)]
    path, live = data_path(given), data_path(given.removesuffix(WITH_ROTATED) or given)
    if path.exists() and not path.is_dir():
        if isinstance(path, Path) and path.is_file():
            _warn_of_rotated(path)
        return [LogFile(path.name, path, path.stat().st_size if isinstance(path, Path) else 0)]
    folder, name = (path, "") if path.exists() else (live.parent, live.name)
    root = root_at(folder, is_confined=False)
    if not (files := files_of(folder, root, name) if path.exists() or path != live else []):
        advice = "give a file, a folder, s3://bucket/prefix or -"
        raise InputError(
            f"{path} has no files" if path.exists() else f"{path} does not exist; {advice}"
        )
    return files


def files_of(folder: DataPath, root: Root, name: str) -> list[LogFile]:
    """Return the parts of a log within the folder, or none."""
    for _ in range(_TRIES):
        with suppress(Moved):
            parts = parts_of(root, name)
            return [LogFile(x.name, folder / x.file.path, x.file.size, x, root) for x in parts]
    raise StoreError("the log's parts keep moving while they are listed; run again")


def _warn_of_rotated(path: Path) -> None:
    root = root_at(path.parent, is_confined=False)
    with suppress(StoreError):
        if rotated := len(files_of(path.parent, root, path.name)[1:]):
            warn_of_log(
                f"{path.name} has {rotated:,} rotated parts, which are not read; "
                f"for those too, give '{path}{WITH_ROTATED}' in quotes"
            )
