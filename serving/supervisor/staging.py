"""Archives on their way from the store to the workers: fetched, checked, and kept on disk."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping

from relnet.errors import ArchiveError, quote
from relnet.registry.archive import Archive
from relnet.registry.store import Store
from serving.protocol import LOAD_FAILED, DesiredState, SharedFolder

_RETRIED_REASONS = ("missing", "checksum")  # Someone may yet upload the right bytes.
_MAX_RETRY_SECONDS = 300  # After a failed load, the wait doubles up to this.
Name = tuple[str, str, str]  # Task, version and SHA-256.


class Staging:
    def __init__(self, store: Store, shared: SharedFolder, log: Callable[[str], None]) -> None:
        self.desired = DesiredState()
        self.refusals: Counter[tuple[str, str]] = Counter()  # By task and reason.
        self._store, self._shared, self._log = store, shared, log
        self._staged: set[Name] = set()
        self._refused: dict[Name, str] = {}
        self._retries: dict[Name, tuple[float, float]] = {}  # When it is due, and the last wait.
        self._has_new_files = False
        self._disk = threading.Lock()

    def stage(self, task: str, version: str, sha256: str) -> bool:
        """Have a version on disk for the workers, or say that it is refused."""
        name = (task, version, sha256)
        if self._refused.get(name) == LOAD_FAILED and time.monotonic() >= self._retries[name][0]:
            self._staged.discard(name)  # So that it is fetched and offered afresh.
        elif name in self._refused and self._refused[name] not in _RETRIED_REASONS:
            return False
        if name in self._staged and (self._shared.archives / sha256).exists():
            return True
        try:
            mar = self._store.fetch(*name)
            if (found := Archive.unpack(mar).description.version) != version:
                raise ArchiveError(f"the archive holds another version, {quote(found)}")
        except ArchiveError as error:
            self._refuse(name, error.reason, str(error))
            return False
        with self._disk:
            self._shared.write_archive(sha256, mar)
        self._staged.add(name)
        self._refused.pop(name, None)
        self._has_new_files = True
        return True

    def take_refusals(self, refusals: Mapping[str, list[str]]) -> bool:
        """Note what a worker could not load, and say whether any of it is new."""
        news = [name for name in self._staged if name[2] in refusals and name not in self._refused]
        for name in news:
            self._refuse(name, *refusals[name[2]])
        return bool(news)

    def publish(self, archives: dict[str, list[str]]) -> None:
        """Have workers serve these archives, and delete all others."""
        if self.desired.serial and archives == self.desired.archives and not self._has_new_files:
            return
        desired = DesiredState(serial=self.desired.serial + 1, archives=archives)
        with self._disk:
            self._shared.write_desired_state(desired)
            self.desired, self._has_new_files = desired, False
            self._keep_only({sha256 for listed in archives.values() for sha256 in listed})

    def close(self) -> None:
        """Write nothing more, so that the folder can be deleted while a download still hangs."""
        self._disk.acquire()

    def _keep_only(self, wanted: Collection[str]) -> None:
        self._staged = {name for name in self._staged if name[2] in wanted}
        for path in self._shared.archives.iterdir():
            if path.name not in wanted:
                path.unlink()

    def _refuse(self, name: Name, reason: str, message: str) -> None:
        task, version, _ = name
        if reason == LOAD_FAILED:
            wait = min(2 * self._retries.get(name, (0, 0.5))[1], _MAX_RETRY_SECONDS)
            self._retries[name] = (time.monotonic() + wait, wait)
            message += "; it will be tried again"
        if self._refused.get(name) != reason:
            self._refused[name] = reason
            self.refusals[task, reason] += 1
            self._log(f"refused {task} {version} ({reason}): {message}")
