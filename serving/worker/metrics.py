"""What workers count. In prometheus-client's multi-process mode these land in files, which the
supervisor adds up. That mode can never drop a label, so gauges belong to the supervisor.
"""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prometheus_client import Counter, Histogram

# The label of a request that names no served task. No task's name starts with "_".
NO_TASK = "_none"
LOW_SCORE = 0.5  # Below it, a calibrated answer is more likely wrong than right.
_SIGNALS = ("unknown_words", "truncated", "low_score")

REQUESTS = Counter("relnet_requests", "Requests that reached the handler.", ["task", "status"])
DURATION = Histogram(
    "relnet_request_duration_seconds",
    "Time from a request's batch reaching the handler to its replies, without time in the queue.",
    ["task"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
BATCH_SIZE = Histogram(
    "relnet_batch_size", "Requests in each batch.", buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256)
)
DRIFT = Counter("relnet_drift", "Answers with a sign of unfamiliar input.", ["task", "signal"])


def start_at_zero(task: str) -> None:
    """A rate needs a series that was seen at zero."""
    REQUESTS.labels(task, "200")
    for signal in _SIGNALS:
        DRIFT.labels(task, signal)


def count_drift(replies: Iterable[Mapping[str, Any]]) -> None:
    seen: collections.Counter[tuple[str, str]] = collections.Counter()
    for reply in replies:
        shown = (reply["unknown_words"], reply["truncated"], reply["score"] < LOW_SCORE)
        for signal, is_shown in zip(_SIGNALS, shown, strict=True):
            if is_shown:
                seen[reply["task"], signal] += 1
    for labels, count in seen.items():
        DRIFT.labels(*labels).inc(count)


def count_batch(requests: Sequence[tuple[str, int]], seconds: float) -> None:
    """Count a batch's requests, each given as its task and its status."""
    for (task, status), count in collections.Counter(requests).items():
        REQUESTS.labels(task, status).inc(count)
        duration = DURATION.labels(task)
        for _ in range(count):
            duration.observe(seconds)
    if requests:
        BATCH_SIZE.observe(len(requests))
