"""Where logs are kept: in a folder or under an S3 prefix, each as a file or a folder of parts."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from relnet.errors import InputError, StoreError, quote
from relnet.files.paths import DataPath
from relnet.files.rotation import is_part_of

if TYPE_CHECKING:
    from relnet.files.bucket import BucketPath

_FEW = 100  # Objects, among which one is likely not to be hidden.
_MAX_NAME_BYTES = 900  # With a prefix in front, S3 allows 1,024.


class File(NamedTuple):
    path: str  # From the root.
    size: int
    stamp: object  # It changes with every write.
    written: float  # The Unix time of the last write.
    inode: tuple[int, int] | None = None  # With its device. It stays through a renaming.
    is_link: bool = False


class Moved(Exception):
    """A file is no longer as it was listed, so the log must be listed again."""


def root_at(path: DataPath, *, is_confined: bool = True) -> "Root":
    return Folder(path, is_confined) if isinstance(path, Path) else Prefix(path)


def check_name(name: object) -> str:
    """A name may come from anyone, so it must reach neither outside the root nor a hidden file."""
    if isinstance(name, str) and name.isprintable() and len(name.encode()) <= _MAX_NAME_BYTES:
        steps = name.removesuffix("/").split("/")
        if all(step and not step.startswith(".") and "\\" not in step for step in steps):
            return "/".join(steps)
    raise InputError(
        "'history' must be a path within the folder of histories, such as shop/web.log, in which "
        f"no name starts with a dot; got {quote(name)}"
    )


class Folder:
    """Its methods raise `StoreError` for a fault that may pass.

    If it `is_confined`, a link may lead only to a file within it that is not hidden.
    """

    def __init__(self, path: Path, is_confined: bool) -> None:
        self.path, self._is_confined = path.resolve(), is_confined

    def files(self, name: str, folders: list[str] | None = None) -> list[File]:
        """Return every file below this folder, or else this file and those rotated from it.

        The folders that were listed are added to `folders`.
        """
        folders = [] if folders is None else folders
        if (top := self._real(name)) is None:
            return []
        try:
            if os.path.isdir(top):  # noqa: PTH112
                return list(self._below(name, top, folders))
            parent, slash, own = name.rpartition("/")
            if (around := self._real(parent)) is None:
                return []
            folders.append(around)
            with os.scandir(around) as entries:
                parts = [one for one in entries if one.name.startswith(own.partition(".")[0])]
                parts = [one for one in parts if is_part_of(one.name, own)]
                return [x for one in parts for x in self._file(f"{parent}{slash}{one.name}", one)]
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise self._error(name, error) from None

    def has(self, name: str) -> bool:
        return bool(self.files(name))

    def again(self, file: File) -> File | None:
        """Return it as it is now, or None if that is another file."""
        with contextlib.suppress(OSError):
            if (own := _described(file.path, (self.path / file.path).stat())).inode == file.inode:
                return own._replace(is_link=file.is_link)
        return None

    def read(self, file: File, start: int, end: int) -> bytes:
        if (real := self._real(file.path)) is None:
            raise Moved
        steps = (
            (str(self.path), *Path(real).relative_to(self.path).parts)
            if self._is_confined
            else [real]
        )
        try:
            with contextlib.ExitStack() as stack:
                # A step at a time, since one of them may have become a link just now.
                opened, flags = None, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                for step in steps:
                    stack.callback(os.close, opened := os.open(step, flags, dir_fd=opened))
                assert opened is not None
                if _described(file.path, os.fstat(opened)).inode != file.inode:
                    raise Moved
                return _whole(os.pread(opened, end - start, start), end - start)
        except FileNotFoundError:
            raise Moved from None
        except OSError as error:
            raise self._error(file.path, error) from None

    def _below(self, name: str, folder: str, folders: list[str]) -> Iterator[File]:
        """A link to a folder could lead in a circle, so it is not followed."""
        folders.append(folder)
        with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
            for one in [x for x in entries if not x.name.startswith(".")]:
                path = f"{name}/{one.name}".lstrip("/")
                if one.is_dir(follow_symlinks=False):
                    yield from self._below(path, one.path, folders)
                else:
                    yield from self._file(path, one)

    def _file(self, path: str, entry: "os.DirEntry[str]") -> Iterator[File]:
        try:
            status = entry.stat()
        except OSError as error:  # It has gone, or is a link to nothing.
            if isinstance(error, PermissionError):
                raise
            return
        if entry.is_symlink() and self._real(path) is None:
            raise InputError(f"the part {quote(path)} is a link to a place that may not be read")
        if stat.S_ISREG(status.st_mode):
            yield _described(path, status)._replace(is_link=entry.is_symlink())

    def _real(self, path: str) -> str | None:
        real, own = os.path.realpath(self.path / path), str(self.path).rstrip("/")
        is_within = f"{real}/".startswith(f"{own}/") and "/." not in real[len(own) :]
        return real if is_within or not self._is_confined else None

    def _error(self, path: str, error: OSError) -> StoreError:
        return StoreError(f"cannot read {quote(path or str(self.path))}: {error.strerror}")


class Prefix:
    """As `Folder`, on S3."""

    def __init__(self, path: "BucketPath") -> None:
        self._objects, self._prefix = path.bucket.objects, "".join(f"{p}/" for p in path.parts)

    def files(self, name: str) -> list[File]:
        found = self.listed(f"{name}/".lstrip("/"))
        return [one for one in found or self.listed(name) if is_within(one, name)]

    def has(self, name: str) -> bool:
        starts = (f"{name}/", name)
        return any(is_within(one, name) for start in starts for one in self.listed(start, _FEW))

    def listed(self, start: str, most: int | None = None, after: str = "") -> list[File]:
        """Return the objects whose paths start so, in order."""
        found = self._objects.describe(self._prefix + start, most, after and self._prefix + after)
        return [File(key.removeprefix(self._prefix), *rest) for key, *rest in found]  # type: ignore[arg-type]

    def read(self, file: File, start: int, end: int) -> bytes:
        return _whole(self._objects.get_range(self._prefix + file.path, start, end), end - start)


Root = Folder | Prefix


def is_within(file: File, name: str) -> bool:
    """Say whether an object is a part of this log."""
    if not file.path.startswith(f"{name}/".lstrip("/")):
        return is_part_of(file.path, name)
    return "/." not in f"/{file.path[len(name) :]}" and not file.path.endswith("/")


def _described(path: str, own: os.stat_result) -> File:
    return File(path, own.st_size, own.st_mtime_ns, own.st_mtime, (own.st_dev, own.st_ino))


def _whole(data: bytes, size: int) -> bytes:
    if len(data) < size:
        raise Moved
    return data
