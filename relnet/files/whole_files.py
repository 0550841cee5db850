"""Writing a file so that a crash or a full disk leaves the old one or the new one, and no part."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO

from relnet.errors import InputError


def check_new(path: Path) -> None:
    """Refuse an `--out` that exists, since someone may have labelled or corrected it."""
    if path.exists():
        raise InputError(f"--out would overwrite {path}; name a new file")


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, can be written to but must not be replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block has ended well."""
    if is_stream(path):
        with path.open("wb") as file:
            yield file
        return
    with _written_beside(path.resolve(), _replace) as file:  # A link stays a link.
        yield file


def creating(path: Path) -> AbstractContextManager[BinaryIO]:
    """As `replacing`, for an `--out`. If that appears meanwhile, both files are kept."""
    return _written_beside(path.resolve(), _create)


@contextmanager
def _written_beside(path: Path, finish: Callable[[Path, Path], None]) -> Iterator[BinaryIO]:
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        with (new := Path(scratch, "new")).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file)
        finish(new, path)


def _replace(new: Path, path: Path) -> None:
    if path.exists():
        shutil.copymode(path, new)
    new.replace(path)


def _create(new: Path, path: Path) -> None:
    for name in chain([path], (path.with_stem(f"{path.stem}-{n}") for n in count(2))):
        with suppress(FileExistsError):
            name.touch(exist_ok=False)  # Only one process can succeed in this.
            break
    new.replace(name)
    if name != path:
        raise InputError(
            f"{path} appeared meanwhile, and is left as it is; the result is in {name}"
        )
