"""Objects as files in a folder."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from relnet.errors import StoreError
from relnet.files.objects import check_size


class FolderObjects:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.location = str(root)

    def get(self, key: str) -> bytes | None:
        with self._explained("read"):
            try:
                check_size(f"{self.location}/{key}", (self._root / key).stat().st_size)
                return (self._root / key).read_bytes()
            except FileNotFoundError:
                return None

    def put(self, key: str, data: bytes) -> None:
        path = self._root / key
        partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
        with self._explained("write to"):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("xb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
                _sync(path.parent)  # Or after a power cut, a pointer could outlast its archive.
            finally:
                partial.unlink(missing_ok=True)

    def replace(self, key: str, old: bytes | None, new: bytes) -> bool:
        # Read and write, because NFS locks nothing else. The lock ends with its process.
        with self._explained("lock"), (self._root / ".lock").open("a+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if is_unchanged := self.get(key) == old:
                self.put(key, new)
            return is_unchanged

    def delete(self, key: str) -> None:
        with self._explained("delete from"):
            (self._root / key).unlink(missing_ok=True)

    def keys(self, folder: str) -> list[str]:
        with self._explained("list"):
            return [
                Path(parent, name).relative_to(self._root).as_posix()
                for parent, _, names in os.walk(self._root / folder, onerror=_unless_missing)
                for name in names
            ]

    def folders(self, folder: str) -> list[str]:
        with self._explained("list"):
            walk = os.walk(self._root / folder, onerror=_unless_missing)
            return next((names for _, names, _ in walk), [])

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"cannot {action} the store {self.location}: {error}; "
                "fix that, or choose another with --store"
            ) from None


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _unless_missing(error: OSError) -> None:
    """A store that cannot be read must not pass for an empty one."""
    if not isinstance(error, FileNotFoundError):
        raise error
