"""The one reader of logs and other stories: from bytes to whole lines of text.

A crash leaves NULs in a log, and a program may write any bytes into one, so neither stops it.
Files of labels are strict instead: see `content`.
"""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from relnet.errors import InputError, LimitError
from relnet.files.compression import open_binary, pieces
from relnet.files.other_kinds import other_kind
from relnet.files.paths import DataPath

logger = logging.getLogger(__name__)

MAX_LINE_BYTES = 64 * 2**20  # Ten million words of prose may be on one line.
PIECE_BYTES = 2 * 2**20  # Larger ones outgrow the processor's cache.

_HEAD_BYTES = 8_192
_UTF_16 = re.compile(rb"(?s)(?:\xff\xfe|\xfe\xff)(?:.*?(?:\n\0|\0\n)|[^\n]*\Z)|(?:[^\0]\0){8}")
_NOT_TEXT = re.compile("\0+|[\x01-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_MAX_NOT_TEXT = 0.2  # Of a line's characters. Random bytes have over half.
_MIN_NOT_TEXT = 16  # Fewer than this are strays, however short the file.


class LineDecoder:
    """Takes a file's bytes in any pieces. It drops NULs, and replaces what is not UTF-8."""

    def __init__(self, name: str) -> None:
        self.name, self.line_feeds = name, 0  # That it has given.
        self.first_bad_line: int | None = None
        self.size = 0  # The bytes of those lines.
        self._head, self._held, self._dropped = b"", bytearray(), 0

    @property
    def has_open_line(self) -> bool:
        return bool(self._held)

    def add(self, piece: bytes) -> str:
        """Return the lines that have now ended, with their line ends."""
        if len(self._head) < _HEAD_BYTES:
            self._head = (self._head + piece).lstrip(b"\0")[:_HEAD_BYTES]
            _check_is_text(self._head, self.name)
        if b"\0" in piece:
            self._dropped += piece.count(b"\0")
            piece = piece.replace(b"\0", b"")
        # A file with no line feeds may end its lines with carriage returns.
        end = piece.rfind(b"\n") + 1 or (len(self._held) > PIECE_BYTES and piece.rfind(b"\r") + 1)
        if len(self._held) + (max(piece.find(b"\n"), 0) if end else len(piece)) > MAX_LINE_BYTES:
            raise LimitError(
                f"{self.name}:{self.line_feeds + 1}: the line is over "
                f"{MAX_LINE_BYTES // 2**20} MiB, which is the limit; break it into shorter lines"
            )
        if not end:
            self._held += piece
            return ""
        data = b"".join([self._held, memoryview(piece)[:end]])
        self._held = bytearray(piece[end:])
        return self._decoded(data)

    def finish(self) -> str:
        """Return the last line, which has no line end."""
        data, self._held = bytes(self._held), bytearray()
        return self._decoded(data)

    def warning(self) -> str | None:
        if self.first_bad_line is None:
            return None
        return f"{self.name}:{self.first_bad_line}: bytes that are not UTF-8 are read as \ufffd"

    def _decoded(self, data: bytes) -> str:
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            line = self.line_feeds + data.count(b"\n", 0, error.start) + 1
            self.first_bad_line, text = self.first_bad_line or line, data.decode(errors="replace")
        if not self.size:
            text = text.removeprefix("\ufeff")
        self.line_feeds += data.count(b"\n")
        self.size, self._dropped = self.size + len(data) + self._dropped, 0
        return text


def whole_lines(
    file: BinaryIO, decoder: LineDecoder, *, limited: bool = False
) -> Iterator[tuple[str, int]]:
    """Yield a file's text, some MiB of whole lines at a time, with the line feeds in each."""
    waiting, given, before = "", 0, 0
    for text in filter(
        None, map(decoder.add, pieces(file, decoder.name, PIECE_BYTES, limited=limited))
    ):
        if waiting:
            yield waiting, before - given
        waiting, given, before = text, before, decoder.line_feeds
    if last := waiting + decoder.finish():
        yield last, before - given


def text_of(source: bytes | Path, name: str) -> str:
    """Line ends stay as they are, so that a span counts the file's own characters."""
    with open_binary(source) as file:
        blocks = whole_lines(file, decoder := LineDecoder(name), limited=True)
        text = "".join(block for block, _ in blocks)
    if warning := decoder.warning():
        logger.warning("warning: %s", warning)
    return text


def read_text(path: DataPath) -> str:
    try:
        is_file = isinstance(path, Path) and path.is_file()  # A pipe cannot tell its position.
        return text_of(path if isinstance(path, Path) and is_file else path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _check_is_text(head: bytes, name: str) -> None:
    if _UTF_16.match(head):
        raise InputError(f"{name} is UTF-16, and not UTF-8 text; convert it, as iconv does")
    lines = [line for line in head.decode(errors="replace").split("\n") if line]
    counts = [len(_NOT_TEXT.findall(line)) for line in lines]
    bad = sum(
        n > _MAX_NOT_TEXT * len(x.replace("\0", "")) for n, x in zip(counts, lines, strict=True)
    )
    is_binary = 2 * bad > len(lines) and sum(counts) >= _MIN_NOT_TEXT
    # An archive or a document may be mostly text after its first line.
    is_suspect = is_binary or any(counts[:1]) or head.startswith(b"%PDF-")
    if is_suspect and (kind := other_kind(head)):
        raise InputError(f"{name} is {kind}, and not text")
    if is_binary:
        raise InputError(f"{name} is not UTF-8 text; it is a binary file, or has another encoding")
