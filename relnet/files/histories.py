"""Where histories are: logs that a shipper writes, each a file or a folder of parts."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from relnet.errors import InputError, StoreError, quote
from relnet.files.compression import SUFFIXES
from relnet.files.paths import DataPath

if TYPE_CHECKING:
    from relnet.files.bucket import BucketPath

_MAX_NAME_BYTES = 900  # With a prefix in front, S3 allows 1,024.


class Part(NamedTuple):
    path: str  # From the root.
    size: int
    stamp: object  # It changes with every write.
    inode: int = 0


class Root(Protocol):
    """What holds the histories. Its methods raise `StoreError` for a fault that may pass."""

    def files(self, name: str) -> Iterable[Part]:
        """Return the file of this name, or else every file below that folder."""

    def read(self, path: str, start: int, end: int) -> bytes:
        """Return a range of bytes, or fewer if the file has shrunk or gone."""


def root_at(path: DataPath) -> Root:
    return _Folder(path) if isinstance(path, Path) else _Prefix(path)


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


def parts_of(root: Root, name: str) -> list[Part]:
    """Return a history's parts in name order, or none if there is no such history."""
    found = {one.path: one for one in root.files(name) if "/." not in one.path[len(name) :]}
    return [found[path] for path in without_copies(found)]


def without_copies(names: Iterable[str]) -> list[str]:
    """While a part is being compressed it is there twice, and only the plain one counts."""
    found = set(names)
    return sorted(found - {name + suffix for name in found for suffix in SUFFIXES})


class _Folder:
    """A link is followed only if it leads to a file within the folder."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()

    def files(self, name: str) -> Iterable[Part]:
        def fail(error: OSError) -> None:
            if isinstance(error, PermissionError):  # Or its lines would be left out in silence.
                raise self._error(name, error)

        if (top := self._resolved(name)) is None:
            return []
        walk = os.walk(top, onerror=fail)
        below = [Path(folder, one).relative_to(top) for folder, _, files in walk for one in files]
        return filter(None, map(self._part, [f"{name}/{one}" for one in below] or [name]))

    def read(self, path: str, start: int, end: int) -> bytes:
        if (resolved := self._resolved(path)) is None:
            return b""
        try:
            with contextlib.ExitStack() as stack:
                # A step at a time, since one of them may have become a link just now.
                opened, flags = None, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                for step in (str(self._path), *resolved.relative_to(self._path).parts):
                    stack.callback(os.close, opened := os.open(step, flags, dir_fd=opened))
                assert opened is not None
                return os.pread(opened, end - start, start)
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise self._error(path, error) from None

    def _part(self, path: str) -> Part | None:
        with contextlib.suppress(OSError):
            if (resolved := self._resolved(path)) and stat.S_ISREG(
                (own := resolved.stat()).st_mode
            ):
                return Part(path, own.st_size, own.st_mtime_ns, own.st_ino)
        return None

    def _resolved(self, path: str) -> Path | None:
        resolved = Path(os.path.realpath(self._path / path))
        return resolved if self._path in resolved.parents else None

    def _error(self, path: str, error: OSError) -> StoreError:
        return StoreError(f"cannot read the history {quote(path)}: {error.strerror}")


class _Prefix:
    def __init__(self, path: "BucketPath") -> None:
        self._objects, self._prefix = path.bucket.objects, "".join(f"{p}/" for p in path.parts)

    def files(self, name: str) -> Iterable[Part]:
        key = self._prefix + name
        # Of the keys that start with a name, the name itself comes first.
        found = [*self._objects.describe(f"{key}/")] or [
            one for one in self._objects.describe(key, most=1) if one[0] == key
        ]
        return [Part(own.removeprefix(self._prefix), size, tag) for own, size, tag in found]

    def read(self, path: str, start: int, end: int) -> bytes:
        return self._objects.get_range(self._prefix + path, start, end)
