"""The times of the first and last lines of a log's parts, which are read without the rest."""

import io
import zlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from relnet.errors import InputError, quiet_logs
from relnet.files.compression import GZIP, is_compressed, pieces
from relnet.files.roots import File, Root
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.database import connect
from relnet.logs.progress import Progress
from relnet.logs.stamps import whole_stamp
from relnet.logs.table import Table, Text

_BYTES, _LINES = 8_192, 6
_READ_BYTES = 8 * 2**20


class Edges(NamedTuple):
    """Each time is None unless that end of the part shows one."""

    first: datetime | None = None  # The earliest that was seen,
    head: datetime | None = None  # and the latest of its first lines.
    last: datetime | None = None  # Of a compressed part, it is known only once that is read.
    is_whole: bool = False  # There is no more to find out.
    last_stamp: str = ""
    is_behind: bool = False  # The file has grown since, so its true end is later.

    @property
    def is_zoneless(self) -> bool:
        return (stamp := whole_stamp(self.last_stamp)) is not None and stamp.zone is None


def read_edges(
    root: Root, groups: Sequence[Sequence[File]], config: LogConfig, *, is_whole: bool
) -> tuple[list[Edges], DateOrder | None]:
    """Return each file's, and the order of a date's parts if the files settle that.

    The edges of a group are read as one log, which is far quicker than one for each.
    """
    ends = [[_ends(root, file, is_whole) for file in own] for own in groups]
    texts = [
        Text("".join(f"{x}\n" for head, tail in own for x in [*head, *(tail or ())]), str(at))
        for at, own in enumerate(ends)
    ]
    stamps, order = dict[tuple[int, int], tuple[datetime, str]](), None
    with suppress(InputError), connect(config.memory_mib) as db, quiet_logs():
        table = Table(db, texts, config, ("part", "line", "time", "stamp"), Progress(False))
        if not table.is_order_guessed:  # A wrong guess would pass over parts that are needed.
            rows = db.execute("SELECT part::INT, line, time, stamp FROM whole WHERE time NOTNULL")
            stamps = {(at, line): (time, stamp) for at, line, time, stamp in rows.fetchall()}
            order = table.date_order if table.has_numbered_dates else None
    found = list[Edges]()
    for at, own in enumerate(ends):
        line = 1
        for head, tail in own:
            starts = line, line + len(head), line + len(head) + len(tail or ())
            line = starts[-1]
            early, late = (
                [stamps[at, n] for n in range(*pair) if (at, n) in stamps]
                for pair in (starts[:2], starts[1:])
            )
            first, top = (min(early + late)[0], max(early)[0]) if early else (None, None)
            last, stamp = max(early + late) if late else (None, "")
            found.append(Edges(first, top, last, tail is not None, stamp))
    return found, order


def _ends(root: Root, file: File, is_whole: bool) -> tuple[list[str], list[str] | None]:
    """Return its first lines, and its last if those can be had."""
    head = root.read(file, 0, min(file.size, _BYTES))
    if not is_compressed(head):
        start = max(0, file.size - _BYTES)
        tail = root.read(file, start, file.size) if start else head
        return _lines(head)[:_LINES], _lines(tail)[bool(start) :][-_LINES:]
    if head.startswith(GZIP) and not is_whole:
        with suppress(zlib.error):
            return _lines(zlib.decompressobj(31).decompress(head, _BYTES))[:_LINES], None
    # The other formats may give nothing until a large block has been read.
    starts = range(0, file.size, _READ_BYTES)
    data = b"".join(root.read(file, at, min(at + _READ_BYTES, file.size)) for at in starts)
    head = tail = b""
    with suppress(InputError):
        for piece in pieces(io.BytesIO(data), file.path, _READ_BYTES if is_whole else _BYTES):
            head, tail = head or piece[:_BYTES], (tail + piece[-_BYTES:])[-_BYTES:]
            if not is_whole:
                return _lines(head)[:_LINES], None
        return _lines(head)[:_LINES], _lines(tail)[len(tail) == _BYTES :][-_LINES:]
    return [], []


def _lines(data: bytes) -> list[str]:
    """Return those that have ended."""
    return data.replace(b"\0", b"").decode(errors="replace").split("\n")[:-1]
