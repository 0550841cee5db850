"""Taking off what a container runtime puts around each line: Docker's JSON, or CRI's prefix."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from relnet.files.text import MAX_LINE_BYTES
from relnet.logs.batches import Batch
from relnet.logs.terminal import without_codes

_CRI = re.compile(r"(\d{4}-\d\d-\d\dT\S+) (stdout|stderr) ([FP])\S*(?: |$)")


class _Piece(NamedTuple):
    stamp: str
    stream: str
    text: str
    is_partial: bool = False  # A runtime cuts a long line, and the stream's next piece goes on.


class _Docker(msgspec.Struct, forbid_unknown_fields=True):
    """An object with other fields is an entry of its own, so that none of them is lost."""

    log: str
    time: str
    stream: str = ""
    attrs: object = None


Unwrap = Callable[[str], _Piece | None]
_decode = msgspec.json.Decoder(_Docker).decode


def find_wrapper(lines: Sequence[str]) -> Unwrap | None:
    for unwrap in (_from_cri, _from_docker):
        pieces = [piece for piece in map(unwrap, lines) if piece]
        # Other shippers write Docker's fields too, but end no line.
        if 2 * len(pieces) > len(lines) and (
            unwrap is _from_cri or not all(one.is_partial for one in pieces)
        ):
            return unwrap
    return None


def unwrapped(blocks: Iterable[Batch], unwrap: Unwrap) -> Iterator[Batch]:
    """A line that is not wrapped, such as one that a crash cut off, stays as it is."""
    waiting: dict[str, tuple[int, _Piece, list[str]]] = {}  # By stream.
    for block in blocks:
        whole = []
        for number, line in zip(block.lines, block.text.split("\n"), strict=True):
            piece = unwrap(line) or _Piece("", "", line)
            if not (piece.is_partial or piece.stream in waiting):
                whole.append((number, piece))
                continue
            first, opening, texts = waiting.setdefault(piece.stream, (number, piece, []))
            texts.append(piece.text)
            if not piece.is_partial or len(texts) * len(piece.text) > MAX_LINE_BYTES:
                whole.append((first, opening._replace(text="".join(waiting.pop(piece.stream)[2]))))
        if whole:
            yield _batch(whole)
    if waiting:
        yield _batch([(n, one._replace(text="".join(texts))) for n, one, texts in waiting.values()])


def _batch(pieces: list[tuple[int, _Piece]]) -> Batch:
    pieces.sort(key=lambda pair: pair[0])
    if any("\n" in piece.text for _, piece in pieces):
        pieces = [
            (n, one._replace(text=line)) for n, one in pieces for line in one.text.split("\n")
        ]
    stamps, streams, texts, _ = zip(*(piece for _, piece in pieces), strict=True)
    text = without_codes("\n".join(texts).replace("\0", ""))
    return Batch(text, [n for n, _ in pieces], {"stamp": list(stamps), "stream": list(streams)})


def _from_cri(line: str) -> _Piece | None:
    found = _CRI.match(line)
    return _Piece(found[1], found[2], line[found.end() :], found[3] == "P") if found else None


def _from_docker(line: str) -> _Piece | None:
    try:
        one = _decode(line)
    except (msgspec.DecodeError, RecursionError):
        return None
    if not (one.time + one.stream).isprintable():
        return None
    text = one.log.removesuffix("\n")
    return _Piece(one.time, one.stream, text.removesuffix("\r"), is_partial=text == one.log)
