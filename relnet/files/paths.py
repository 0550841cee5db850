"""Where data is: on disk, or in a bucket."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from relnet.errors import InputError, quote

if TYPE_CHECKING:
    from relnet.files.bucket import BucketPath

DataPath: TypeAlias = Union[Path, "BucketPath"]


def data_path(text: str) -> DataPath:
    """Parse a path or `s3://bucket/prefix`."""
    if text.lower().startswith("s3://"):
        from relnet.files.bucket import bucket_path  # Data on disk needs no boto3.

        return bucket_path(text)
    if not text.strip() or "://" in text:
        raise InputError(f"{quote(text)} is no place for data; use a path or s3://bucket/prefix")
    return Path(text)


def data_paths(given: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[DataPath]:
    """Parse one path, or several."""
    places = [given] if isinstance(given, str | os.PathLike) else given
    return [data_path(os.fspath(one)) for one in places]


def names_below(folder: DataPath, prefix: str = "") -> Iterator[str]:
    """Yield the path of each file from the folder, in order. Hidden ones are left out."""
    for name in sorted(one.name for one in folder.iterdir() if not one.name.startswith(".")):
        path = folder / name
        if not path.is_dir():
            yield prefix + name
        elif not (isinstance(path, Path) and path.is_symlink()):  # Which could lead in a circle.
            yield from names_below(path, f"{prefix}{name}/")
