"""What workers count. In prometheus-client's multi-process mode these land in files, which the
supervisor adds up. That mode can never drop a label, so gauges belong to the supervisor.
"""

import collections
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prometheus_client import Counter, Histogram

from relnet.answering.scores.drift import DRIFT_SIGNALS, Usual
from relnet.doubts import Doubt
from serving.errors import RequestError
from serving.protocol import has_room
from serving.worker.answering import Outcome
from serving.worker.response import Response, status_of

# The label of a request that names no served task. No task's name starts with "_".
NO_TASK = "_none"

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
    "relnet_drift",
    "Answers with more unknown_words than is usual, truncated, with a low_score, or unsure.",
    ["task", "signal"],
)
EXPECTED_DRIFT = Counter(
    "relnet_expected_drift",
    "What relnet_drift would count if requests were like the model's validation.",
    ["task", "signal"],
)
SCORES = Histogram(
    "relnet_score", "Answers' scores.", ["task"], buckets=(0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
)
DOUBTS = Counter("relnet_doubts", "Answers with each reason for a low score.", ["task", "doubt"])
ABSTENTIONS = Counter(
    "relnet_abstentions", "Answers under min_score, or to untaught questions.", ["task"]
)

_series: dict[tuple[object, ...], Any] = {}
_usual: dict[str, Usual] = {}  # By task.


def start_at_zero(task: str, usual: Usual) -> None:
    """A rate needs a series that was seen at zero."""
    _usual[task] = usual
    _find(SCORES, task)
    _find(REQUESTS, task, "200")
    _find(DURATION, task)
    _find(ABSTENTIONS, task)
    _find(ENTRY_FAILURES, task)
    for signal in DRIFT_SIGNALS:
        _find(DRIFT, task, signal)
        _find(EXPECTED_DRIFT, task, signal)
    for doubt in Doubt:
        _find(DOUBTS, task, doubt.value)


def count_batch(responses: Sequence[tuple[float, Response]]) -> None:
    """Count a batch's responses, each given with the `perf_counter` of its request's arrival."""
    now = time.perf_counter()
    counts: collections.Counter[tuple[Counter, *tuple[str, ...]]] = collections.Counter()
    answered = collections.Counter[str]()
    for arrival, response in responses:
        for task, outcome in response.outcomes:
            counts.update(_series_of(task or NO_TASK, outcome, response.status))
            if task and not isinstance(outcome, RequestError):
                answered[task] += 1
                if scores := _find(SCORES, task):
                    scores.observe(outcome["score"])
        for label in {task or NO_TASK for task, _ in response.outcomes}:
            if duration := _find(DURATION, label):
                duration.observe(now - arrival)
    for (metric, *labels), count in counts.items():
        if counter := _find(metric, *labels):
            counter.inc(count)
    for task, count in answered.items():
        for signal, share in _usual.get(task, Usual()).shares.items():
            if counter := _find(EXPECTED_DRIFT, task, signal):
                counter.inc(share * count)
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
    shown = len(outcome["unknown_words"]), outcome["truncated"], outcome["score"]
    for signal in _usual.get(task, Usual()).signals(*shown):
        yield DRIFT, task, signal
    for doubt in outcome["doubts"]:
        yield DOUBTS, task, doubt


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
