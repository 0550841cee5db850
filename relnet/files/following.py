"""Reading what is new in a history, in whole lines."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

from relnet.errors import InputError, quote
from relnet.files.compression import SIGNATURE_BYTES, Growing, check_expansion, is_compressed
from relnet.files.histories import Part, Root, parts_of
from relnet.files.text import LineDecoder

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
        # A shipper may open the next part before it has finished the last.
        parts, cursors = [part for part in listed if part.size > 1], self._cursors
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
        self._compressed: Growing | None = None
        self._decoder, self._is_closed = LineDecoder(quote(name)), False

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
        decoder = self._decoder
        if is_last and self._may_be_signature():
            return
        while self._done < self.part.size:
            for piece in self._pieces(self._read()):
                self._unpacked += len(piece)
                check_expansion(self._name, self._done, self._unpacked)
                before = decoder.size
                if text := decoder.add(piece):
                    yield Lines(self._name, text, decoder.size - before)
        has_ended = self._compressed.is_whole if self._compressed else not is_last
        if decoder.has_open_line and has_ended:
            self._is_closed, before = True, decoder.size
            yield Lines(self._name, decoder.add(b"\n"), decoder.size - before)
        if not is_last:
            self._is_closed, self._head, self._tail, self._compressed = True, b"", b"", None
            decoder.finish()

    def _may_be_signature(self) -> bool:
        """A few bytes with no line end cannot yet show whether a part is compressed."""
        if self._done or self.part.size >= SIGNATURE_BYTES:
            return False
        return b"\n" not in self._root.read(self.part.path, 0, self.part.size)

    def _pieces(self, data: bytes) -> Iterator[bytes]:
        if self._compressed:
            return self._compressed.add(data, _PIECE_BYTES, is_all=self._done == self.part.size)
        return (data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES))

    def _read(self) -> bytes:
        """The last bytes are read again in the same request, so no other file can be joined on."""
        start, end = self._done - len(self._tail), min(self._done + _READ_BYTES, self.part.size)
        data = self._root.read(self.part.path, start, end)
        if len(data) < end - start or not data.startswith(self._tail):
            raise Rewritten
        new, self._tail = data[len(self._tail) :], data[-_EDGE_BYTES:]
        if not self._done and is_compressed(new):
            self._compressed = Growing(quote(self._name), new)
        self._head += new[: _EDGE_BYTES - len(self._head)]
        self._done, self._checksum = end, zlib.crc32(new, self._checksum)
        return new
