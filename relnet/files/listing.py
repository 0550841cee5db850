"""A log's parts, each once and in order, and noticing cheaply when they change."""

import contextlib
import os
import time
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import NamedTuple

from relnet.files.roots import File, Folder, Moved, Prefix, Root, is_within
from relnet.files.rotation import Place, arranged

_EDGE_BYTES = 4_096
_MAX_HOT = 16  # Of the live files, and of all, the last written are looked at every time.
_IDLE_SHARE = 0.002  # Of the time, that may go into listing folders which seem unchanged.
_PAGE, _BEFORE_END, _MAX_ENDS = 1_000, 200, 10  # Of S3's listings.
_HOUR = 3_600


class Part(NamedTuple):
    name: str  # Within the log's folder.
    file: File
    place: Place


def parts_of(root: Root, name: str) -> list[Part]:
    """Return none if there is no such log."""
    return Lister(root, name).look(is_thorough=True) or []


class Lister:
    def __init__(self, root: Root, name: str) -> None:
        self._root, self._name = root, name
        self._source = _Disk(root, name) if isinstance(root, Folder) else _Bucket(root, name)
        self._names: set[str] | None = None
        self._places, self._is_due = list[Place](), True

    def look(self, *, is_thorough: bool) -> list[Part] | None:
        """Unless it `is_thorough`, return None if nothing seems to have changed."""
        if not (
            self._source.look(is_thorough or self._names is None) or self._is_due or is_thorough
        ):
            return None
        self._is_due = True
        files = self._source.files
        if files.keys() != self._names:
            self._names, self._places = set(files), arranged(files, self._name)
        # Of the names of one file, the live one counts first, and otherwise a link counts last.
        live = {one.log for one in self._places if one.is_rotated}
        ranked = sorted(
            self._places, key=lambda x: (x.name in live, not files[x.name].is_link, x.is_rotated)
        )
        kept = set({files[x.name].inode or x.name: x for x in ranked}.values())
        start = f"{self._name}/".lstrip("/")
        parts = [
            Part(
                x.name[len(start) :] if x.name.startswith(start) else x.name.rpartition("/")[2],
                files[x.name],
                x,
            )
            for x in self._places
            if x in kept
        ]
        copies = [older for older, live in pairwise(parts) if self._is_copy(older, live)]
        self._is_due = False
        return [one for one in parts if one not in copies]

    def _is_copy(self, older: Part, live: Part) -> bool:
        """Until `copytruncate` has emptied the live file, the newest rotated one repeats it."""
        size = older.file.size
        if older.place.log != live.place.name or not 0 < size <= live.file.size:
            return False
        edges = (0, min(size, _EDGE_BYTES)), (max(0, size - _EDGE_BYTES), size)
        read = self._root.read
        return all(read(older.file, *one) == read(live.file, *one) for one in edges)


class _Disk:
    """A new or renamed file changes its folder, and an append is nearly always to a recent file."""

    def __init__(self, root: Folder, name: str) -> None:
        self._root, self._name = root, name
        self.files, self._hot = dict[str, File](), list[File]()
        self._folders, self._next_listing = dict[str, int | None](), 0.0

    def look(self, is_thorough: bool) -> bool:
        """Say whether something has changed."""
        is_due = is_thorough or time.monotonic() > self._next_listing
        if not is_due and self._folders == _stamps(self._folders):
            hot = list(filter(None, map(self._root.again, self._hot)))
            if len(hot) == len(self._hot):
                before, self._hot = self._hot, hot
                self.files.update((one.path, one) for one in hot)
                return hot != before
        before_all, started, folders = self.files, time.thread_time(), list[str]()
        files = {one.path: one for one in self._root.files(self._name, folders)}
        # A listing that ran beside a renaming may lack a file, or have it twice.
        stamps = _stamps(folders)
        is_recent = any(one and time.time_ns() - one < 2 * 10**9 for one in stamps.values())
        if is_recent and _names(self._root.files(self._name)) != _names(files.values()):
            raise Moved
        self.files, self._folders = files, stamps
        live = {one.series: files[one.name] for one in arranged(files, self._name)}.values()
        latest = (
            sorted(own, key=lambda x: x.written)[-_MAX_HOT:] for own in (live, files.values())
        )
        self._hot = list(dict.fromkeys(chain(*latest)))
        # A folder's time is coarse, so a change just after this listing might not show in it.
        wait = 0 if is_recent or not files else (time.thread_time() - started) / _IDLE_SHARE
        self._next_listing = time.monotonic() + wait
        return files != before_all


class _Bucket:
    """Each look lists the ends of the shippers' series, and one more page of all the rest."""

    def __init__(self, root: Prefix, name: str) -> None:
        self._root, self._name = root, name
        self.files, self._swept = dict[str, File](), ""
        self._starts = list[str]()

    def look(self, is_thorough: bool) -> bool:
        if is_thorough or len(self.files) < _PAGE:
            files = {one.path: one for one in self._root.files(self._name)}
        else:
            files = self.files.copy()
            for start in self._starts:
                # A whole page of new objects may have more behind it.
                while start := self._page(start, files, is_until_known=True):
                    pass
            self._swept = self._page(self._swept, files)
        before, self.files = self.files, files
        if files != before:
            self._starts = self._before_ends()
        return files != before

    def _page(self, after: str, files: dict[str, File], *, is_until_known: bool = False) -> str:
        """Bring a page of `files` up to date, and return the path to go on from, if any."""
        is_folder = next(iter(self.files)).startswith(f"{self._name}/")
        page = self._root.listed(self._name + "/" * is_folder, _PAGE, after)
        last = page[-1].path if len(page) == _PAGE else ""
        for path in [one for one in files if after < one and (one <= last or not last)]:
            del files[path]
        files.update((one.path, one) for one in page if is_within(one, self._name))
        return "" if is_until_known and last in self.files else last

    def _before_ends(self) -> list[str]:
        """A series ends where the next object is of another, or much older."""
        files = sorted(self.files.values(), key=lambda one: one.path)
        series = [Place(one.path, one.path, False).series.rpartition("/")[0] for one in files]
        ends = [
            at
            for at, one in enumerate(files[:-1])
            if series[at] != series[at + 1] or files[at + 1].written < one.written - _HOUR
        ]
        ends = sorted(ends, key=lambda at: files[at].written)[1 - _MAX_ENDS :]
        starts, covered = list[str](), -1
        for end in sorted([*ends, len(files) - 1]) if files else ():
            if end >= covered:
                starts.append(files[first := max(0, end - _BEFORE_END)].path)
                covered = first + _PAGE - _BEFORE_END
        return starts


def _stamps(folders: Iterable[str]) -> dict[str, int | None]:
    found: dict[str, int | None] = dict.fromkeys(folders)
    for folder in found:
        with contextlib.suppress(OSError):
            found[folder] = os.stat(folder).st_mtime_ns  # noqa: PTH116
    return found


def _names(files: Iterable[File]) -> set[object]:
    return {(one.path, one.inode) for one in files}
