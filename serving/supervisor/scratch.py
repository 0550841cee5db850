"""The server's temporary folder."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

REMEDY = "set TMPDIR to a folder that has room and that nothing cleans"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="relnet-") as folder:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH)  # systemd-tmpfiles spares a locked folder.
            yield Path(folder)
        finally:
            os.close(descriptor)
