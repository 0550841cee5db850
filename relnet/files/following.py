"""Keeping the text of a log's parts as they grow, are renamed, compressed and deleted."""

import time
from collections.abc import Callable, Collection, Sequence

from relnet.errors import InputError, LimitError, StoreError, quote
from relnet.files.cursor import BLOCK_BYTES, Cursor
from relnet.files.held import HeldText
from relnet.files.listing import Lister, Part
from relnet.files.roots import Moved, Root

Choose = Callable[[Sequence[Part]], Collection[str]]  # Gives the names of the parts to hold.

_TRIES, _PAUSE_SECONDS = 20, 0.02
_QUIET_SECONDS = 3  # After a write, for which the end of a line or of a stream may yet come.
_SIBLING_SECONDS = 600  # Until then, web1.log may be as live as web2.log is.
# A file that has grown is compared with what was read, in case its middle changed too.
_MAX_CHECKED, _CHECKED_A_SECOND = 64 * 2**20, 4 * 2**20


class NoSuchHistory(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no history {quote(name)}")


class UnreadablePart(InputError):
    """It is damaged, or is no text, or may not be read."""


class Follower:
    """A part that no longer starts with what was read gets a new `HeldText`. Others keep theirs."""

    def __init__(self, root: Root, name: str, most_bytes: float = float("inf")) -> None:
        self._root, self._name, self._lister = root, name, Lister(root, name)
        self._most_bytes = most_bytes
        self.parts = list[Part]()  # All that there are, as they were last listed.
        self._cursors = dict[str, Cursor]()  # By the parts' names.
        self._is_missing = False
        self._is_behind, self._allowance, self._checked_at = True, float(_MAX_CHECKED), time.time()

    @property
    def held(self) -> list[HeldText]:
        return [self._cursors[one.name].text for one in self.parts if one.name in self._cursors]

    def look(self, choose: Choose, *, is_thorough: bool = True, is_due: bool = False) -> bool:
        """Read what is new, and say whether there may have been any. `is_due` chooses afresh."""
        self._is_behind |= is_due
        for _ in range(_TRIES):
            try:
                return self._look(choose, is_thorough)
            except Moved:
                is_thorough = self._is_behind = True
                time.sleep(_PAUSE_SECONDS)
        raise StoreError(f"the parts of {quote(self._name)} keep moving while they are read")

    def _look(self, choose: Choose, is_thorough: bool) -> bool:
        if (listed := self._lister.look(is_thorough=is_thorough or self._is_missing)) is not None:
            self._is_missing = not listed
            if self._is_missing:
                raise NoSuchHistory(self._name)
            self._is_behind = True
            self._cursors, self.parts = self._matched(listed), listed
        self._drop_rewritten()
        if not self._is_behind:
            return False
        wanted, ended = choose(self.parts), _ended(self.parts)
        parts = [one for one in self.parts if one.name in wanted]
        self._check_size(sum(one.file.size for one in parts))
        known = self._cursors
        self._cursors = {
            x.name: known.get(x.name) or Cursor(self._root, x.file, x.name) for x in parts
        }
        for name, cursor in self._cursors.items():
            try:
                for _ in cursor.read(has_ended=name in ended):
                    self._check_size(sum(one.text.size for one in self._cursors.values()))
            except LimitError:
                self._cursors = {one: own for one, own in known.items() if one != name}
                raise
            except InputError as error:
                del self._cursors[name]
                raise UnreadablePart(str(error)) from None
        self._is_behind = any(map(_is_fresh, parts))
        return True

    def _matched(self, listed: Sequence[Part]) -> dict[str, Cursor]:
        """Find each cursor's file: by its inode, or else among those that are new, by content."""
        files = {one.file.inode or one.file.path: one for one in listed}
        matched, lost = dict[str, Cursor](), list[Cursor]()
        for cursor in self._cursors.values():
            part = files.get(cursor.file.inode or cursor.file.path)
            if part and cursor.move_to(part.file):
                matched[part.name] = cursor
            elif cursor.text.lines:
                lost.append(cursor)
        known = {(one.file.inode or one.file.path, one.file.stamp) for one in self.parts}
        new = [x for x in listed if (x.file.inode or x.file.path, x.file.stamp) not in known]
        logs = {one.name: one.place.series for one in self.parts}
        for cursor in lost:
            own = (
                x
                for x in new
                if x.name not in matched and x.place.series == logs.get(cursor.text.name)
            )
            if part := next((one for one in own if cursor.move_to(one.file)), None):
                matched[part.name] = cursor
        for name, cursor in matched.items():
            cursor.text.name = name
        return matched

    def _drop_rewritten(self) -> None:
        earned = (time.time() - self._checked_at) * _CHECKED_A_SECOND
        self._allowance, self._checked_at = min(self._allowance + earned, _MAX_CHECKED), time.time()
        for name, cursor in [one for one in self._cursors.items() if one[1].has_unchecked]:
            while cursor.has_unchecked and self._allowance > 0:
                self._allowance -= min(BLOCK_BYTES, cursor.file.size)
                if not cursor.check_block():
                    del self._cursors[name]
                    self._is_behind = True
                    break

    def _check_size(self, size: int) -> None:
        if size > self._most_bytes:
            raise LimitError(
                f"that takes over {self._most_bytes // 2**20:,.0f} MiB of {quote(self._name)}"
            )


def _is_fresh(part: Part) -> bool:
    return abs(time.time() - part.file.written) < _QUIET_SECONDS


def _ended(parts: Sequence[Part]) -> set[str]:
    """Return those that are rotated, or whose writer has gone on to the next of their series."""
    ended, later = set[str](), set[str]()
    for one in reversed(parts):
        quiet = time.time() - one.file.written > _SIBLING_SECONDS
        has_next = one.place.series in later and (quiet or one.place.is_numbered)
        # A writer keeps a renamed file open until it is told to go on to the new one.
        may_be_open = one.file.inode and _is_fresh(one)
        if (one.place.is_rotated or has_next) and not may_be_open:
            ended.add(one.name)
        if one.file.size:
            later.add(one.place.series)
    return ended
