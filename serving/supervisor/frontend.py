"""The supervisor's calls to Java, which alone sees the queue and the requests that it refuses."""

import http.client
import json
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from relnet.registry.mar import MODEL_NAME
from serving.config import LOOPBACK
from serving.protocol import PROBE_HEADER
from serving.supervisor.network import PREDICTION_PATH, call

NO_ANSWER = (OSError, http.client.HTTPException)
_TIMEOUT_SECONDS = 3
_CLASSES = (2, 4, 5)  # Of status.


@dataclass(frozen=True)
class Ports:
    address: str
    inference: int
    management: Path  # A socket in the private folder.
    metrics: int  # On loopback.


class Frontend(Collector):
    """Its methods raise one of `NO_ANSWER` if Java does not answer."""

    def __init__(self, ports: Ports, probe_token: str) -> None:
        self._ports, self._probe_token = ports, probe_token
        self._own: Counter[int] = Counter()  # Java counts these calls with the clients'.
        self._lock = threading.RLock()

    def probe(self, task: str) -> tuple[int, bytes]:
        """Ask a question as a client would."""
        body = {"task": task, "context": "ready", "question": "ready"}
        return self._call(self._ports.address, self._ports.inference, PREDICTION_PATH, body)

    def send_empty_request(self) -> None:
        self._call(self._ports.address, self._ports.inference, PREDICTION_PATH, {})

    def progress(self) -> float:
        """Return a number that rises with each worker's reply: how long its request had waited."""
        return self._totals().get("ts_queue_latency_microseconds", 0)

    def queue_depth(self) -> int:
        status, reply = self._call(self._ports.management, 0, f"/models/{MODEL_NAME}")
        if status != 200:
            raise http.client.HTTPException(f"status {status}")
        return int(json.loads(reply)[0]["jobQueueStatus"]["pendingRequests"])

    def collect(self) -> Iterator[Metric]:
        try:
            metrics = [*self._counters(), self._queue_gauge()]
        except NO_ANSWER:
            metrics = []
        yield from metrics
        yield GaugeMetricFamily("relnet_frontend_up", "1 if Java gave its figures.", bool(metrics))

    def _counters(self) -> Iterator[Metric]:
        with self._lock:
            own, totals = self._own.copy(), self._totals()
        requests = CounterMetricFamily(
            "relnet_frontend_requests", "Replies, with those to a full queue.", labels=["status"]
        )
        for kind in _CLASSES:
            requests.add_metric(
                [f"{kind}xx"], max(0, totals.get(f"Requests{kind}XX", 0) - own[kind])
            )
        yield requests
        waited = totals.get("ts_queue_latency_microseconds", 0) / 1e6
        yield CounterMetricFamily("relnet_frontend_queue_seconds", "Time spent waiting.", waited)

    def _totals(self) -> dict[str, float]:
        _, text = self._call(LOOPBACK, self._ports.metrics, "/metrics")
        return {
            family.name: sum(sample.value for sample in family.samples)
            for family in text_string_to_metric_families(text.decode())
        }

    def _queue_gauge(self) -> Metric:
        return GaugeMetricFamily("relnet_frontend_queue_depth", "Waiting now.", self.queue_depth())

    def _call(
        self, address: str | Path, port: int, path: str, body: object = None
    ) -> tuple[int, bytes]:
        headers = {PROBE_HEADER: self._probe_token}
        with self._lock:
            status, reply = call(address, port, path, body, headers, _TIMEOUT_SECONDS)
            self._own[status // 100] += 1
        return status, reply
