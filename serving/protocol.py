"""What the supervisor and its workers tell each other, through files in the server's folder."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec

WORKER_CONFIG_FILE = "relnet-worker.json"
PROBE_HEADER = "x-relnet-probe"


@dataclass(frozen=True, kw_only=True)
class WorkerConfig:
    """It travels in the one `.mar` that the supervisor gives to TorchServe."""

    folder: str  # The `SharedFolder`.
    default_task: str | None
    probe_token: str  # Secret, so that no client can keep its requests out of the metrics.
    device: str = "cpu"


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
        try:
            os.kill(self.pid, 0)
        except OSError:
            return False
        return True


class SharedFolder:
    """The folder that both sides use. A reader never sees half of a file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.archives, self._statuses = folder / "archives", folder / "statuses"
        self._desired, self._busy = folder / "desired.json", folder / "busy"

    def create(self) -> Self:
        self.archives.mkdir(parents=True)
        self._statuses.mkdir()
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
                    path.unlink()  # Before another process is given its number.
        return statuses

    def slowest_worker(self) -> WorkerStatus | None:
        """Return the status of the live worker that is furthest behind."""
        return min(
            (r for r in self.statuses() if not r.error), key=lambda r: r.serial, default=None
        )

    @contextlib.contextmanager
    def answering(self) -> Iterator[None]:
        """Mark a batch as under way. The mark is a lock, so it ends if its worker dies."""
        with self._busy.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield

    def is_answering(self) -> bool:
        with self._busy.open("a+b", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


def _write(path: Path, data: bytes) -> None:
    partial = path.with_suffix(".partial")
    partial.write_bytes(data)
    partial.replace(path)
