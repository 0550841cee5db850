"""Writing a file so that a crash or a full disk leaves the old one or the new one, and no part."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
    path = path.resolve()  # A link stays a link.
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        with (new := Path(scratch, "new")).open("wb") as file:
            yield file
            file.flush()
            os.fsync(file)
        if path.exists():
            shutil.copymode(path, new)
        new.replace(path)
