"""Data in an S3 bucket, seen as files and folders. A file is downloaded only when it is read."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO, Self

from relnet.errors import InputError, StoreError, quote
from relnet.files.s3 import S3Objects


class _DataObjects(S3Objects):
    holds = "the data in"

    def check_size(self, key: str, size: int) -> None:
        """Data has no limit on disk, and so none here."""


class Bucket:
    """Each folder is listed once, so a run sees one set of files."""

    def __init__(self, name: str) -> None:
        self.name, self.objects = name, _DataObjects(name, "")
        self._listings: dict[tuple[str, ...], dict[str, bool]] = {}

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.name,)  # A job in another process makes its own client.

    def listing(self, parts: tuple[str, ...]) -> dict[str, bool]:
        """Return the names in a folder, and whether each is a folder too."""
        if parts and parts[:-1] in self._listings and not self._listings[parts[:-1]].get(parts[-1]):
            return {}  # Known to be none, which spares a request for each file.
        if parts not in self._listings:
            self._listings[parts] = self.objects.entries("".join(f"{part}/" for part in parts))
        return self._listings[parts]


@dataclass(frozen=True)
class BucketPath:
    bucket: Bucket = field(compare=False)
    parts: tuple[str, ...]

    def __str__(self) -> str:
        return "/".join((f"s3://{self.bucket.name}", *self.parts))

    def __truediv__(self, name: str) -> Self:
        return replace(self, parts=(*self.parts, *name.split("/")))

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else self.bucket.name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> Self:
        return replace(self, parts=self.parts[:-1])

    def absolute(self) -> Self:
        return self

    resolve = absolute

    def exists(self) -> bool:
        return self.is_dir() or self.name in self.bucket.listing(self.parts[:-1])

    def is_dir(self) -> bool:
        return not self.parts or bool(self.bucket.listing(self.parts))

    def iterdir(self) -> Iterator[Self]:
        return (self / name for name in self.bucket.listing(self.parts))

    def read_bytes(self) -> bytes:
        self._copy_to(copy := io.BytesIO())
        return copy.getvalue()

    @contextmanager
    def downloaded(self) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile() as copy:
            self._copy_to(copy)
            copy.flush()
            yield Path(copy.name)

    def _copy_to(self, file: IO[bytes]) -> None:
        if self.bucket.objects.copy_to("/".join(self.parts), file) is None:
            if not self.exists():
                raise InputError(f"{self} does not exist; check the path")
            raise StoreError(f"{self} has gone since it was listed; run again")

    def write_bytes(self, data: bytes) -> None:
        self.bucket.objects.put("/".join(self.parts), data)

    def unlink(self) -> None:
        self.bucket.objects.delete("/".join(self.parts))


def bucket_path(address: str) -> BucketPath:
    scheme, _, rest = address.partition("://")
    name, _, key = rest.partition("/")
    if scheme.lower() != "s3" or not name:
        raise InputError(f"{quote(address)} is not in a bucket; use s3://bucket/prefix")
    return BucketPath(Bucket(name), tuple(filter(None, key.split("/"))))
