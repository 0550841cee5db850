"""What workers count. In prometheus-client's multi-process mode these land in files, which the
supervisor adds up. That mode can never drop a label, so gauges belong to the supervisor.
"""

import collections
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prometheus_client import Counter, Histogram

from serving.protocol import has_room

# The label of a request that names no served task. No task's name starts with "_".
NO_TASK = "_none"
LOW_SCORE = 0.5  # Below it, a calibrated answer is more likely wrong than right.
_SIGNALS = ("unknown_words", "truncated", "low_score")

REQUESTS = Counter("relnet_requests", "Requests that reached the handler.", ["task", "status"])
DURATION = Histogram(
    "relnet_request_duration_seconds",
    "Time from a request reaching the handler to its reply, without time in the queue.",
    ["task"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
BATCH_SIZE = Histogram(
    "relnet_batch_size", "Requests in each batch.", buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256)
)
DRIFT = Counter("relnet_drift", "Answers with a sign of unfamiliar input.", ["task", "signal"])
ABSTENTIONS = Counter("relnet_abstentions", "Answers that scored under min_score.", ["task"])

_series: dict[tuple[object, ...], Any] = {}


@dataclass
class Arrival:
    task: str = NO_TASK
    time: float = field(default_factory=time.perf_counter)


def start_at_zero(task: str) -> None:
    """A rate needs a series that was seen at zero."""
    _find(REQUESTS, task, "200")
    _find(DURATION, task)
    _find(ABSTENTIONS, task)
    for signal in _SIGNALS:
        _find(DRIFT, task, signal)


def count_answers(replies: Iterable[Mapping[str, Any]]) -> None:
    seen: collections.Counter[tuple[str, str]] = collections.Counter()
    for reply in replies:
        if reply["abstained"] and (abstentions := _find(ABSTENTIONS, reply["task"])):
            abstentions.inc()
        shown = (reply["unknown_words"], reply["truncated"], reply["score"] < LOW_SCORE)
        for signal, is_shown in zip(_SIGNALS, shown, strict=True):
            if is_shown:
                seen[reply["task"], signal] += 1
    for labels, count in seen.items():
        if drift := _find(DRIFT, *labels):
            drift.inc(count)


def count_batch(requests: Sequence[tuple[Arrival, int]]) -> None:
    """Count the requests that a batch answered, each given with its status."""
    now = time.perf_counter()
    for labels, count in collections.Counter((a.task, str(s)) for a, s in requests).items():
        if counter := _find(REQUESTS, *labels):
            counter.inc(count)
    for arrival, _ in requests:
        if duration := _find(DURATION, arrival.task):
            duration.observe(now - arrival.time)
    if requests:
        BATCH_SIZE.observe(len(requests))


def _find(metric: Counter | Histogram, *labels: str) -> Any:
    """Return a series, or None if it is new and the folder is full.

    The files are sparse and memory-mapped, so a new series on a full disk would raise SIGBUS.
    """
    key = (metric, *labels)
    if key not in _series:
        folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
        if folder and not has_room(Path(folder)):
            return None
        _series[key] = metric.labels(*labels)
    return _series[key]
