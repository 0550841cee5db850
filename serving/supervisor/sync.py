"""Following the store. A fault in it never takes away a model that is being served."""

import contextlib
import threading
import time
import traceback
from collections.abc import Callable, Iterator

from relnet.errors import InputError, RelnetError, StoreError, StoreUnavailable
from relnet.registry.store import Store, UnreadableRecord
from relnet.tasks import task_order
from serving.config import ServeConfig
from serving.protocol import SharedFolder
from serving.supervisor.staging import Staging
from serving.supervisor.threads import in_background

_STATUS_POLL_SECONDS = 0.3


class Sync:
    def __init__(
        self, store: Store, shared: SharedFolder, config: ServeConfig, log: Callable[[str], None]
    ) -> None:
        self.staging = Staging(store, shared, log)
        self.current: dict[str, str] = {}  # The version that each task's pointer names.
        self.last_success = 0.0
        self.failures = 0
        self._store, self._shared, self._config, self._log = store, shared, config, log
        self._expected = {*(config.tasks or ()), *filter(None, [config.default_task])}
        self._chosen: dict[str, str | None] = {}  # By task, the SHA-256 of the archive to serve.
        self._last_loaded: dict[str, str] = {}  # So that a restarted worker can load it again.
        self._notices: list[str] = []

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Poll on a thread, since a store that hangs must delay neither a probe nor a stop."""
        with contextlib.closing(self.staging), in_background(self._run):
            yield

    def _run(self, stop: threading.Event) -> None:
        due = 0.0
        while not stop.is_set():
            try:
                if self.read_worker_statuses() or time.monotonic() >= due:
                    due = time.monotonic() + self._config.poll_seconds
                    self.poll()
            except Exception:  # Or the server would go on with its old models, and say nothing.
                self.failures += 1
                self._log_changes([f"sync failed: {traceback.format_exc()}"])
            stop.wait(_STATUS_POLL_SECONDS)

    def read_worker_statuses(self) -> bool:
        """Log what workers have loaded, and say whether one has refused an archive."""
        if slowest := self._shared.slowest_worker():
            for task, sha256 in slowest.archives.items():
                is_wanted = sha256 in self.staging.desired.archives.get(task, ())
                if is_wanted and self._last_loaded.get(task) != sha256:
                    self._last_loaded[task] = sha256
                    self._log(f"loaded {task} {slowest.versions[task]}")
        # An older status may hold a failure that is being retried.
        latest = [r for r in self._shared.statuses() if r.serial == self.staging.desired.serial]
        refusals = {key: why for r in latest for key, why in r.refusals.items()}
        return self.staging.take_refusals(refusals)

    def poll(self) -> None:
        faults, is_whole = [], True
        try:
            for task in self._config.tasks or dict.fromkeys([*self._store.names(), *self._chosen]):
                try:
                    self._poll_task(task)
                except (StoreUnavailable, InputError):
                    raise
                except RelnetError as error:
                    self._chosen.setdefault(task, None)
                    faults.append(str(error))
                    # A store's error may pass with time, but a damaged pointer will not.
                    is_whole &= isinstance(error, UnreadableRecord)
        except RelnetError as error:
            faults.append(str(error))
            is_whole = False
        except OSError as error:
            faults.append(self._disk_fault(error))
            is_whole = False
        # A new server must not turn ready with only the tasks that it fetched before an outage.
        if is_whole or self.staging.desired.serial:
            try:
                self._publish()
            except OSError as error:
                faults.append(self._disk_fault(error))
        if faults:
            self.failures += 1
        else:
            self.last_success = time.time()
        self._log_changes([f"sync failed: {fault}" for fault in faults] or self._awaited())

    def _disk_fault(self, error: OSError) -> str:
        return f"cannot write to the temporary folder {self._shared.folder}: {error.strerror}"

    def _poll_task(self, task: str) -> None:
        if (pointer := self._store.pointer(task)) is None:
            self._drop(task)
            return
        self.current[task] = pointer.version
        if self.staging.stage(task, pointer.version, pointer.sha256):
            self._chosen[task] = pointer.sha256
        else:
            self._chosen[task] = self._last_loaded.get(task) or self._stage_first(
                task, pointer.previous
            )

    def _stage_first(self, task: str, versions: list[str]) -> str | None:
        """A new server falls back on what older ones are still serving."""
        for version in versions:
            record = self._store.find_record(task, version)
            if record and self.staging.stage(task, version, record.sha256):
                return record.sha256
        return None

    def _drop(self, task: str) -> None:
        if self._chosen.get(task):
            if not self._store.was_removed(task):
                raise StoreError(
                    f"{task} has vanished from {self._store.location}, and is still served; "
                    "restore it, or restart the server to drop it"
                )
            self._log(f"dropped {task}: it was removed from the store")
        for known in (self._chosen, self._last_loaded, self.current):
            known.pop(task, None)

    def _publish(self) -> None:
        archives = {}
        for task in sorted({*self._chosen, *self._expected}, key=task_order):
            best_first = dict.fromkeys([self._chosen.get(task), self._last_loaded.get(task)])
            archives[task] = [sha256 for sha256 in best_first if sha256]
        self.staging.publish(archives)

    def _awaited(self) -> list[str]:
        if missing := sorted(self._expected - self._chosen.keys(), key=task_order):
            return [f"waiting: {self._store.location} has no model for {', '.join(missing)}"]
        if not self._chosen:
            return [f"waiting: {self._store.location} has no models; run `relnet train`"]
        return []

    def _log_changes(self, notices: list[str]) -> None:
        """Log each notice once, and not at every poll."""
        for notice in notices:
            if notice not in self._notices:
                self._log(notice)
        if self._notices and not notices:
            self._log("in step with the store")
        self._notices = notices
