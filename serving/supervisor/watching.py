"""Asking the watched questions again and again, and giving their answers as metrics."""

import contextlib
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from relnet.doubts import MEANINGS, Doubt
from relnet.errors import InputError, quote
from serving.calls import call
from serving.config import ServeConfig
from serving.errors import HistoryNotReady, RequestError
from serving.supervisor.histories import Histories
from serving.supervisor.threads import in_background
from serving.supervisor.watches import Watch, parse_watches, series_of

_INTERVAL_SECONDS = 2
_STALE_SECONDS, _STALE_POLLS = 60, 3  # An answer is dropped once it is older than both.
_AT_ONCE = 4
# With these, a count is likely to be a zero that means nothing.
_HIDING = (Doubt.CHANGED_FORMAT, Doubt.UNKNOWN_ZONE)


class _Sample(NamedTuple):
    values: dict[str, float]
    left_out: int
    score: float
    time: float  # That of the log which it is about.


class Watching(Collector):
    def __init__(
        self, histories: Histories, config: ServeConfig, log: Callable[[str], None]
    ) -> None:
        assert config.watch is not None
        self._histories, self._path, self._log = histories, Path(config.watch), log
        self._stale_seconds = max(_STALE_SECONDS, _STALE_POLLS * config.poll_seconds)
        self._data, self._started = self._read(), time.time()
        self._watches, self._file_fault = parse_watches(self._data, self._path), ""
        self._samples, self._faults = dict[Watch, _Sample](), dict[Watch, str]()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        pool = ThreadPoolExecutor(_AT_ONCE)

        def run(stop: threading.Event) -> None:
            asked = dict[Watch, Future[None]]()
            while not stop.wait(_INTERVAL_SECONDS if self._samples else _INTERVAL_SECONDS / 4):
                self._reload()
                with contextlib.suppress(RuntimeError):  # The server is stopping.
                    asked = {
                        x: asked[x]
                        if x in asked and not asked[x].done()
                        else pool.submit(self._ask, x)
                        for x in self._watches
                    }

        try:
            with in_background(run):
                yield
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def collect(self) -> Iterator[Metric]:
        answers = GaugeMetricFamily(
            "relnet_answer", "The answer to a watched question.", labels=["name", "key"]
        )
        scores = GaugeMetricFamily("relnet_answer_score", "That answer's score.", labels=["name"])
        ages = GaugeMetricFamily(
            "relnet_answer_age_seconds", "Since its log was read.", labels=["name"]
        )
        left_out = GaugeMetricFamily(
            "relnet_answer_keys_left_out", "Its rows that have no series.", labels=["name"]
        )
        present = GaugeMetricFamily(
            "relnet_answer_present", "0 while it is declined, stale or failing.", labels=["name"]
        )
        for watch in self._watches:
            sample = self._samples.get(watch)
            age = time.time() - sample.time if sample else float("inf")
            present.add_metric([watch.name], age <= self._stale_seconds)
            if sample and age <= self._stale_seconds:
                for key, value in sample.values.items():
                    answers.add_metric([watch.name, key], value)
                scores.add_metric([watch.name], sample.score)
                ages.add_metric([watch.name], age)
                left_out.add_metric([watch.name], sample.left_out)
        yield from (answers, scores, ages, left_out, present)
        yield GaugeMetricFamily(
            "relnet_watch_file_refused", "1 while `--watch` is bad.", bool(self._file_fault)
        )

    def _read(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read --watch {self._path}: {error.strerror}") from None

    def _reload(self) -> None:
        try:
            if (data := self._read()) != self._data:
                self._watches, self._data = parse_watches(data, self._path), data
                self._log(f"watching {len(self._watches)} questions from {self._path}")
                for old in {*self._samples.copy(), *self._faults.copy()}.difference(self._watches):
                    self._samples.pop(old, None)
                    self._faults.pop(old, None)
            self._file_fault = ""
        except InputError as error:
            if str(error) != self._file_fault:
                self._log(f"{error}; the questions stay as they were")
            self._file_fault = str(error)

    def _ask(self, watch: Watch) -> None:
        try:
            self._samples[watch] = self._sample(watch)
            fault = ""
        except (HistoryNotReady, OSError) as error:  # The last answer holds until it is stale.
            last = self._samples[watch].time if watch in self._samples else self._started
            if time.time() - last <= self._stale_seconds:
                return
            fault = str(error)
        except Exception as error:
            self._samples.pop(watch, None)
            fault = str(error) if isinstance(error, RequestError) else traceback.format_exc()
        if fault != self._faults.get(watch, ""):
            state = f"no answer: {fault}" if fault else "an answer again"
            self._log(f"the watch {quote(watch.name)} has {state}")
        self._faults[watch] = fault

    def _sample(self, watch: Watch) -> _Sample:
        window = {"since": watch.since, "until": watch.until}
        address = self._histories.address(str(watch.task), watch.history, **window)
        reply = call(address, question=watch.question, min_score=watch.min_score, **window)
        if hiding := [one for one in _HIDING if one in reply["doubts"]]:
            raise RequestError(MEANINGS[hiding[0]])
        if reply["abstained"]:
            raise RequestError(f"it abstained, with the doubts {', '.join(reply['doubts'])}")
        read_at = datetime.fromisoformat(reply["as_of"]["time"]).timestamp()
        return _Sample(*series_of(reply), reply["score"], read_at)
