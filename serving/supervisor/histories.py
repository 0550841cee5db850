"""Keeping a process for each history that is asked about, within a budget of memory.

A process of its own means that loading one history holds up nothing else, that every worker shares
it, and that dropping it gives all of its memory back. For a new model version or a rewritten log, a
second process loads while the first answers on.
"""

import contextlib
import itertools
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from relnet.errors import InputError, StoreError, quote
from relnet.files.paths import data_path
from relnet.files.roots import root_at
from serving.calls import taking_calls
from serving.config import ServeConfig
from serving.errors import (
    BY_NAME,
    HistoryNotReady,
    RequestError,
    TooLarge,
    UnknownHistory,
    UnknownTask,
    UnreadableHistory,
)
from serving.limits import MAX_SECONDS
from serving.protocol import Bounds, HistoryJob, HistoryStatus, SharedFolder
from serving.supervisor.history_processes import HistoryProcess

_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.05, 0.5
_FILE_POLL_SECONDS = 0.25
_FIRST_WAIT_SECONDS = 2  # From its start, so that a short history answers its first question.
_RETRY_SECONDS = 5  # After one could not be read.
_REFUSAL_SECONDS = 600  # After one did not fit. To find that out, others were dropped.
_MAX_LOADING = 4
_LEAST_GROWTH = 2  # A history takes at least this many times its text's size in memory.


class Key(NamedTuple):
    task: str
    name: str

    def __str__(self) -> str:
        return f"the history {quote(self.name)} for {self.task}"


@dataclass
class _Held:
    serving: HistoryProcess | None = None
    loading: HistoryProcess | None = None
    used: float = field(default_factory=time.monotonic)
    fault: str | None = None

    @property
    def processes(self) -> list[HistoryProcess]:
        return [one for one in (self.serving, self.loading) if one]


class _Refusal(NamedTuple):
    """It holds until that time, for these windows, unless the model changes."""

    error: RequestError
    archive: str
    until: float
    windows: list[Bounds]


class Histories(Collector):
    def __init__(
        self, shared: SharedFolder, config: ServeConfig, log: Callable[[str], None]
    ) -> None:
        assert config.histories is not None
        self._shared, self._log, place = shared, log, data_path(config.histories)
        if isinstance(place, Path) and not place.is_dir():
            raise InputError(
                f"--histories {place} is not a folder; give the one that holds the logs"
            )
        self._place, self._root = str(place.absolute()), root_at(place)
        self._poll_seconds = _FILE_POLL_SECONDS if isinstance(place, Path) else config.poll_seconds
        self._budget, self._timezone = config.history_memory_mib * 2**20, config.timezone
        self._archives: dict[str, str] = {}  # The file of each task's model.
        self._held: dict[Key, _Held] = {}
        self._retired: dict[HistoryProcess, float] = {}  # Until their last requests are over.
        self._refusals: dict[Key, _Refusal] = {}
        self._counts, self._numbers = Counter[str](), itertools.count()
        self._changed = threading.Condition()  # Its lock guards all of the above.
        self._has_news, self._is_busy, self._is_stopping = threading.Event(), True, False

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._run, args=(stop,), daemon=True)
        thread.start()
        try:
            with taking_calls(self._shared.histories, self.address):
                yield
        finally:
            stop.set()
            self._has_news.set()
            thread.join()
            with self._changed:
                self._archives, self._is_stopping = {}, True  # So that none is started again.
                for process in self._processes():
                    process.stop()

    def address(
        self, task: str, name: str, since: str | None = None, until: str | None = None
    ) -> str:
        """Return where a history takes questions, and start to load it if it is not held."""
        if (key := Key(task, name)) not in self._held:
            self._open(key, (since, until))
        with self._changed:
            while (held := self._held.get(key)) and held.loading and not held.serving:
                if not self._changed.wait(held.loading.started + _FIRST_WAIT_SECONDS - time.time()):
                    break
            if held is None and (refusal := self._refusals.get(key)):
                raise type(refusal.error)(str(refusal.error))
            if held:
                held.used = time.monotonic()
                if held.serving:
                    return held.serving.job.address
            raise HistoryNotReady(f"{(held and held.fault) or f'{key} is loading'}; retry")

    def collect(self) -> Iterator[Metric]:
        with self._changed:
            held, counts = self._held.copy(), self._counts.copy()
            memory = sum(process.memory() for process in self._processes())
            lags = dict.fromkeys(self._archives, 0.0)
            for key, one in held.items():
                first = one.processes[0]
                lag = time.time() - (first.status.read_at or first.started)
                lag = 0 if first.status.is_asleep else lag
                lags[key.task] = max(lag, lags.get(key.task, 0))
            ready = sum(one.serving is not None for one in held.values())
            loading = self._count_loading()
        states = GaugeMetricFamily(
            "relnet_histories", "Those ready, and loading.", labels=["state"]
        )
        states.add_metric(["ready"], ready)
        states.add_metric(["loading"], loading)
        behind = GaugeMetricFamily(
            "relnet_history_lag_seconds",
            "The longest since one of a task's histories was wholly read.",
            labels=["task"],
        )
        for task, lag in lags.items():
            behind.add_metric([task], lag)
        drops = CounterMetricFamily(
            "relnet_history_drops", "Those unused, refused, gone or dead.", labels=["reason"]
        )
        for reason in ("unused", "refused", "gone", "dead"):
            drops.add_metric([reason], counts[reason])
        yield from (states, behind, drops)
        yield GaugeMetricFamily("relnet_history_memory_bytes", "Of all histories.", memory)
        yield CounterMetricFamily(
            "relnet_history_loads", "Readings from the start.", counts["loads"]
        )
        yield CounterMetricFamily(
            "relnet_history_read_failures", "Looks at a history that failed.", counts["failures"]
        )

    def _open(self, key: Key, window: Bounds) -> None:
        try:
            is_there = self._root.has(key.name)  # Outside the lock, since S3 may hang.
        except StoreError as error:
            self._counts["failures"] += 1
            raise HistoryNotReady(f"{error}; retry") from None
        except InputError as error:
            raise UnreadableHistory(str(error)) from None
        if not is_there:
            raise UnknownHistory(f"there is no history {quote(key.name)}")
        with self._changed:
            if key.task not in self._archives and not self._is_stopping:
                self._tick()  # A worker may have loaded it just now.
            if (archive := self._archives.get(key.task)) is None and self._archives:
                raise UnknownTask(f"no task {quote(key.task)} is served")
            if archive is None or key in self._held:
                return
            if refusal := self._refusals.get(key):
                is_wider = window == (None, None) or window in refusal.windows
                if is_wider and archive == refusal.archive:
                    return
                del self._refusals[key]
            if self._count_loading() >= _MAX_LOADING:
                raise HistoryNotReady(f"{_MAX_LOADING} other histories are loading; retry")
            self._held[key] = _Held(loading=self._start(key, [window]))

    def _start(self, key: Key, windows: list[Bounds]) -> HistoryProcess:
        self._counts["loads"] += 1
        job = HistoryJob(
            root=self._place,
            name=key.name,
            archive=self._archives[key.task],
            address=str(self._shared.folder / f"h{next(self._numbers)}"),
            poll_seconds=self._poll_seconds,
            windows=windows,
            most_bytes=self._budget / _LEAST_GROWTH,
            timezone=self._timezone,
        )
        self._has_news.set()
        return HistoryProcess(job, self._count_failure)

    def _count_failure(self, status: HistoryStatus) -> None:
        with self._changed:
            self._counts["failures"] += status.fault is not None

    def _run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._has_news.wait(_TICK_SECONDS if self._is_busy else _IDLE_TICK_SECONDS)
            self._has_news.clear()
            try:
                with self._changed:
                    self._tick()
                    self._is_busy = not self._archives or self._count_loading() > 0
                    self._changed.notify_all()
            except Exception:  # Such as no room for a new process. The others must still be kept.
                self._log(f"keeping the histories failed: {traceback.format_exc()}")
                stop.wait(_RETRY_SECONDS)

    def _tick(self) -> None:
        if slowest := self._shared.slowest_worker():
            files = self._shared.archives
            self._archives = {
                task: str(files / sha256) for task, sha256 in slowest.archives.items()
            }
        now = time.monotonic()
        self._refusals = {key: one for key, one in self._refusals.items() if one.until > now}
        for key, held in list(self._held.items()):
            self._look_after(key, held)
        for process, until in list(self._retired.items()):
            if until < now:
                self._stop_retired(process)
        while sum(process.memory() for process in self._processes()) > self._budget:
            self._make_room()

    def _look_after(self, key: Key, held: _Held) -> None:
        if held.loading and held.loading.status.read_at:
            self._log(f"loaded {key} in {time.time() - held.loading.started:.1f} s")
            self._retire(held.serving)
            held.serving, held.loading = held.loading, None
        newest = held.processes[-1]
        if newest.status.fault != held.fault:
            held.fault = newest.status.fault
            self._log(held.fault or f"{key} can be read again")
        if key.task not in self._archives:
            self._drop(key, "gone", "its task is no longer served")
        elif error := newest.status.error:
            self._refuse(key, BY_NAME[error[0]](error[1]))
        elif newest.status.is_outdated or newest.job.archive != self._archives[key.task]:
            if held.loading or self._count_loading() < _MAX_LOADING:
                unfinished, held.loading = held.loading, self._start(key, newest.windows)
                self._retire(unfinished, seconds=0)
        elif any(process.has_died for process in held.processes):
            self._drop(key, "dead", "its process died, perhaps for lack of memory")

    def _make_room(self) -> None:
        """Of several that are loading, the first is spared, or none might ever finish."""
        if self._retired:
            self._stop_retired(next(iter(self._retired)))
            return
        for key, held in self._held.items():
            if any(process.memory() > self._budget for process in held.processes):
                self._refuse(key, self._too_large(key))
                return
        if settled := [key for key, held in self._held.items() if not held.loading]:
            key = min(settled, key=lambda key: self._held[key].used)
        else:
            key = max(self._held, key=lambda key: self._held[key].processes[-1].started)
        if len((held := self._held[key]).processes) == 2:
            self._log(f"there is no room for two copies of {key}, so it is unready for a while")
            self._retire(held.serving, seconds=0)
            held.serving = None
        else:
            self._drop(key, "unused", "the histories are past --history-memory-mib")

    def _refuse(self, key: Key, error: RequestError) -> None:
        if isinstance(error, UnknownHistory):
            self._drop(key, "gone", "it has gone")
            return
        newest = self._held[key].processes[-1]
        until = time.monotonic() + (
            _REFUSAL_SECONDS if isinstance(error, TooLarge) else _RETRY_SECONDS
        )
        self._refusals[key] = _Refusal(error, newest.job.archive, until, newest.windows)
        self._drop(key, "refused", str(error))

    def _drop(self, key: Key, reason: str, why: str) -> None:
        self._log(f"dropped {key}: {why}")
        self._counts[reason] += 1
        for process in self._held.pop(key).processes:
            process.stop()

    def _retire(self, process: HistoryProcess | None, seconds: float = MAX_SECONDS) -> None:
        if process:
            self._retired[process] = time.monotonic() + seconds

    def _stop_retired(self, process: HistoryProcess) -> None:
        del self._retired[process]
        process.stop()

    def _processes(self) -> list[HistoryProcess]:
        return [*self._retired, *(one for held in self._held.values() for one in held.processes)]

    def _count_loading(self) -> int:
        return sum(held.loading is not None for held in self._held.values())

    def _too_large(self, key: Key) -> TooLarge:
        return TooLarge(
            f"{key} needs over {self._budget // 2**20:,} MiB, which is --history-memory-mib; "
            "raise that, or ask with 'since'"
        )
