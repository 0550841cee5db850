"""Which parts of a log may have entries in a window of time, by their first and last lines."""

import io
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from relnet.errors import InputError, StoreError, quiet_logs
from relnet.files.compression import GZIP, is_compressed, pieces
from relnet.files.listing import Part
from relnet.files.parts import LogFile
from relnet.files.roots import File, Moved, Root
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.database import connect
from relnet.logs.progress import Progress
from relnet.logs.stamps import Stamp
from relnet.logs.table import Table, Text
from relnet.logs.window import Window, find_window, parse_bound
from relnet.logs.zones import parse_zone

_EDGE_BYTES, _EDGE_LINES = 8_192, 6
_READ_BYTES = 8 * 2**20
_DISORDER = timedelta(minutes=10)  # By which a part's entries may lie outside its edges' times.
_AHEAD = timedelta(hours=15)  # Of the time of its upload, that an entry's may seem to be.
_LATE_SECONDS = 60  # By which a part may have been written after the next.
_FIRST_PEEKS = 4
_ENOUGH = 3  # Parts of a series in a row that end before the window, and before the next begins.


class _Range(NamedTuple):
    first: datetime | None = None
    last: datetime | None = None  # Of a compressed part, it is known only once that is read.
    is_whole: bool = False  # There is no more to find out.
    is_behind: bool = False  # The file has grown since, so its true end is later.


class Ranges:
    """It remembers what it has found of each file."""

    def __init__(self, root: Root, config: LogConfig) -> None:
        self._root, self._config = root, replace(config, since=None, until=None)
        self._known: dict[object, _Range] = {}
        self._files = dict[str, Part]()
        self.order = config.date_order  # Of the parts of a date, once some have been seen.

    def window(self, parts: Sequence[Part], config: LogConfig) -> Window:
        def last_time() -> datetime | None:
            latest = list({one.place.series: one for one in parts if one.file.size}.values())
            self._peek(latest, is_whole=True)
            return max(filter(None, (self._of(one).last for one in latest)), default=None)

        bounds = parse_bound("--since", config.since), parse_bound("--until", config.until)
        if not self.order and any(isinstance(x, Stamp) and x.is_ambiguous for x in bounds):
            self._peek([one for one in parts if one.file.size])
        zone = parse_zone(config.timezone)
        return find_window(config, zone, self.order or DateOrder.DMY, last_time)

    def within(self, parts: Sequence[Part], window: Window) -> list[Part]:
        """The last is always among them, since it shows whether the log's clock is right."""
        if window == Window() or len(parts) == 1:
            return list(parts)
        since = window.since - _DISORDER if window.since else datetime.min
        until = window.until + _DISORDER if window.until else datetime.max
        self._keep_only(parts, since)
        fresh = self._recent([x for x in parts if x.file.size and _latest(x.file) >= since], since)
        series = defaultdict[str, list[Part]](list)
        for one in fresh:
            series[one.place.series].append(one)
        old = {one.name for own in series.values() for one in self._before(own, since)}
        kept = (x for x in fresh if x.name not in old and (self._of(x).first or since) < until)
        names = {parts[-1].name, *(one.name for one in kept)}
        return [one for one in parts if one.name in names]

    def _recent(self, parts: Sequence[Part], since: datetime) -> list[Part]:
        """Peek at each log's parts from the newest, and stop at one that starts before a time."""
        logs, found, count = defaultdict[str, list[Part]](list), set[Part](), _FIRST_PEEKS
        for one in parts:
            logs[one.place.log].append(one)
        while logs:
            self._peek([one for own in logs.values() for one in own[-count:]])
            for log, own in list(logs.items()):
                newest, logs[log] = own[-count:], own[:-count]
                old = [at for at, x in enumerate(newest) if (self._of(x).first or since) < since]
                found.update(newest[max(old, default=0) :])
                if old or not logs[log]:
                    del logs[log]
            count *= 4
        return [one for one in parts if one in found]

    def _keep_only(self, parts: Sequence[Part], since: datetime) -> None:
        """A file that reached into the window and has only grown still does."""
        before, self._files = self._files, {one.name: one for one in parts}
        if [x.file.inode for x in before.values()] == [x.file.inode for x in parts]:
            for old, new in zip(before.values(), parts, strict=True):
                if old.file.size < new.file.size and (self._of(old).last or since) > since:
                    self._known.setdefault(_key(new), self._of(old)._replace(is_behind=True))
        own = ((key, self._known.get(key)) for key in map(_key, parts))
        self._known = {
            key: one
            for key, one in own
            if one and not (one.is_behind and (one.last or since) <= since)
        }

    def _before(self, series: Sequence[Part], since: datetime) -> Iterable[Part]:
        """Yield those that end before a time. A compressed one is read only if need be."""
        runs = [list[Part]()]
        for one in reversed(series):
            first, last, *_ = self._of(one)
            if one.place.is_rotated and last and last < since:
                yield one
            elif first and not one.place.is_rotated:
                if runs[-1] and not self._precedes(one, runs[-1][-1]):
                    runs.append([])
                runs[-1].append(one)
        for run in runs:
            yield from self._before_in_run(run, since)

    def _precedes(self, one: Part, other: Part) -> bool:
        """Say whether one writer may have written the first, and then the other."""
        first, next_first = (self._of(x).first or datetime.min for x in (one, other))
        return first <= next_first and one.file.written < other.file.written + _LATE_SECONDS

    def _before_in_run(self, newest_first: Sequence[Part], since: datetime) -> Iterable[Part]:
        """Once a few end before the next begins, so do the rest. Where some overlap, any may."""
        in_a_row, next_first = 0, datetime.max
        for one in newest_first:
            first = self._of(one).first or datetime.min
            if first < since and in_a_row < _ENOUGH:
                self._peek([one], is_whole=True)
            last = self._of(one).last
            if is_before := last < since if last else in_a_row >= _ENOUGH:
                yield one
            if last and last > next_first and in_a_row < _ENOUGH:
                in_a_row = -len(newest_first)
            in_a_row, next_first = in_a_row + is_before, first

    def _of(self, part: Part) -> _Range:
        return self._known.get(_key(part), _Range())

    def _peek(self, parts: Sequence[Part], *, is_whole: bool = False) -> None:
        """The edges of a series are read as one log, which is far quicker than one for each."""
        unknown = defaultdict[str, list[Part]](list)
        for one in parts:
            if _key(one) not in self._known or (is_whole and not self._of(one).is_whole):
                unknown[one.place.log if one.place.is_rotated else one.place.series].append(one)
        edges = [[self._edges(one.file, is_whole) for one in own] for own in unknown.values()]
        for own, texts, times in zip(unknown.values(), edges, self._times(edges), strict=True):
            line = 1
            for one, (head, tail) in zip(own, texts, strict=True):
                lines = range(line, line := line + len(head) + len(tail or ()))
                found = [time for at in lines if (time := times.get(at))]
                has_end = tail is not None and any(map(times.get, lines[-len(tail) :]))
                last = max(found) if has_end else None
                self._known[_key(one)] = _Range(min(found, default=None), last, tail is not None)

    def _times(
        self, edges: Sequence[Sequence[tuple[list[str], list[str] | None]]]
    ) -> list[dict[int, datetime]]:
        """Return, for each series, the times by line."""
        times: list[dict[int, datetime]] = [{} for _ in edges]
        if not edges:
            return times
        texts = [
            Text("".join(f"{x}\n" for head, tail in own for x in [*head, *(tail or ())]), str(at))
            for at, own in enumerate(edges)
        ]
        config = replace(self._config, date_order=self.order)
        with suppress(InputError), connect(config.memory_mib) as db, quiet_logs():
            table = Table(db, texts, config, ("part", "line", "time"), Progress(False))
            self.order = self.order or (table.date_order if table.has_dates_in_doubt else None)
            for at, line, time in db.execute("SELECT part, line, time FROM whole").fetchall():
                times[int(at)][line] = time
        return times

    def _edges(self, file: File, is_whole: bool) -> tuple[list[str], list[str] | None]:
        """Return its first lines, and its last if those can be had."""
        head = self._root.read(file, 0, min(file.size, _EDGE_BYTES))
        if not is_compressed(head):
            start = max(0, file.size - _EDGE_BYTES)
            tail = self._root.read(file, start, file.size) if start else head
            return _lines(head)[:_EDGE_LINES], _lines(tail)[bool(start) :][-_EDGE_LINES:]
        if head.startswith(GZIP) and not is_whole:
            with suppress(zlib.error):
                return _lines(zlib.decompressobj(31).decompress(head, _EDGE_BYTES))[
                    :_EDGE_LINES
                ], None
        # The other formats may give nothing until a large block has been read.
        starts = range(0, file.size, _READ_BYTES)
        data = b"".join(
            self._root.read(file, at, min(at + _READ_BYTES, file.size)) for at in starts
        )
        head = tail = b""
        with suppress(InputError):
            for piece in pieces(
                io.BytesIO(data), file.path, _READ_BYTES if is_whole else _EDGE_BYTES
            ):
                head, tail = (
                    head or piece[:_EDGE_BYTES],
                    (tail + piece[-_EDGE_BYTES:])[-_EDGE_BYTES:],
                )
                if not is_whole:
                    return _lines(head)[:_EDGE_LINES], None
            return _lines(head)[:_EDGE_LINES], _lines(tail)[len(tail) == _EDGE_BYTES :][
                -_EDGE_LINES:
            ]
        return [], []


def files_within(
    files: Sequence[LogFile], config: LogConfig
) -> tuple[Sequence[LogFile], Window | None]:
    """Return those that its window may need, and that window if this had to work it out."""
    if (config.since is None and config.until is None) or not (root := files[0].root):
        return files, None
    ranges, parts = Ranges(root, config), [one.part for one in files if one.part]
    try:
        window = ranges.window(parts, config)
        names = {one.name for one in ranges.within(parts, window)}
    except Moved:
        raise StoreError("the log was rotated while it was being read; run again") from None
    return [one for one in files if one.name in names], window


def _key(part: Part) -> object:
    return part.file.inode or part.file.path, part.file.size, part.file.stamp


def _latest(file: File) -> datetime:
    """A file's own time can be anything, but S3 sets that of an object."""
    uploaded = datetime.fromtimestamp(file.written, UTC).replace(tzinfo=None)
    return datetime.max if file.inode else uploaded + _AHEAD


def _lines(data: bytes) -> list[str]:
    """Return those that have ended."""
    return data.replace(b"\0", b"").decode(errors="replace").split("\n")[:-1]
