"""What workers count. In prometheus-client's multi-process mode these land in files, which the
supervisor adds up. That mode can never drop a label, so gauges belong to the supervisor.
"""

import collections
import itertools
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prometheus_client import Counter, Histogram

from serving.errors import RequestError
from serving.protocol import has_room
from serving.worker.answering import Outcome
from serving.worker.response import Response, status_of

# The label of a request that names no served task. No task's name starts with "_".
NO_TASK = "_none"
LOW_SCORE = 0.5  # Below it, a calibrated answer is more likely wrong than right.
_SIGNALS = ("unknown_words", "truncated", "low_score")

REQUESTS = Counter(
    "relnet_requests",
    "Requests that reached the handler. One of many questions counts once for each.",
    ["task", "status"],
)
ENTRY_FAILURES = Counter("relnet_entry_failures", "5xx errors inside a 200 response.", ["task"])
DURATION = Histogram(
    "relnet_request_duration_seconds",
    "Time from a request reaching the handler to its reply, without time in the queue.",
    ["task"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
BATCH_SIZE = Histogram(
    "relnet_batch_size", "Requests in each batch.", buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256)
)
DRIFT = Counter(
    "relnet_drift", "Answers with unknown_words, truncated, or a low_score.", ["task", "signal"]
)
ABSTENTIONS = Counter("relnet_abstentions", "Answers that scored under min_score.", ["task"])

_series: dict[tuple[object, ...], Any] = {}


def start_at_zero(task: str) -> None:
    """A rate needs a series that was seen at zero."""
    _find(REQUESTS, task, "200")
    _find(DURATION, task)
    _find(ABSTENTIONS, task)
    _find(ENTRY_FAILURES, task)
    for signal in _SIGNALS:
        _find(DRIFT, task, signal)


def count_batch(responses: Sequence[tuple[float, Response]]) -> None:
    """Count a batch's responses, each given with the `perf_counter` of its request's arrival."""
    now = time.perf_counter()
    counts: collections.Counter[tuple[Counter, *tuple[str, ...]]] = collections.Counter()
    for arrival, response in responses:
        for task, outcome in response.outcomes:
            counts.update(_series_of(task or NO_TASK, outcome, response.status))
        for label in {task or NO_TASK for task, _ in response.outcomes}:
            if duration := _find(DURATION, label):
                duration.observe(now - arrival)
    for (metric, *labels), count in counts.items():
        if counter := _find(metric, *labels):
            counter.inc(count)
    if responses:
        BATCH_SIZE.observe(len(responses))


def _series_of(
    task: str, outcome: Outcome, http_status: int
) -> Iterator[tuple[Counter, *tuple[str, ...]]]:
    """Yield each counter, with its labels, that one reply or error adds to."""
    yield REQUESTS, task, str(status_of(outcome))
    if isinstance(outcome, RequestError):
        if outcome.status >= 500 and http_status == 200:
            yield ENTRY_FAILURES, task
        return
    if outcome["abstained"]:
        yield ABSTENTIONS, task
    shown = (outcome["unknown_words"], outcome["truncated"], outcome["score"] < LOW_SCORE)
    for signal in itertools.compress(_SIGNALS, shown):
        yield DRIFT, task, signal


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
