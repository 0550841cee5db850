"""How far one part of a log has been read, and whether a file still holds that."""

import time
import zlib
from collections.abc import Iterator

from relnet.errors import quote
from relnet.files.compression import (
    SIGNATURE_BYTES,
    Growing,
    check_expansion,
    damaged,
    is_compressed,
)
from relnet.files.held import HeldText
from relnet.files.roots import File, Moved, Root
from relnet.files.text import LineDecoder

BLOCK_BYTES = 2**20  # That one checksum covers.

_READ_BYTES = 8 * 2**20  # In one request.
_PIECE_BYTES = 2**18  # Of text, decoded at a time.
_EDGE_BYTES = 4_096  # Of what was read, compared at each end to tell growth from a new file.
_FLUSHED = b"\0\0\xff\xff"  # A gzip stream that is open ends so, once its writer has flushed it.
_QUIET_SECONDS = 2  # After which a compressed file that stops midway is cut off.


class Cursor:
    def __init__(self, root: Root, file: File, name: str) -> None:
        self.file, self.text, self._root = file, HeldText(name), root
        self._done, self._head, self._tail = 0, b"", b""  # Of the file's own bytes.
        self._unpacked, self._checksums = 0, list[int]()  # Of those bytes decompressed.
        self._compressed: Growing | None = None
        self._decoder, self._is_closed = LineDecoder(quote(name)), False
        self._unchecked = range(0)  # Blocks that have not been compared since the last write.

    @property
    def has_unchecked(self) -> bool:
        return bool(self._unchecked)

    def move_to(self, file: File) -> bool:
        """Go on in this file, if it starts with all that was read."""
        if (file.size, file.stamp, file.inode) == (
            self.file.size,
            self.file.stamp,
            self.file.inode,
        ):
            self.file = file
            return True
        if not (file.inode == self.file.inode and file.size > self.file.size):
            return self._compare(file)
        if self._is_closed or (
            self._head and self._root.read(file, 0, len(self._head)) != self._head
        ):
            return False
        if (
            self._tail
            and self._root.read(file, self._done - len(self._tail), self._done) != self._tail
        ):
            return False
        if file.inode and not self._compressed:
            start = self._unchecked.start if self._unchecked else 0
            self._unchecked = range(start, start + len(self._checksums))
        self.file = file
        return True

    def check_block(self) -> bool:
        """Say whether the next unchecked block is as it was read."""
        at = self._unchecked[0] % len(self._checksums)
        data = self._root.read(self.file, at * BLOCK_BYTES, min((at + 1) * BLOCK_BYTES, self._done))
        self._unchecked = self._unchecked[1:]
        return zlib.crc32(data) == self._checksums[at]

    def read(self, *, has_ended: bool) -> Iterator[None]:
        """Add what is new to `text`, yielding now and then. It can go on after a `StoreError`.

        A last line with no line end waits, unless the part `has_ended`, or its stream has.
        """
        if not has_ended and self._may_be_signature():
            return
        while self._done < self.file.size:
            for piece in self._pieces(self._next_bytes()):
                self._add(piece)
            yield
        if (stream := self._compressed) and not stream.is_whole:
            is_open = (
                self._tail.endswith(_FLUSHED) or time.time() - self.file.written < _QUIET_SECONDS
            )
            if has_ended or not is_open:
                raise damaged(quote(self.text.name), "compressed", EOFError("it ends too soon"))
        elif self._decoder.has_open_line and (has_ended or stream):
            self._is_closed = True
            self._decode(b"\n")

    def _add(self, piece: bytes) -> None:
        _sum_up(self._checksums, self._unpacked, piece)
        self._unpacked += len(piece)
        check_expansion(self.text.name, self._done, self._unpacked)
        self._decode(piece)

    def _decode(self, piece: bytes) -> None:
        before = self._decoder.size
        self.text.add(self._decoder.add(piece), self._decoder.size - before)

    def _compare(self, file: File) -> bool:
        """It may be a copy, compressed or not, and may have a few more lines."""
        other = Cursor(self._root, file, self.text.name)
        rest = list[bytes]()
        while other._done < file.size:
            for piece in other._pieces(other._next_bytes(BLOCK_BYTES)):
                known = piece[: max(0, self._unpacked - other._unpacked)]
                _sum_up(other._checksums, other._unpacked, known)
                other._unpacked += len(piece)
                whole = min(other._unpacked, self._unpacked) // BLOCK_BYTES
                if other._checksums[:whole] != self._checksums[:whole]:
                    return False
                check_expansion(self.text.name, other._done, other._unpacked)
                rest += [piece[len(known) :]] * (len(known) < len(piece))
            if other._unpacked >= self._unpacked:
                break
        is_same = other._checksums == self._checksums and other._unpacked >= self._unpacked
        if not is_same or (self._is_closed and (rest or other._done < file.size)):
            return False
        self.file, self._done, self._head, self._tail = file, other._done, other._head, other._tail
        self._compressed, self._unchecked = other._compressed, range(0)
        for piece in rest:
            self._add(piece)
        return True

    def _may_be_signature(self) -> bool:
        """A few bytes with no line end cannot yet show whether a part is compressed."""
        if self._done or not 0 < self.file.size < SIGNATURE_BYTES:
            return False
        return b"\n" not in self._root.read(self.file, 0, self.file.size)

    def _pieces(self, data: bytes) -> Iterator[bytes]:
        if self._compressed:
            return self._compressed.add(data, _PIECE_BYTES, is_all=self._done == self.file.size)
        return (data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES))

    def _next_bytes(self, most: int | None = None) -> bytes:
        """The last bytes are read again in the same request, so no other file can be joined on."""
        end = min(self._done + (most or _READ_BYTES), self.file.size)
        data = self._root.read(self.file, self._done - len(self._tail), end)
        if not data.startswith(self._tail):
            self.file = self.file._replace(stamp=None)  # So that all of it is compared.
            raise Moved
        new, self._tail = data[len(self._tail) :], data[-_EDGE_BYTES:]
        if not self._done and is_compressed(new):
            self._compressed = Growing(quote(self.text.name), new)
        self._head += new[: _EDGE_BYTES - len(self._head)]
        self._done = end
        return new


def _sum_up(checksums: list[int], done: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        room = BLOCK_BYTES - done % BLOCK_BYTES
        checksums.append(zlib.crc32(view[:room], checksums.pop() if done % BLOCK_BYTES else 0))
        view, done = view[room:], done + room
