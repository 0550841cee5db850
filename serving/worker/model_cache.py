"""A worker's models. They are loaded beside the batches, and swapped in between two of them."""

import contextlib
import os
import time
from typing import TYPE_CHECKING, NoReturn

from relnet.answering.predictor import Predictor
from relnet.errors import ArchiveError
from relnet.registry.archive import Archive
from relnet.runtime.failures import is_gpu_failure, is_out_of_memory
from serving.protocol import LOAD_FAILED, DesiredState, SharedFolder, WorkerStatus
from serving.worker import metrics
from serving.worker.request import Models

if TYPE_CHECKING:
    import torch

_POLL_SECONDS = 0.1


class ModelCache:
    def __init__(self, shared: SharedFolder, device: "torch.device | str") -> None:
        self.models = Models()
        self._shared, self._device = shared, device
        self._serial: int | None = None
        self._loaded: dict[str, tuple[str, Predictor]] = {}  # With its archive's SHA-256.
        self._refusals: dict[str, list[str]] = {}

    def follow(self) -> NoReturn:
        while True:
            time.sleep(_POLL_SECONDS)
            with contextlib.suppress(OSError):  # Such as a full disk. The next look tries again.
                self.update()

    def update(self) -> None:
        """Load what is now wanted, and say how that went."""
        desired = self._shared.read_desired_state()
        if desired.serial == self._serial:
            return
        self._refusals = {key: why for key, why in self._refusals.items() if why[0] != LOAD_FAILED}
        best = {task: self._best(task, archives) for task, archives in desired.archives.items()}
        self._loaded = {task: found for task, found in best.items() if found}
        for task, (_, predictor) in self._loaded.items():
            metrics.start_at_zero(task, predictor.usual)
        self.models = Models({t: found[1] for t, found in self._loaded.items()}, list(best))
        self._write_status(desired)
        self._serial = desired.serial

    def _best(self, task: str, archives: list[str]) -> tuple[str, Predictor] | None:
        held = self._loaded.get(task)
        for sha256 in archives:
            if held and held[0] == sha256:
                break
            if sha256 not in self._refusals and (predictor := self._load(sha256)):
                return sha256, predictor
        return held if archives else None

    def _load(self, sha256: str) -> Predictor | None:
        try:
            mar = (self._shared.archives / sha256).read_bytes()
            return Predictor.load_and_check(Archive.unpack(mar), self._device)
        except FileNotFoundError:
            pass  # The desired state has moved on, or will once the file is fetched again.
        except ArchiveError as error:
            cause = error.__context__ or error
            if is_out_of_memory(cause) or is_gpu_failure(cause):
                self._refusals[sha256] = [LOAD_FAILED, repr(cause)]  # The archive may be good.
            else:
                self._refusals[sha256] = [error.reason, str(error)]
        except Exception as error:  # Such as a read error, or a GPU with no room.
            self._refusals[sha256] = [LOAD_FAILED, repr(error)]
        return None

    def _write_status(self, desired: DesiredState) -> None:
        wanted = {sha256 for archives in desired.archives.values() for sha256 in archives}
        self._refusals = {key: why for key, why in self._refusals.items() if key in wanted}
        status = WorkerStatus(
            pid=os.getpid(),
            serial=desired.serial,
            versions={task: predictor.version for task, (_, predictor) in self._loaded.items()},
            archives={task: sha256 for task, (sha256, _) in self._loaded.items()},
            refusals=self._refusals,
        )
        self._shared.write_status(status)
