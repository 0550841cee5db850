"""The text of one part, held in memory and found by its line numbers."""

import functools
import itertools
import re
import threading
import zlib
from array import array
from bisect import bisect_right

_CHUNK = 2**17  # Characters, from which a chunk is closed and compressed.
_LINE_END = re.compile("\n")
_numbers = itertools.count()


class HeldText:
    """It only grows, by whole lines. They count from 1. Threads may read it while one adds."""

    def __init__(self, name: str, text: str = "") -> None:
        self.name, self.number = name, next(_numbers)
        self.lines = self.characters = self.size = 0  # The last is in bytes.
        self._closed, self._open = list[bytes](), ""
        self._first_lines, self._offsets = [1], [0]  # Of each chunk.
        self._lock = threading.Lock()
        self.add(text, len(text.encode(errors="surrogatepass")))

    def add(self, text: str, size: int) -> None:
        start = 0
        with self._lock:
            self.size += size
            while start < len(text):
                end = text.find("\n", start + _CHUNK) + 1 or len(text)
                piece, start = text[start:end], end
                self._open += piece
                self.lines += piece.count("\n")
                self.characters += len(piece)
                if len(self._open) >= _CHUNK:
                    self._closed.append(zlib.compress(self._open.encode(errors="surrogatepass"), 1))
                    self._first_lines.append(self.lines + 1)
                    self._offsets.append(self.characters)
                    self._open = ""

    def text(self, first: int = 1, end: int | None = None) -> str:
        """Return these lines, with their line ends."""
        pieces = list[str]()
        with self._lock:
            end = min(end or self.lines + 1, self.lines + 1)
            while first < end:
                at = bisect_right(self._first_lines, first) - 1
                chunk, start = self._chunk(at), self._first_lines[at]
                after = self._first_lines[at + 1] if at < len(self._closed) else self.lines + 1
                if (first, min(end, after)) != (start, after):
                    starts = _starts(chunk)
                    chunk = chunk[starts[first - start] : starts[min(end, after) - start]]
                pieces.append(chunk)
                first = after
        return "".join(pieces)

    def offset(self, line: int) -> int:
        """Return the character at which it starts."""
        with self._lock:
            at = bisect_right(self._first_lines, line) - 1
            return self._offsets[at] + _starts(self._chunk(at))[line - self._first_lines[at]]

    def _chunk(self, at: int) -> str:
        return _opened(self._closed[at]) if at < len(self._closed) else self._open


@functools.lru_cache(16)
def _opened(chunk: bytes) -> str:
    return zlib.decompress(chunk).decode(errors="surrogatepass")


@functools.lru_cache(16)
def _starts(chunk: str) -> "array[int]":
    return array("q", [0, *(one.end() for one in _LINE_END.finditer(chunk))])
