"""gzip, bzip2, xz and zstd, known by a file's first bytes and not by its name."""

import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from relnet.errors import InputError, LimitError

GZIP = b"\x1f\x8b"
SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
SIGNATURE_BYTES = 6  # Enough to tell any of them.
# Stories compress 5 to 50 times, and a decompression bomb 1,000 times or more.
MAX_RATIO = 200
FREE_BYTES = 32 * 2**20  # Up to this size, any ratio is harmless.


class CutOff(InputError):
    """A compressed file ends before its stream does."""


def open_binary(source: bytes | Path) -> BinaryIO:
    """The file has no name, since xopen would trust its suffix over its content."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    with source.open("rb") as file:
        return os.fdopen(os.dup(file.fileno()), "rb")


def decompressing(file: BinaryIO) -> BinaryIO:
    """Return the file itself if it is not compressed."""
    return xopen(file, "rb", threads=0)  # With threads, it would start other programs.


def is_compressed(head: bytes) -> bool:
    return decompressing(file := io.BytesIO(head)) is not file


def pieces(file: BinaryIO, name: str, size: int, *, limited: bool = False) -> Iterator[bytes]:
    """Yield the decompressed content. Whoever keeps all of it in memory must ask for `limited`."""
    stream, total = decompressing(file), 0
    if stream is file:
        yield from iter(lambda: file.read(size), b"")
        return
    while True:
        with _explained(name):
            piece = stream.read(size)
        if not piece:
            return
        if limited:
            check_expansion(name, file.tell(), total := total + len(piece))
        yield piece


class Growing:
    """Decompresses a file that is still being written, which may be several streams end to end."""

    def __init__(self, name: str, head: bytes) -> None:
        self.is_whole = False  # What has come so far ends where a stream does.
        self._name, self._waiting, self._given = name, bytearray(), 0
        # Programs log straight into a gzip stream that stays open, and xopen gives none of such a
        # stream's latest lines. The other formats are written by rotation, all at once.
        self._gzip = _inflater() if head.startswith(GZIP) else None

    def add(self, data: bytes, size: int, *, is_all: bool) -> Iterator[bytes]:
        """Yield what is new, in pieces of `size`. With `is_all`, the file has no more for now."""
        if self._gzip:
            yield from self._inflated(self._gzip, data, size)
            return
        self._waiting += data
        self.is_whole, seen = False, 0
        try:
            for piece in pieces(io.BytesIO(self._waiting), self._name, size) if is_all else ():
                if (seen := seen + len(piece)) > self._given:
                    new, self._given = piece[self._given - seen :], seen
                    yield new
        except CutOff:
            return
        if is_all:
            self.is_whole, self._waiting, self._given = True, bytearray(), 0

    def _inflated(self, stream: "zlib._Decompress", data: bytes, size: int) -> Iterator[bytes]:
        piece = b""
        while data or (piece and not stream.eof):
            if stream.eof:
                stream = self._gzip = _inflater()
            with _explained(self._name):
                piece = stream.decompress(data, size)
            data = stream.unused_data if stream.eof else stream.unconsumed_tail
            self.is_whole = stream.eof
            yield piece


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    """Refuse a small file that would fill the memory."""
    if unpacked > max(FREE_BYTES, MAX_RATIO * packed):
        raise LimitError(
            f"{name} expands to over {MAX_RATIO} times its size, as a decompression bomb does; "
            "if it is real data, give it uncompressed"
        )


def damaged(name: str, kind: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200]
    return (CutOff if isinstance(error, EOFError) else InputError)(
        f"{name} is a damaged or cut-off {kind} file ({cause}); copy or save it again"
    )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each decompressor has errors of its own, with no common base.
        raise damaged(name, "compressed", error) from None


def _inflater() -> "zlib._Decompress":
    return zlib.decompressobj(16 + zlib.MAX_WBITS)  # The 16 asks for gzip's header.
