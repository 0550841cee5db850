"""The metrics that the supervisor knows: readiness, models, and how the sync is going."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from relnet.registry.versions import version_time
from serving.protocol import SharedFolder
from serving.supervisor.ops import Status
from serving.supervisor.sync import Sync


class Gauges(Collector):
    def __init__(self, status: Status, shared: SharedFolder, sync: Sync) -> None:
        self._status, self._shared, self._sync = status, shared, sync

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("relnet_ready", "1 when ready.", self._status.is_ready())
        yield GaugeMetricFamily("relnet_workers", "Live workers.", len(self._shared.statuses()))
        yield from self._models(self._status.versions())
        yield from self._syncs()

    def _models(self, versions: Mapping[str, str]) -> Iterator[Metric]:
        info = GaugeMetricFamily(
            "relnet_model_info", "The loaded version of each task.", labels=["task", "version"]
        )
        age = GaugeMetricFamily("relnet_model_age_seconds", "Since training.", labels=["task"])
        stale = GaugeMetricFamily(
            "relnet_model_stale", "1 if the store's current version is not loaded.", labels=["task"]
        )
        for task, version in versions.items():
            info.add_metric([task, version], 1)
            if made := version_time(version):
                age.add_metric([task], (datetime.now(UTC) - made).total_seconds())
        for task, current in self._sync.current.copy().items():  # Its thread may change it.
            stale.add_metric([task], versions.get(task) != current)
        yield from (info, age, stale)

    def _syncs(self) -> Iterator[Metric]:
        sync = self._sync
        yield GaugeMetricFamily(
            "relnet_last_sync_timestamp_seconds",
            "When a poll of the store last succeeded; 0 if none has.",
            sync.last_success,
        )
        yield CounterMetricFamily("relnet_sync_failures", "Polls that failed.", sync.failures)
        refusals = CounterMetricFamily(
            "relnet_archive_refusals", "Archives that were not loaded.", labels=["task", "reason"]
        )
        for labels, count in dict(sync.staging.refusals).items():
            refusals.add_metric(labels, count)
        yield refusals
