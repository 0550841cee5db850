"""Which parts of a log may have entries in a window of time, by their first and last lines."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain, pairwise
from typing import NamedTuple

from relnet.errors import StoreError
from relnet.files.listing import Part
from relnet.files.parts import LogFile
from relnet.files.roots import File, Moved, Root
from relnet.files.rotation import Place
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.edges import Edges, read_edges
from relnet.logs.gaps import in_year
from relnet.logs.stamps import Stamp
from relnet.logs.window import Window, find_window, is_ahead, parse_bound
from relnet.logs.zones import parse_zone

_DISORDER = timedelta(minutes=10)  # By which a part's entries may lie outside its edges' times.
_AHEAD = timedelta(hours=15)  # Of the time of its upload, that an entry's may seem to be.
_LATE_SECONDS = 60  # By which a part may have been written after the next.
_FIRST_PEEKS, _MAX_APART = 4, 64
# Between a log's last time and its last write, a gap of this size may be that between two zones.
_ZONE_GAP, _ZONE_STEP = (timedelta(minutes=20), timedelta(hours=24)), timedelta(minutes=15)
_ENOUGH = 3  # Parts of a series in a row that end before the window, and before the next begins.


class Ranges:
    """It remembers what it has found of each file."""

    def __init__(self, root: Root, config: LogConfig) -> None:
        self._root, self._config = root, replace(config, since=None, until=None)
        self._known: dict[object, Edges] = {}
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

    def reconciled(self, parts: Sequence[Part]) -> list[Part]:
        """Where the times of a log's parts contradict their names, make each a log of its own.

        log4j numbers its files the other way, and a change to dated names leaves numbered ones.
        """
        logs = defaultdict[str, list[Part]](list)
        for one in parts:
            logs[one.place.log] += [one] * (one.place.is_rotated and one.file.size > 0)
        ends = {log: [own[0], *own[1:][-2:]] for log, own in logs.items() if len(own) > 1}
        self._peek([*chain(*ends.values())])
        heads = {log: filter(None, (self._of(x).head for x in own)) for log, own in ends.items()}
        odd = {log for log, own in heads.items() if any(a > b for a, b in pairwise(own))}
        return [
            one._replace(place=Place(one.place.name, one.place.name, False))
            if one.place.log in odd
            else one
            for one in parts
        ]

    def is_zone_in_doubt(self, parts: Sequence[Part]) -> bool:
        """Say whether some log has no zones, and its clock did not show UTC at its last write."""
        logs = {one.place.series: one for one in parts if one.file.size}.values()
        newest = max((one.file.written for one in logs), default=0)
        recent = [x for x in logs if x.file.written > newest - _ZONE_GAP[1].total_seconds()]
        self._peek(recent, is_whole=True)
        for one in recent:
            if (own := self._of(one)).last and own.is_zoneless:
                # A time with no year that is ahead of our clock has been put a year back.
                times = own.last, in_year(own.last, own.last.year + 1)
                gap = min(abs(_written(one.file) - time) for time in times)
                # The copy that `copytruncate` makes is written at any time after its last entry.
                is_step = (gap + _ZONE_STEP / 15) % _ZONE_STEP < 2 * _ZONE_STEP / 15
                is_gap = _ZONE_GAP[0] < gap < _ZONE_GAP[1] and (is_step or not one.place.is_rotated)
                if is_gap or is_ahead(own.last):
                    return True
        return False

    def within(self, parts: Sequence[Part], window: Window) -> list[Part]:
        """The last that has some text is always among them, to show how far the log reaches."""
        since = window.since - _DISORDER if window.since else datetime.min
        until = window.until + _DISORDER if window.until else datetime.max
        self._keep_only(parts, since)
        if window == Window() or len(parts) == 1:
            return list(parts)
        fresh = self._recent([x for x in parts if x.file.size and _latest(x.file) >= since], since)
        series = defaultdict[str, list[Part]](list)
        for one in fresh:
            series[one.place.series].append(one)
        old = {one.name for own in series.values() for one in self._before(own, since)}
        kept = (x for x in fresh if x.name not in old and (self._of(x).first or since) < until)
        last = next((one for one in reversed(parts) if one.file.size), parts[-1])
        names = {last.name, *(one.name for one in kept)}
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
                old = [at for at, x in enumerate(newest) if (self._of(x).head or since) < since]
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
            first, last = self._of(one).first, self._of(one).last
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

    def _of(self, part: Part) -> Edges:
        return self._known.get(_key(part), Edges())

    def _peek(self, parts: Sequence[Part], *, is_whole: bool = False) -> None:
        unknown = [
            one
            for one in parts
            if _key(one) not in self._known
            or (is_whole and (self._of(one).is_behind or not self._of(one).is_whole))
        ]
        # Apart, one file's times cannot make it seem that a year has turned in another's.
        groups = defaultdict[str, list[Part]](list)
        for one in unknown:
            log = one.place.log if one.place.is_rotated else one.place.series
            groups[one.name if len(unknown) <= _MAX_APART else log].append(one)
        if unknown:
            files = [[one.file for one in own] for own in groups.values()]
            config = replace(self._config, date_order=self.order)
            found, order = read_edges(self._root, files, config, is_whole=is_whole)
            self._known.update(zip(map(_key, chain(*groups.values())), found, strict=True))
            self.order = self.order or order


class Selection(NamedTuple):
    files: Sequence[LogFile]
    window: Window | None = None  # If choosing them took working it out.
    is_merged: bool = False  # They are of several logs.
    is_zone_in_doubt: bool | None = None  # If their last writes could show that.


def files_within(files: Sequence[LogFile], config: LogConfig) -> Selection:
    """Choose those that its window may need."""
    if not (root := files[0].root):
        return Selection(files)
    ranges = Ranges(root, config)
    try:
        parts = ranges.reconciled([one.part for one in files if one.part])
        window = ranges.window(parts, config)
        chosen = {one.name: one for one in ranges.within(parts, window)}
        is_in_doubt = window != Window() and ranges.is_zone_in_doubt(parts)
    except Moved:
        raise StoreError("the log was rotated while it was being read; run again") from None
    own = [one._replace(part=chosen[one.name]) for one in files if one.name in chosen]
    return Selection(own, window, len({one.place.log for one in parts}) > 1, is_in_doubt)


def _key(part: Part) -> object:
    return part.file.inode or part.file.path, part.file.size, part.file.stamp


def _latest(file: File) -> datetime:
    """A file's own time can be anything, but S3 sets that of an object."""
    return datetime.max if file.inode else _written(file) + _AHEAD


def _written(file: File) -> datetime:
    return datetime.fromtimestamp(file.written, UTC).replace(tzinfo=None)
