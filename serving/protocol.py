"""What the server's processes tell each other, mostly through files in its folder."""

import contextlib
import fcntl
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec

WORKER_CONFIG_FILE = "relnet-worker.json"
PROBE_HEADER = "x-relnet-probe"
VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"
LOAD_FAILED = "load_failed"  # A refusal that the machine caused, and not the archive.
_MIN_FREE_BYTES = 2**20

Bounds = tuple[str | None, str | None]  # `since` and `until`, as they were asked for.


@dataclass(frozen=True, kw_only=True)
class WorkerConfig:
    """It travels in the one `.mar` that the supervisor gives to TorchServe."""

    folder: str  # The `SharedFolder`.
    default_task: str | None
    probe_token: str  # Secret, so that no client can keep its requests out of the metrics.
    device: str = "cpu"
    visible_devices: str | None = None  # The user's value, which Java may be unable to read.
    api_key_file: str | None = None
    has_histories: bool = False
    timezone: str | None = None


@dataclass(frozen=True, kw_only=True)
class HistoryJob:
    """What the supervisor tells the process of one history."""

    root: str
    name: str
    archive: str  # The model's file.
    address: str  # Where it is to take questions.
    poll_seconds: float
    windows: list[Bounds]  # Those to load before it is ready.
    most_bytes: float  # Of text, that it may hold.
    timezone: str | None


@dataclass(frozen=True, kw_only=True)
class HistoryStatus:
    """What that process reports, after each look at its log."""

    read_at: float = 0  # The Unix time at which it last had all of the log. 0 while it loads.
    is_outdated: bool = False  # The log was rewritten, so a new process must read it.
    is_asleep: bool = False  # Nobody has asked for a while, so it looks only when someone does.
    windows: list[Bounds] = field(default_factory=list)  # Those whose parts it holds.
    fault: str | None = None  # Why the last look failed.
    error: tuple[str, str] | None = None  # The type and message with which it has given up.


@dataclass(frozen=True, kw_only=True)
class DesiredState:
    """What workers should serve."""

    serial: int = 0  # 0 until the store has first been read.
    # The SHA-256 of each task's archives, best first. A task may have none that is usable.
    archives: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class WorkerStatus:
    """What one worker has loaded, or why it could not start."""

    pid: int
    serial: int = 0
    versions: dict[str, str] = field(default_factory=dict)  # By task.
    archives: dict[str, str] = field(default_factory=dict)  # Their SHA-256.
    refusals: dict[str, list[str]] = field(default_factory=dict)  # Reason and message, by SHA-256.
    error: str | None = None

    @property
    def alive(self) -> bool:
        return _is_alive(self.pid)


class SharedFolder:
    """The folder that both sides use. A reader never sees half of a file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.archives, self._statuses = folder / "archives", folder / "statuses"
        self._desired = folder / "desired.json"
        # An empty file for each worker. Its time is the heartbeat, and it is locked while busy.
        self.workers = folder / "workers"
        self.holding = folder / "holding"  # Locked between batches by workers that hold requests.
        self.histories = folder / "keeper"  # A socket, which gives the address of each history.

    def create(self) -> Self:
        self.archives.mkdir(parents=True)
        self._statuses.mkdir()
        self.workers.mkdir()
        self.holding.touch()
        self.write_desired_state(DesiredState())
        return self

    def write_archive(self, sha256: str, mar: bytes) -> None:
        _write(self.archives / sha256, mar)

    def write_desired_state(self, desired: DesiredState) -> None:
        _write(self._desired, msgspec.json.encode(desired))

    def read_desired_state(self) -> DesiredState:
        return msgspec.json.decode(self._desired.read_bytes(), type=DesiredState)

    def write_status(self, status: WorkerStatus) -> None:
        _write(self._statuses / f"{status.pid}.json", msgspec.json.encode(status))

    def statuses(self) -> list[WorkerStatus]:
        """Return those of live workers, and of any that said why it could not start."""
        statuses = []
        for path in self._statuses.glob("*.json"):
            with contextlib.suppress(FileNotFoundError):
                status = msgspec.json.decode(path.read_bytes(), type=WorkerStatus)
                if status.error or status.alive:
                    statuses.append(status)
                else:
                    # Before another process is given its number.
                    (self.workers / str(status.pid)).unlink(missing_ok=True)
                    path.unlink()
        return statuses

    def slowest_worker(self) -> WorkerStatus | None:
        """Return the status of the live worker that is furthest behind."""
        return min(
            (r for r in self.statuses() if not r.error), key=lambda r: r.serial, default=None
        )

    def heartbeats(self) -> dict[int, int]:
        """Return, for each live worker, a number that changes unless it is stuck."""
        beats = {}
        for path in self.workers.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if _is_alive(int(path.name)):
                    beats[int(path.name)] = path.stat().st_mtime_ns
        return beats

    def is_busy(self, pid: int) -> bool:
        return _is_locked(self.workers / str(pid))

    def is_holding(self) -> bool:
        return _is_locked(self.holding)

    def is_whole(self) -> bool:
        """Say whether all that the two sides need is still there."""
        fixed = (self.archives, self._statuses, self.workers, self.holding, self._desired)
        lost = [pid for pid in self.heartbeats() if not (self._statuses / f"{pid}.json").exists()]
        return all(path.exists() for path in fixed) and not any(map(_is_alive, lost))


def has_room(folder: Path) -> bool:
    try:
        return shutil.disk_usage(folder).free >= _MIN_FREE_BYTES
    except OSError:
        return False


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _is_locked(path: Path) -> bool:
    try:
        with path.open("r+b") as file:  # For writing too, because NFS locks nothing else.
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _write(path: Path, data: bytes) -> None:
    partial = path.with_suffix(".partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
