"""The files of a log that is read once: one file, a folder of parts, or standard input."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from relnet.errors import InputError
from relnet.files.compression import open_binary
from relnet.files.histories import without_copies
from relnet.files.paths import DataPath, data_path, names_below


class LogFile(NamedTuple):
    name: str  # Within the log's folder, or the file's own.
    path: DataPath | None  # None is standard input.
    size: int = 0  # If it is known.

    def __str__(self) -> str:
        return "standard input" if self.path is None else str(self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            if self.path is None:
                yield sys.stdin.buffer
            elif isinstance(self.path, Path):
                with open_binary(self.path) as file:
                    yield file
            else:
                with self.path.downloaded() as copy, open_binary(copy) as file:
                    yield file
        except OSError as error:
            raise InputError(f"cannot read {self}: {error.strerror}") from None


def log_files(log: str | os.PathLike[str]) -> list[LogFile]:
    """Return them in the order of their names. Hidden files are left out."""
    if os.fspath(log) == "-":
        return [LogFile("-", None)]
    if not (path := data_path(os.fspath(log))).exists():
        raise InputError(f"{path} does not exist; give a file, a folder, s3://bucket/prefix or -")
    if not path.is_dir():
        return [LogFile(path.name, path, _size(path))]
    found: dict[str, LogFile] = {}  # By where each really is, so that a link does not count twice.
    for name in without_copies(names_below(path)):
        if not isinstance(own := path / name, Path):
            found[name] = LogFile(name, own)
        elif own.is_file() and not (own.is_symlink() and str(own.resolve()) in found):
            found[str(own.resolve())] = LogFile(name, own, _size(own))
    if not found:
        raise InputError(f"{path} has no files")
    return sorted(found.values(), key=lambda file: file.name)


def _size(path: DataPath) -> int:
    return path.stat().st_size if isinstance(path, Path) else 0
