"""What a store needs from the place that holds its bytes."""

from typing import Protocol

from relnet.config import MAX_ARCHIVE_BYTES
from relnet.errors import ArchiveError


class Objects(Protocol):
    """Keys are paths with `/`. Every method raises `StoreError` when it fails."""

    location: str  # As shown to users.

    def get(self, key: str) -> bytes | None:
        """Return the object, or None if there is none. One past `MAX_ARCHIVE_BYTES` is not read."""

    def put(self, key: str, data: bytes) -> None:
        """Write the object. A reader sees the old one or the new one, never a part."""

    def replace(self, key: str, old: bytes | None, new: bytes) -> bool:
        """Write the object only if it is still `old`, and say whether it was."""

    def delete(self, key: str) -> None: ...

    def keys(self, folder: str) -> list[str]:
        """Return every key below `folder`, which ends with `/`."""

    def folders(self, folder: str) -> list[str]:
        """Return the names of the folders directly in `folder`."""


def check_size(what: str, size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise ArchiveError(
            f"{what} is {size:,} bytes; the limit is {MAX_ARCHIVE_BYTES:,}", "too_large"
        )
