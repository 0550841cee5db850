"""A file of records, as every format's reader takes it: decompressed, and strictly UTF-8."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

from relnet.errors import InputError
from relnet.files.compression import decompressing, open_binary, pieces

_HEAD_BYTES = 8_192
_SAVING = "save it as UTF-8; in a spreadsheet, choose CSV UTF-8"
_BAD_BYTE = re.compile("[\udc80-\udcff]")  # As surrogateescape decodes it.


class Content:
    """A file on disk is read again for each pass, so that it need not fit in memory."""

    def __init__(self, name: str, source: bytes | Path) -> None:
        self.name, self._source = name, source
        with open_binary(source) as file:
            self.size = sum(map(len, pieces(file, name, 2**20, limited=True)))
        with self.open() as file:
            self.head = file.read(_HEAD_BYTES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with open_binary(self._source) as file:
            yield decompressing(file)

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
