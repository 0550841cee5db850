"""Taking off what a container runtime puts around each line: Docker's JSON, or CRI's prefix."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import msgspec

from relnet.files.text import MAX_LINE_BYTES
from relnet.logs.batches import Batch
from relnet.logs.terminal import without_codes

# A line that is not wrapped, such as one that a crash cut off, is all text.
_CRI = re.compile(r"(?m)^(?:(\d{4}-\d\d-\d\dT\S+) (stdout|stderr) (?:F|(P))\S*(?: |$))?(.*)")
_MAX_PAUSE = timedelta(seconds=2)  # Between the lines of one entry.


class _Pieces(NamedTuple):
    """Each has a value for every line. A runtime cuts a long line into partial ones."""

    stamps: Sequence[str]
    streams: Sequence[str]
    are_partial: Sequence[object]
    texts: Sequence[str]


class _Docker(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """An object with other fields is an entry of its own, so that none of them is lost."""

    log: str
    time: str
    stream: str = ""
    attrs: object = None


Unwrap = Callable[[str], _Pieces]
_Line = tuple[int, str, str, str]  # Its number, stamp, stream and text.
_DOCKER = msgspec.json.Decoder(_Docker)


def find_wrapper(lines: Sequence[str]) -> Unwrap | None:
    for unwrap in (_from_cri, _from_docker):
        stamps, _, are_partial, _ = unwrap("\n".join(lines))
        ended = [not is_cut for stamp, is_cut in zip(stamps, are_partial, strict=True) if stamp]
        # Other shippers write Docker's fields too, but end no line.
        if 2 * len(ended) > len(lines) and (any(ended) or unwrap is _from_cri):
            return unwrap
    return None


def unwrapped(blocks: Iterable[Batch], unwrap: Unwrap) -> Iterator[Batch]:
    waiting: dict[str, list[_Line]] = {}  # Partial lines, by their stream.
    for block in blocks:
        pieces = unwrap(block.text)
        if not waiting and not any(pieces.are_partial):
            yield _batch(block.lines, pieces.stamps, pieces.streams, pieces.texts)
            continue
        whole = []
        for number, stamp, stream, is_partial, text in zip(block.lines, *pieces, strict=True):
            (own := waiting.setdefault(stream, [])).append((number, stamp, stream, text))
            if not is_partial or len(own) * len(text) > MAX_LINE_BYTES:
                whole.append(_joined(waiting.pop(stream)))
        if whole:
            yield _batch(*zip(*sorted(whole), strict=True))
    if waiting:
        yield _batch(*zip(*sorted(map(_joined, waiting.values())), strict=True))


def breaks(block: Batch, before: Batch | None) -> list[bool]:
    """Say of each line whether its stream differs from the one before, or it came much later."""
    first, at = (before, -1) if before else (block, 0)
    streams = [first.given["stream"][at], *block.given["stream"]]
    seconds = [one[:19] for one in (first.given["stamp"][at], *block.given["stamp"])]
    return [
        a != b or (earlier != later and _is_much_later(earlier, later))
        for (a, b), (earlier, later) in zip(pairwise(streams), pairwise(seconds), strict=True)
    ]


def _is_much_later(earlier: str, later: str) -> bool:
    try:
        return datetime.fromisoformat(later) - datetime.fromisoformat(earlier) > _MAX_PAUSE
    except (ValueError, TypeError):
        return False


def _joined(pieces: Sequence[_Line]) -> _Line:
    return *pieces[0][:3], "".join([text for *_, text in pieces])


def _batch(
    lines: Sequence[int], stamps: Sequence[str], streams: Sequence[str], texts: Sequence[str]
) -> Batch:
    text = without_codes("\n".join(texts).replace("\0", ""))
    if text.count("\n") >= len(lines):  # A runtime may put several lines in one object.
        rows = [at for at, one in enumerate(texts) for _ in one.split("\n")]
        lines = [lines[at] for at in rows]
        stamps, streams = [stamps[at] for at in rows], [streams[at] for at in rows]
    return Batch(text, list(lines), {"stamp": list(stamps), "stream": list(streams)})


def _from_cri(text: str) -> _Pieces:
    return _Pieces(*zip(*_CRI.findall(text), strict=True))


def _from_docker(text: str) -> _Pieces:
    found = list(map(_object, text.split("\n")))
    logs = [one.log for one in found]
    return _Pieces(
        [one.time for one in found],
        [one.stream for one in found],
        [one[-1:] != "\n" for one in logs],
        [one.removesuffix("\n").removesuffix("\r") for one in logs],
    )


def _object(line: str) -> _Docker:
    try:
        if "\n" not in (one := _DOCKER.decode(line)).time and "\n" not in one.stream:
            return one
    except (msgspec.DecodeError, RecursionError):
        pass
    return _Docker(f"{line}\n", "")
