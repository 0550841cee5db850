"""Tasks, their versions, and the pointer that says which version is current.

An archive is written first, then its record, and the pointer last, so whatever a reader finds
refers only to whole objects. The pointer is replaced only if no one else has moved it.
"""

import contextlib
import hashlib
import os
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relnet.errors import ArchiveError, InputError, StoreError, quote
from relnet.files.folder import FolderObjects
from relnet.files.objects import Objects, check_size
from relnet.registry import layout
from relnet.registry.archive import Archive
from relnet.registry.fingerprint import archive_fingerprint, validation_fingerprint
from relnet.registry.json_records import (
    STORE_FORMAT,
    NewerFormat,
    Record,
    convert,
    dump_record,
    load_fields,
)
from relnet.registry.pointer import Pointer, promoted, rolled_back
from relnet.registry.versions import is_version, new_version
from relnet.tasks import is_task_name, task_order

DEFAULT_STORE = "relnet-store"

_ATTEMPTS = 50  # Each that fails means that another writer has succeeded.
_REREAD_SECONDS = (0.02, 0.05, 0.15)


class UnreadableRecord(StoreError):
    """The store answered, but with something damaged or of a newer format."""


@dataclass(frozen=True, kw_only=True)
class VersionRecord:
    task: str
    version: str
    model: str
    valid_data: str | None = None  # Equal where validation accuracies can be compared.
    sha256: str
    fingerprint: str  # Equal for runs with the same data, settings and learner.
    metrics: dict[str, Any]
    parent: str | None = None  # The version whose weights its training started from.


class Store:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self.location = objects.location

    def check_writable(self, task: str) -> None:
        """Fail now if `add` or `promote` would fail for this task after its training."""
        probe = f"{layout.versions_folder(task)}.probe-{new_version()}"
        self.objects.put(probe, b"")
        # Keys that may write but not delete are enough to publish; readers ignore the probe.
        with contextlib.suppress(StoreError):
            self.objects.delete(probe)
        self.pointer(task)

    def add(self, archive: Archive) -> VersionRecord:
        """Store a version, without making it current. Storing the same one again does no harm."""
        description = archive.description
        task, version = description.task, description.version
        check_size(
            "the model", sum(map(len, [*archive.contents.values(), dump_record(description)]))
        )
        identity = archive.files, archive_fingerprint(description)
        with contextlib.suppress(InputError, ArchiveError, UnreadableRecord):  # Absent or broken.
            stored = self.load(task, version)
            if (stored.files, archive_fingerprint(stored.description)) != identity:
                raise StoreError(f"{self.location} has another model as {task} {version}")
            return self.record(task, version)
        mar = archive.pack()
        record = VersionRecord(
            task=task,
            version=version,
            model=description.model,
            valid_data=validation_fingerprint(description),
            sha256=hashlib.sha256(mar).hexdigest(),
            fingerprint=identity[1],
            metrics=dict(description.metrics),
            parent=description.parent,
        )
        self.objects.put(layout.archive_key(task, version), mar)
        self.objects.put(layout.record_key(task, version), dump_record(record))
        return record

    def promote(
        self, record: VersionRecord, allow: Callable[[Pointer | None], bool] = lambda old: True
    ) -> bool:
        """Make a version current and end any hold, if `allow` agrees with what it replaces."""
        mar = self.fetch(record.task, record.version, record.sha256)

        def move(old: Pointer | None) -> Pointer | None:
            if not allow(old):
                return None
            is_same = old and (old.version, old.sha256) == (record.version, record.sha256)
            return old if old and is_same and not old.held else promoted(old, *_named(record))

        if self._move(record.task, move) is None:
            return False
        self.restore(record, mar)
        with contextlib.suppress(StoreError):
            if self.was_removed(record.task):
                self.objects.delete(layout.removal_key(record.task))
        return True

    def rollback(self, task: str) -> Pointer:
        """Go back to the version before, and hold the task there."""
        seen = self.current(task)
        if (record := self.fallback(task, seen.previous)) is None:
            raise InputError(f"{task} has no earlier version to go back to; see `relnet list`")
        mar = self.fetch(task, *_named(record))
        undone = self.find_record(task, seen.version)
        back = rolled_back(seen, *_named(record), undone.fingerprint if undone else None)
        if self._move(task, lambda old: back if old == seen else None) is None:
            raise StoreError(f"someone else has just changed {task}; see `relnet list --history`")
        self.restore(record, mar)
        return back

    def restore(self, record: VersionRecord, mar: bytes) -> None:
        """Put back a version that was pruned just as it became current.

        Whoever moves the pointer and whoever prunes each check after their own write, so one of
        the two must see the other's.
        """
        stored = self.objects.keys(layout.versions_folder(record.task))
        for key, data in (
            (layout.archive_key(record.task, record.version), mar),
            (layout.record_key(record.task, record.version), dump_record(record)),
        ):
            if key not in stored:
                self.objects.put(key, data)

    def pointer(self, task: str) -> Pointer | None:
        return self._read_pointer(layout.pointer_key(task))[0]

    def current(self, task: str) -> Pointer:
        if pointer := self.pointer(task):
            return pointer
        others = ", ".join(self.tasks()) or "no models"
        raise InputError(
            f"the store {self.location} has no model for {task} (it has {others}); "
            "check --store, or run `relnet train`"
        )

    def names(self) -> list[str]:
        """Return the tasks that have a folder, whether or not anything in it is current."""
        return sorted(filter(is_task_name, self.objects.folders(layout.TASKS)), key=task_order)

    def tasks(self) -> list[str]:
        """Return the tasks that have a current version."""
        return [t for t in self.names() if self.objects.get(layout.pointer_key(t)) is not None]

    def was_removed(self, task: str) -> bool:
        return self.objects.get(layout.removal_key(task)) is not None

    def record(self, task: str, version: str) -> VersionRecord:
        key = layout.record_key(task, version)
        if (record := self._parse(VersionRecord, key, self.objects.get(key))) is None:
            raise InputError(
                f"the store {self.location} has no version {version} of {task}; see `relnet list`"
            )
        if (record.task, record.version) != (task, version):
            raise UnreadableRecord(f"{self.location}/{key} describes another version; delete it")
        return record

    def find_record(self, task: str, version: str) -> VersionRecord | None:
        """Return None for one that is missing or unreadable."""
        with contextlib.suppress(InputError, UnreadableRecord):
            return self.record(task, version)
        return None

    def records(
        self,
        tasks: list[str] | None = None,
        on_unreadable: Callable[[UnreadableRecord], None] = lambda error: None,
    ) -> list[VersionRecord]:
        """Return every readable version of these tasks, or of all: by task, then oldest first."""
        records = []
        for task in self.names() if tasks is None else sorted(tasks, key=task_order):
            folder = layout.versions_folder(task)
            keys = (key.removeprefix(folder) for key in self.objects.keys(folder))
            versions = (key.removesuffix(".json") for key in keys if key.endswith(".json"))
            for version in sorted(filter(is_version, versions)):
                try:
                    records.append(self.record(task, version))
                except UnreadableRecord as error:
                    on_unreadable(error)
                except InputError:  # Pruned since it was listed.
                    continue
        return records

    def fallback(self, task: str, versions: Iterable[str]) -> VersionRecord | None:
        """Return the first of these versions that is still there, and whole."""
        for version in versions:
            with contextlib.suppress(InputError, ArchiveError, UnreadableRecord):
                self.load(task, version)
                return self.record(task, version)
        return None

    def fetch(self, task: str, version: str, sha256: str) -> bytes:
        key = layout.archive_key(task, version)
        mar, remedy = self.objects.get(key), f"roll {task} back, or train it again"
        if mar is None:
            raise ArchiveError(f"{self.location}/{key} is missing; {remedy}", "missing")
        if hashlib.sha256(mar).hexdigest() != sha256:
            fault = "does not match its SHA-256"
            raise ArchiveError(f"{self.location}/{key} {fault}; {remedy}", "checksum")
        return mar

    def download(self, task: str, version: str | None = None) -> bytes:
        """Return a version's `.mar`, the current one by default, checked against its SHA-256."""
        wanted = self.current(task) if version is None else self.record(task, version)
        return self.fetch(task, *_named(wanted))

    def load(self, task: str, version: str | None = None) -> Archive:
        return Archive.unpack(self.download(task, version))

    def _move(self, task: str, move: Callable[[Pointer | None], Pointer | None]) -> Pointer | None:
        """Write what `move` makes of the pointer, asking again if another writer came first."""
        key = layout.pointer_key(task)
        for attempt in range(_ATTEMPTS):
            old, data = self._read_pointer(key)
            new = move(old)
            if new is None or new is old or self.objects.replace(key, data, dump_record(new)):
                return new
            time.sleep(random.uniform(0, min(0.02 * attempt, 0.5)))
        raise StoreError(f"{self.location}/{key} keeps changing; try again when fewer runs write")

    def _read_pointer(self, key: str) -> tuple[Pointer | None, bytes | None]:
        """Look again at one that seems damaged: some S3 servers show an object half written."""
        for pause in _REREAD_SECONDS:
            data = self.objects.get(key)
            with contextlib.suppress(UnreadableRecord):
                return self._parse(Pointer, key, data), data
            time.sleep(pause)
        data = self.objects.get(key)
        return self._parse(Pointer, key, data), data

    def _parse(self, kind: type[Record], key: str, data: bytes | None) -> Record | None:
        try:
            return None if data is None else convert(load_fields(data, STORE_FORMAT), kind)
        except NewerFormat as error:
            raise UnreadableRecord(f"cannot read {self.location}/{key}: {error}") from None
        except ValueError as error:
            raise UnreadableRecord(
                f"{self.location}/{key} is damaged: {error}; restore it, or delete it and "
                "train that task again"
            ) from None


def _named(wanted: Pointer | VersionRecord) -> tuple[str, str]:
    return wanted.version, wanted.sha256


def open_store(location: str) -> Store:
    """Open a folder or `s3://bucket/prefix`. Nothing is created until the first write."""
    scheme, _, rest = location.partition("://")
    if rest and scheme.lower() == "s3":
        from relnet.files.s3 import S3Objects  # Training into a folder needs no boto3.

        bucket, _, prefix = rest.partition("/")
        return Store(S3Objects(bucket, prefix))
    # A mistyped bucket must not become a folder that vanishes with its container.
    if not location.strip() or "://" in location or location.lower().startswith("s3:"):
        raise InputError(f"{quote(location)} is not a store; use a folder or s3://bucket/prefix")
    folder = os.path.expanduser(location)  # noqa: PTH111 (pathlib's raises on "~typo")
    return Store(FolderObjects(Path(folder)))
