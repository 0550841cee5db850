"""Reading what is new in a history, in whole lines."""

import codecs
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from relnet.errors import InputError, quote
from relnet.files.content import GZIP, check_expansion, damaged
from relnet.files.histories import Part, Root, parts_of

_READ_BYTES = 8 * 2**20  # In one request.
_PIECE_BYTES = 2**18  # Of text, given at a time.
_EDGE_BYTES = 4_096  # Of what was read, compared at each end to tell growth from a new file.


class NoSuchHistory(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no history {quote(name)}")


class Rewritten(Exception):
    """What was read is no longer the start of the history, so it must all be read again."""


class Lines(NamedTuple):
    part: str  # Its name within the history.
    text: str  # It ends in a line feed.
    size: int  # In bytes, without compression.


class Follower:
    def __init__(self, root: Root, name: str) -> None:
        self._root, self._name = root, name
        self._cursors: list[_Cursor] = []

    def new_lines(self) -> Iterator[Lines]:
        """After a `StoreError`, the next call goes on from the last lines that were yielded."""
        if not (listed := parts_of(self._root, self._name)):
            raise NoSuchHistory(self._name)
        # A shipper may open the next part before it has finished the last. One byte cannot show
        # whether a part is compressed.
        parts, cursors = [part for part in listed if part.size >= len(GZIP)], self._cursors
        if [one.path for one in parts[: len(cursors)]] != [one.part.path for one in cursors]:
            raise Rewritten
        for cursor, part in zip(cursors, parts, strict=False):
            cursor.move_to(part)
        for at in range(max(0, len(cursors) - 1), len(parts)):
            if at == len(cursors):
                name = parts[at].path[len(self._name) + 1 :] or self._name.rpartition("/")[2]
                cursors.append(_Cursor(self._root, parts[at], name))
            yield from cursors[at].new_lines(is_last=at == len(parts) - 1)


class _Cursor:
    """How far one part has been read."""

    def __init__(self, root: Root, part: Part, name: str) -> None:
        self.part, self._root, self._name = part, root, name
        self._done = self._checksum = self._unpacked = 0
        self._head = self._tail = b""
        self._gzip: zlib._Decompress | None = None
        self._held = bytearray()  # A line that has not ended.
        self._is_first, self._is_closed = True, False

    def move_to(self, part: Part) -> None:
        """Take the part as it is now, if it has only grown."""
        if part == self.part:
            return
        has_grown = part.size > self.part.size
        if part.size < self._done or (has_grown and self._is_closed):
            raise Rewritten
        if has_grown and part.inode == self.part.inode:
            is_same = not self._head or self._root.read(part.path, 0, len(self._head)) == self._head
        else:
            checksum = 0
            for start in range(0, self._done, _READ_BYTES):
                data = self._root.read(part.path, start, min(start + _READ_BYTES, self._done))
                checksum = zlib.crc32(data, checksum)
            is_same = checksum == self._checksum
        if not is_same:
            raise Rewritten
        self.part = part

    def new_lines(self, *, is_last: bool) -> Iterator[Lines]:
        while self._done < self.part.size:
            for piece in self._unpack(self._read()):
                if b"\0" in piece[: max(0, _EDGE_BYTES - self._unpacked)]:
                    raise InputError(f"{quote(self._name)} is not UTF-8 text, plain or gzipped")
                self._unpacked += len(piece)
                check_expansion(self._name, self._done, self._unpacked)
                whole, end, rest = piece.rpartition(b"\n")
                if end:
                    yield self._lines(whole + end)
                self._held += rest
        if self._held and (self._gzip.eof if self._gzip else not is_last):
            self._is_closed = True
            yield self._lines(b"\n")
        if not is_last:
            self._is_closed, self._head, self._tail, self._gzip = True, b"", b"", None
            self._held.clear()

    def _read(self) -> bytes:
        """The last bytes are read again in the same request, so no other file can be joined on."""
        start, end = self._done - len(self._tail), min(self._done + _READ_BYTES, self.part.size)
        data = self._root.read(self.part.path, start, end)
        if len(data) < end - start or not data.startswith(self._tail):
            raise Rewritten
        new, self._tail = data[len(self._tail) :], data[-_EDGE_BYTES:]
        if not self._done and new.startswith(GZIP):
            self._gzip = _inflater()
        self._head += new[: _EDGE_BYTES - len(self._head)]
        self._done, self._checksum = end, zlib.crc32(new, self._checksum)
        return new

    def _unpack(self, data: bytes) -> Iterator[bytes]:
        """A gzip file may be several streams end to end, and the last may be unfinished."""
        if self._gzip is None:
            yield from (data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES))
            return
        piece = b""
        while data or (piece and not self._gzip.eof):
            if self._gzip.eof:
                self._gzip = _inflater()
            try:
                piece = self._gzip.decompress(data, _PIECE_BYTES)
            except zlib.error as error:
                raise damaged(self._name, "gzip", error) from None
            data = self._gzip.unused_data if self._gzip.eof else self._gzip.unconsumed_tail
            yield piece

    def _lines(self, ending: bytes) -> Lines:
        """One bad byte must not end a log's use for good, so it is replaced."""
        data, self._held = self._held + ending, bytearray()
        encoding, self._is_first = "utf-8-sig" if self._is_first else "utf-8", False
        return Lines(self._name, codecs.decode(data, encoding, "replace"), len(data))


def _inflater() -> "zlib._Decompress":
    return zlib.decompressobj(16 + zlib.MAX_WBITS)  # The 16 asks for gzip's header.
