"""The supervisor: runs TorchServe, knows when it is ready, drains it, and cleans up.

It alone talks to the store, and it never imports torch.
"""

import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import NoReturn

from prometheus_client.registry import Collector

from relnet.errors import InputError, RelnetError
from relnet.logs.zones import parse_zone
from relnet.registry.store import Store
from serving.api_keys import read_keys
from serving.config import FINISH_SECONDS, ServeConfig
from serving.protocol import VISIBLE_DEVICES, SharedFolder, WorkerConfig, has_room
from serving.supervisor.frontend import NO_ANSWER, Frontend
from serving.supervisor.gauges import Gauges
from serving.supervisor.histories import Histories
from serving.supervisor.network import check_free, resolve
from serving.supervisor.ops import ops_server
from serving.supervisor.scratch import REMEDY, scratch_folder
from serving.supervisor.sync import Sync
from serving.supervisor.torchserve import TorchServe
from serving.supervisor.watchdog import Pulse, Watchdog, waking_workers
from serving.supervisor.watching import Watching

_START_SECONDS = 120  # For a worker, the first time or after a death.
_TICK_SECONDS, _WATCH_SECONDS = 0.1, 0.5
_SILENT_SECONDS = 8  # Past --hang-seconds, by when a stuck worker has been dealt with.
_SETTLE_SECONDS = 0.3


class Supervisor:
    def __init__(
        self,
        torchserve: TorchServe,
        frontend: Frontend,
        shared: SharedFolder,
        config: ServeConfig,
        log: Callable[[str], None],
    ) -> None:
        self._torchserve, self._frontend, self._shared = torchserve, frontend, shared
        self._config, self._log = config, log
        self._has_predicted = self._is_draining = self._is_full = False
        self._watchdog, self.pulse = Watchdog(shared, config.hang_seconds), Pulse(frontend)

    def is_ready(self) -> bool:
        """A full queue does not count, or overload would take every replica out at once."""
        return self._has_predicted and not self._is_draining and not self._obstacle()

    def is_live(self) -> bool:
        return self.pulse.silence <= self._config.hang_seconds + _SILENT_SECONDS

    def _obstacle(self) -> str | None:
        if not self.versions():
            return "no worker holds a model"
        if not self.is_live():
            return "no request gets a reply, not even the server's own"
        try:
            _ = self._config.api_key_file and read_keys(Path(self._config.api_key_file))
        except InputError as error:
            return f"every request is refused, since {error}"
        return None

    def versions(self) -> dict[str, str]:
        slowest = self._shared.slowest_worker()
        return slowest.versions if slowest else {}

    def wait_until_ready(self) -> None:
        """Wait for the workers, and then for a model, however long the store takes to have one.

        TorchServe's /ping says 200 with no model at all, so only a real prediction counts.
        """
        self._wait_for_workers()
        for _ in self._ticks():
            slowest = self._shared.slowest_worker()
            # After a refusal, an earlier version of that task is on its way.
            if slowest and slowest.versions and not slowest.refusals:
                self._has_predicted = self._probe(next(iter(slowest.versions)))
            if self._has_predicted:
                return

    def watch(self) -> NoReturn:
        """Wait until serving fails for good. TorchServe restarts its own workers."""
        ticks, wanted = self._ticks(_WATCH_SECONDS), self._config.batching.workers
        had, was_ready = wanted, True
        while True:
            workers, is_ready = next(ticks), self.is_ready()
            if workers < had:
                self._log(f"a worker died, leaving {workers} of {wanted}; starting another")
            if is_ready != was_ready:
                self._log("ready again" if is_ready else f"not ready: {self._obstacle()}")
            if self.pulse.silence > self._config.hang_seconds + _START_SECONDS:
                raise RelnetError(f"no request has had a reply for {self.pulse.silence:.0f} s")
            had, was_ready = workers, is_ready

    def drain(self) -> None:
        """Turn unready, serve on while load balancers notice, and finish what is waiting."""
        self._is_draining = True
        if not self._has_predicted:
            return
        self._log(f"draining for {self._config.drain_seconds:g} s")
        end = busy = time.monotonic() + self._config.drain_seconds
        # A request that waits for its batch to fill is in neither the queue nor a worker.
        quiet = self._config.batching.delay_ms / 1e3 + _SETTLE_SECONDS
        for _ in self._ticks():
            now = time.monotonic()
            if now > end and not self._is_idle():
                busy = now
            if now > busy + quiet:
                return
            if now > end + FINISH_SECONDS:
                self._log(f"still busy {FINISH_SECONDS} s after the drain; stopping anyway")
                return

    def _wait_for_workers(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        pids: set[int] = set()
        for workers in self._ticks():
            if workers >= self._config.batching.workers:
                return
            # TorchServe would restart a failing worker for minutes, and say nothing to clients.
            seen, pids = pids, self._torchserve.worker_pids()
            self._count_workers()
            if seen - pids:
                raise RelnetError("the worker died as it started; any cause it logged is above")
            if time.monotonic() > deadline:
                raise RelnetError(f"the workers did not start within {_START_SECONDS} seconds")

    def _ticks(self, seconds: float = _TICK_SECONDS) -> Iterator[int]:
        """Yield the number of live workers, again and again, and fail if none comes back."""
        last_seen = time.monotonic()
        while True:
            self._kill_hung_workers()
            self._note_room()
            if workers := self._count_workers():
                last_seen = time.monotonic()
            elif self._is_full:
                raise self._folder_error("is full, so no worker can start")
            elif time.monotonic() - last_seen > _START_SECONDS:
                raise RelnetError(f"no worker for {_START_SECONDS} seconds; any cause is above")
            if not (workers and self._has_predicted):  # Starting one has a limit of its own.
                self.pulse.excuse()
            yield workers
            time.sleep(seconds)

    def _count_workers(self) -> int:
        """Fail on what waiting cannot cure."""
        if not self._shared.is_whole():
            raise self._folder_error("has lost files that the workers need")
        self._torchserve.check_running()
        statuses = self._shared.statuses()
        for status in statuses:
            if status.error:
                raise InputError(status.error)
        return len(statuses)

    def _kill_hung_workers(self) -> None:
        for pid in self._watchdog.hung_workers():
            self._log(f"a worker was stuck for {self._config.hang_seconds:g} s; killing it")
            self._torchserve.kill_worker(pid)

    def _note_room(self) -> None:
        was_full, self._is_full = self._is_full, not has_room(self._shared.folder)
        if self._is_full and not was_full and self._shared.folder.exists():
            self._log(str(self._folder_error("is full, so no new model can be loaded")))

    def _folder_error(self, fault: str) -> RelnetError:
        return RelnetError(f"the temporary folder {self._shared.folder.parent} {fault}; {REMEDY}")

    def _probe(self, task: str) -> bool:
        """False means that it is worth asking again."""
        try:
            status, reply = self._frontend.probe(task)
        except NO_ANSWER:
            return False
        if status not in (200, 404, 503):  # The task may have gone, or clients filled the queue.
            cause = f"{status} {reply.decode(errors='replace')}"
            raise RelnetError(f"the first prediction for {task} failed: {cause}")
        return status == 200

    def _is_idle(self) -> bool:
        is_busy = any(map(self._shared.is_busy, self._shared.heartbeats()))
        if is_busy or not self._torchserve.are_workers_asleep():
            return False
        try:
            return self._frontend.queue_depth() == 0
        except NO_ANSWER:
            return False


@contextmanager
def running_server(
    store: Store, config: ServeConfig, log: Callable[[str], None]
) -> Iterator[Supervisor]:
    """Serve until the block ends. It begins at once, before the server is ready."""
    address = resolve(config.host)
    key_file = _checked_key_file(config, address)
    if config.timezone is not None:
        parse_zone(config.timezone)
    check_free(address, config.port, "--port")
    check_free(address, config.ops_port, "--ops-port")
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        shared, metrics = SharedFolder(folder / "shared").create(), folder / "metrics"
        metrics.mkdir()
        worker_config = WorkerConfig(
            folder=str(shared.folder),
            default_task=config.default_task,
            probe_token=secrets.token_hex(16),
            device=config.device,
            visible_devices=os.environ.get(VISIBLE_DEVICES),
            api_key_file=key_file,
            has_histories=config.histories is not None,
            timezone=config.timezone,
        )
        collectors = list[Collector]()
        if config.histories is not None:
            collectors.append(histories := Histories(shared, config, log))
            stack.enter_context(histories.running())
            if config.watch is not None:
                collectors.append(watching := Watching(histories, config, log))
                stack.enter_context(watching.running())
        torchserve = TorchServe(folder, worker_config, config, address=address, metrics=metrics)
        stack.callback(torchserve.stop)
        frontend = Frontend(torchserve.ports, worker_config.probe_token)
        if config.batching.workers > 1:
            stack.enter_context(waking_workers(shared, frontend))
        supervisor = Supervisor(torchserve, frontend, shared, config, log)
        stack.enter_context(supervisor.pulse.running())
        sync = Sync(store, shared, config, log)
        stack.enter_context(sync.running())
        collectors += Gauges(supervisor, shared, sync), frontend
        stack.enter_context(ops_server(address, config, supervisor, metrics, collectors))
        yield supervisor


def _checked_key_file(config: ServeConfig, address: str) -> str | None:
    if config.api_key_file is not None:
        read_keys(path := Path(config.api_key_file).absolute())
        return str(path)
    is_open = config.histories is not None and not ip_address(address).is_loopback
    if is_open and not config.histories_without_keys:
        raise InputError(
            f"on --host {config.host}, anyone who can reach the server could read --histories; "
            "give --api-key-file, or --histories-without-keys if a proxy checks who asks"
        )
    return None
