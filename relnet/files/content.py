"""A file's bytes, as every format's reader takes them: decompressed, and as lines if text."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, cast

from relnet.errors import InputError, LimitError

GZIP = b"\x1f\x8b"
# Stories compress 5 to 50 times, and a decompression bomb 1,000 times or more.
MAX_RATIO = 200
FREE_BYTES = 32 * 2**20  # Up to this size, any ratio is harmless.
_HEAD_BYTES = 8_192
_SAVING = "save it as UTF-8; in a spreadsheet, choose CSV UTF-8"
_BAD_BYTE = re.compile("[\udc80-\udcff]")  # As surrogateescape decodes it.


class Content:
    """A file on disk is read again for each pass, so that it need not fit in memory."""

    def __init__(self, name: str, source: bytes | Path) -> None:
        self.name, self._source, self._is_packed = name, source, False
        with self.open() as file:
            self._is_packed = file.read(len(GZIP)) == GZIP  # Whatever the file's name.
            self.size = file.seek(0, io.SEEK_END)
            if self._is_packed:
                file.seek(0)
                self.size = _unpacked_size(file, name)
        with self.open() as file:
            self.head = file.read(_HEAD_BYTES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        source = self._source
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if self._is_packed else file

    @cached_property
    def data(self) -> bytes:
        with self.open() as file:
            return file.read()

    def lines(self) -> Iterator[str]:
        """Line ends stay as they are, since one may lie within a context."""
        return islice(self._lines(), self.line_count)

    @cached_property
    def line_count(self) -> int:
        """Text that is not UTF-8 is refused here, before any of it is used."""
        count = 0
        for count, line in enumerate(self._lines(), start=1):
            if not line.isascii() and _BAD_BYTE.search(line):
                raise InputError(f"{self.name}:{count}: not UTF-8 text; {_SAVING}")
        return count

    def _lines(self) -> Iterator[str]:
        with self.open() as file:
            yield from io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="")


def stripped(line: str) -> str:
    """Files that were joined end to end have a byte-order mark at each join."""
    return line.lstrip("\ufeff").strip()


def _unpacked_size(packed: IO[bytes], name: str) -> int:
    try:
        with gzip.open(packed) as stream:
            while stream.read(2**20):
                check_expansion(name, packed.tell(), stream.tell())
            return stream.tell()
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(name, "gzip", error) from None


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    """Refuse a small file that would fill the memory."""
    if unpacked > max(FREE_BYTES, MAX_RATIO * packed):
        raise LimitError(
            f"{name} expands to over {MAX_RATIO} times its size, as a decompression bomb does; "
            "if it is real data, give it as uncompressed JSON Lines or CSV"
        )


def damaged(name: str, kind: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200]
    return InputError(
        f"{name} is a damaged or cut-off {kind} file ({cause}); copy or save it again"
    )
