"""A log that is followed as it grows, and can be asked questions meanwhile.

Only the parts that questions have needed are read: all of them, or those within some windows.
"""

import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

from relnet.answering.held_log import Asking, Busy, HeldLog, LogPrediction
from relnet.answering.windows import Bound, Bounds
from relnet.errors import InputError, LimitError, quote
from relnet.files.following import Follower
from relnet.files.listing import Part
from relnet.files.roots import Root
from relnet.logs.config import LogConfig
from relnet.logs.ranges import Ranges
from relnet.logs.window import Window

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

_SMALL_BYTES = 2**22  # A log of this size is read whole from the start.
_KEPT_SECONDS = 600  # For which a window's parts are held after it was last asked about.
_CHOICE_SECONDS = 10  # After which parts are chosen afresh, since windows slide.
_REFUSED_SECONDS = 60  # After a window was too large, which may have taken long to find out.
_MAX_WINDOWS = 256


class History:
    """`Predictor.follow` makes one. Any threads may ask it, and refresh it."""

    def __init__(
        self,
        predictor: "Predictor",
        root: Root,
        name: str,
        config: LogConfig | None = None,
        *,
        most_bytes: float = float("inf"),
    ) -> None:
        """Without a `config`, nobody has said what zone the log is in."""
        self._name, self._config, self._has_zone = name, config or LogConfig(), config is not None
        self._follower, self._ranges = Follower(root, name, most_bytes), Ranges(root, self._config)
        self._held = HeldLog(predictor, self._config)
        self._wanted = dict[Bounds, float]()  # When each was last asked about.
        self._covered = dict[Bounds, Window]()  # What each stood for when its parts were chosen.
        self._refused = dict[Bounds, tuple[float, str]]()  # Until when, and why.
        self._chosen_at, self._is_pending = 0.0, True
        self._is_merged = self._is_zone_in_doubt = False
        self._looking, self._loader = threading.RLock(), ThreadPoolExecutor(1)

    @property
    def read_at(self) -> float:
        """The Unix time at which it last had all of the log, or 0."""
        return self._held.read_at

    @property
    def wanted(self) -> list[Bounds]:
        """The windows whose parts it holds. One with neither end is the whole log."""
        return list(self._wanted)

    def start(self, wanted: Iterable[Bounds] | None = None) -> None:
        """Read the parts of these windows: by default all of a small log, and none of another."""
        self._look(is_thorough=False)
        if wanted is None:
            is_small = sum(one.file.size for one in self._follower.parts) <= _SMALL_BYTES
            wanted = [Bounds()] * is_small
        self._cover(*wanted)

    def refresh(self) -> None:
        """Read what is new."""
        self._look()

    def catch_up(self) -> None:
        """As `refresh`, at less cost. It raises `Rewritten` rather than index a long story."""
        try:
            self._look(is_thorough=False, may_take_long=False)
        except LimitError:
            with self._looking:  # The whole log has outgrown the limit, but its windows may fit.
                if len(self._wanted) < 2 or self._wanted.pop(Bounds(), None) is None:
                    raise
                self._covered.pop(Bounds(), None)

    def warm_up(self) -> None:
        self._held.warm_up()

    def ask(
        self,
        question: str,
        *,
        since: Bound = None,
        until: Bound = None,
        top_k: int = 1,
        explain: bool = False,
        min_score: float | None = None,
        patience: float = float("inf"),
    ) -> LogPrediction:
        """It raises `Busy` once reading has kept it waiting for `patience` seconds."""
        bounds = Bounds.of(since, until)
        try:
            if bounds not in self._covered:
                loading = self._loader.submit(self._cover, bounds)
                loading.result(patience if patience < float("inf") else None)
            if (window := self._covered.get(bounds)) is None:  # Many others came just now.
                raise Busy
            self._wanted[bounds] = time.monotonic()
            is_in_doubt = bounds.is_relative and self._is_zone_in_doubt
            asking = Asking(bounds.slid(window), is_in_doubt, top_k, explain, min_score, patience)
            return self._held.ask(question, asking)
        except (TimeoutError, Busy):
            raise Busy(f"the history {quote(self._name)} is being read") from None

    def ask_many(
        self,
        questions: Iterable[str],
        *,
        since: Bound = None,
        until: Bound = None,
        top_k: int = 1,
        explain: bool = False,
        min_score: float | None = None,
    ) -> list[LogPrediction]:
        """Answer them all about the log as of one time."""
        if isinstance(questions, str):
            raise InputError("ask_many takes a list of questions; use ask for one")
        self._cover(Bounds.of(since, until))
        with self._looking:
            return [
                self.ask(
                    x, since=since, until=until, top_k=top_k, explain=explain, min_score=min_score
                )
                for x in questions
            ]

    def _cover(self, *wanted: Bounds) -> None:
        """One that cannot be read is not kept, so that it stops no other."""
        with self._looking:
            if not (new := [one for one in wanted if one not in self._covered]):
                return
            self._refused = {
                x: own for x, own in self._refused.items() if own[0] > time.monotonic()
            }
            for _, message in filter(None, map(self._refused.get, new)):
                raise LimitError(message)
            self._wanted |= dict.fromkeys(new, time.monotonic())
            try:
                self._look(is_thorough=False, is_due=True)
            except Exception as error:
                for one in new:
                    del self._wanted[one]
                    if isinstance(error, LimitError):
                        self._refused[one] = time.monotonic() + _REFUSED_SECONDS, str(error)
                raise

    def _look(
        self, *, is_thorough: bool = True, is_due: bool = False, may_take_long: bool = True
    ) -> None:
        with self._looking:
            started, windows = time.time(), dict[Bounds, Window]()

            def choose(listed: Sequence[Part]) -> set[str]:
                self._forget_unused()
                parts = self._ranges.reconciled(listed)
                self._is_merged = len({one.place.log for one in parts}) > 1
                for bounds in list(self._wanted):
                    config = replace(self._config, since=bounds.since, until=bounds.until)
                    windows[bounds] = self._ranges.window(parts, config)
                within = [self._ranges.within(parts, one) for one in windows.values()]
                if is_due or is_thorough or self._is_zone_in_doubt:
                    self._chosen_at = time.monotonic()
                    may_be = not self._has_zone and any(one.is_relative for one in windows)
                    self._is_zone_in_doubt = may_be and self._ranges.is_zone_in_doubt(parts)
                return {one.name for own in within for one in own}

            is_stale = time.monotonic() > self._chosen_at + _CHOICE_SECONDS
            is_due |= self._is_pending or (is_stale and any(x.is_relative for x in self._covered))
            self._is_pending = True
            if self._follower.look(choose, is_thorough=is_thorough, is_due=is_due) and windows:
                self._held.update(
                    self._follower.held,
                    is_merged=self._is_merged,
                    is_whole=Bounds() in windows,
                    has_windows=any(map(any, windows)),
                    may_take_long=may_take_long,
                )
                self._covered = windows
            self._held.read_at, self._is_pending = started, False

    def _forget_unused(self) -> None:
        """The whole log stays, and so does the latest window."""
        windows = sorted(
            (one for one in self._wanted.copy().items() if any(one[0])), key=lambda one: -one[1]
        )
        for at, (bounds, used) in enumerate(windows):
            if at >= _MAX_WINDOWS or (at and time.monotonic() - used > _KEPT_SECONDS):
                self._covered = {one: own for one, own in self._covered.items() if one != bounds}
                del self._wanted[bounds]
