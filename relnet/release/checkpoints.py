"""A run's checkpoint is kept in the store, where a job that is run again elsewhere finds it."""

import time
from collections.abc import Callable

from relnet.errors import ArchiveError, StoreError
from relnet.networks.training.checkpoint import Checkpoints, State, pack_state, unpack_state
from relnet.registry import layout
from relnet.registry.pruning import sweep_checkpoints
from relnet.registry.store import Store
from relnet.registry.versions import new_version


class StoredCheckpoints(Checkpoints):
    """Only a run with the same fingerprint goes on from one. No fault here ends a run."""

    def __init__(
        self, store: Store, task: str, fingerprint: str, seconds: float, log: Callable[[str], None]
    ) -> None:
        self._store, self._task, self._fingerprint = store, task, fingerprint
        self._seconds, self._log = seconds, log
        self._key = layout.checkpoint_key(task, fingerprint, new_version())
        self._saved_at = time.monotonic()

    def load(self) -> State | None:
        self._saved_at = time.monotonic()
        try:
            whole = [key for key in self._keys() if key.endswith(layout.CHECKPOINT_SUFFIX)]
            if whole and (data := self._store.objects.get(max(whole))) is not None:
                return unpack_state(data)
        except (StoreError, ArchiveError, ValueError) as error:
            self._warn(f"cannot read its checkpoint, so it starts again: {error}")
        return None

    def is_due(self) -> bool:
        return 0 < self._seconds <= time.monotonic() - self._saved_at

    def save(self, state: State) -> None:
        try:
            self._store.objects.put(self._key, pack_state(state))
        except StoreError as error:
            self._warn(f"cannot save a checkpoint, and trains on: {error}")
        self._saved_at = time.monotonic()

    def clear(self) -> None:
        """Delete this run's checkpoints, and any that the task's other runs have abandoned."""
        try:
            for key in self._keys():
                self._store.objects.delete(key)
            sweep_checkpoints(self._store, self._task)
        except StoreError as error:
            self._warn(f"cannot delete its checkpoint: {error}")

    def _keys(self) -> list[str]:
        """Each attempt at the run has its own, and a killed one may leave a part of a file."""
        keys = self._store.objects.keys(layout.checkpoints_folder(self._task))
        return [key for key in keys if self._fingerprint in key]

    def _warn(self, message: str) -> None:
        self._log(f"warning: {self._task}: {message}")
