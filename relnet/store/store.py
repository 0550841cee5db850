"""Tasks, their versions, and the pointer that says which version is current.

    tasks/<task>/versions/<version>.mar     the archive
    tasks/<task>/versions/<version>.json    its record
    tasks/<task>/current.json               the pointer

They are written in that order, so whatever a reader finds refers only to whole objects.
"""

import contextlib
import hashlib
import json
import re
import secrets
from dataclasses import dataclass
from typing import Any

from relnet.archive import Archive, Description
from relnet.errors import ArchiveError, InputError, StoreError, quote
from relnet.model_card import model_card
from relnet.records import NewerFormat, Record, dump_record, load_record
from relnet.store.objects import Objects
from relnet.tasks import is_task_name, task_order
from relnet.versions import is_version

_POINTER_KEY = re.compile(r"tasks/([^/]+)/current\.json")
_RECORD_KEY = re.compile(r"tasks/([^/]+)/versions/([^/]+)\.json")


@dataclass(frozen=True, kw_only=True)
class VersionRecord:
    task: str
    version: str
    model: str
    sha256: str
    fingerprint: str  # Equal for runs with the same data, settings and release.
    metrics: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Pointer:
    version: str
    sha256: str
    previous: list[str]  # The versions that were current before, newest first.
    held: bool


class Store:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.location = objects.location

    def check_writable(self, task: str) -> None:
        """Fail now if `add` or `promote` would fail for this task after its training."""
        probe = f"tasks/{task}/versions/.probe-{secrets.token_hex(4)}"
        self._objects.put(probe, b"")
        # Keys that may write but not delete are enough to publish; readers ignore the probe.
        with contextlib.suppress(StoreError):
            self._objects.delete(probe)
        self.pointer(task)

    def add(self, archive: Archive) -> VersionRecord:
        """Store a new version, without making it current."""
        description = archive.description
        mar = archive.pack(model_card(description))
        record = VersionRecord(
            task=description.task,
            version=description.version,
            model=description.model,
            sha256=hashlib.sha256(mar).hexdigest(),
            fingerprint=_fingerprint(description),
            metrics=description.metrics,
        )
        stem = _stem(record.task, record.version)
        self._objects.put(f"{stem}.mar", mar)
        self._objects.put(f"{stem}.json", dump_record(record))
        return record

    def promote(self, record: VersionRecord) -> None:
        old = self.pointer(record.task)
        pointer = Pointer(
            version=record.version,
            sha256=record.sha256,
            previous=[old.version, *old.previous] if old else [],
            held=False,
        )
        self._objects.put(_pointer_key(record.task), dump_record(pointer))

    def pointer(self, task: str) -> Pointer | None:
        return self._read(Pointer, _pointer_key(task))

    def tasks(self) -> list[str]:
        """Return the tasks that have a current version."""
        matches = filter(None, map(_POINTER_KEY.fullmatch, self._objects.keys("tasks/")))
        return sorted((match[1] for match in matches if is_task_name(match[1])), key=task_order)

    def records(self, tasks: list[str] | None = None) -> list[VersionRecord]:
        """Return every version of these tasks, or of all: by task, then oldest first."""
        matches = filter(None, map(_RECORD_KEY.fullmatch, self._objects.keys("tasks/")))
        records = [
            self._read(VersionRecord, match[0])
            for match in matches
            if is_task_name(match[1])
            and is_version(match[2])
            and (tasks is None or match[1] in tasks)
        ]
        return sorted(filter(None, records), key=lambda r: (task_order(r.task), r.version))

    def download(self, task: str, version: str | None = None) -> bytes:
        """Return a version's `.mar`, the current one by default, checked against its SHA-256."""
        wanted = self._current(task) if version is None else self._record(task, version)
        key = f"{_stem(task, wanted.version)}.mar"
        mar = self._objects.get(key)
        if mar is None or hashlib.sha256(mar).hexdigest() != wanted.sha256:
            fault = "is missing" if mar is None else "does not match its SHA-256"
            raise ArchiveError(f"{self.location}/{key} {fault}; train {task} again")
        return mar

    def load(self, task: str, version: str | None = None) -> Archive:
        return Archive.unpack(self.download(task, version))

    def _current(self, task: str) -> Pointer:
        if pointer := self.pointer(task):
            return pointer
        others = ", ".join(self.tasks()) or "no models"
        raise InputError(
            f"the store {self.location} has no model for {task} (it has {others}); "
            "check --store, or run `relnet train`"
        )

    def _record(self, task: str, version: str) -> VersionRecord:
        if record := self._read(VersionRecord, f"{_stem(task, version)}.json"):
            return record
        raise InputError(
            f"the store {self.location} has no version {version} of {task}; see `relnet list`"
        )

    def _read(self, kind: type[Record], key: str) -> Record | None:
        data = self._objects.get(key)
        try:
            return None if data is None else load_record(kind, data)
        except NewerFormat as error:
            raise StoreError(f"cannot read {self.location}/{key}: {error}") from None
        except ValueError as error:
            raise StoreError(
                f"{self.location}/{key} is damaged: {error}; restore it, or delete it and "
                "train that task again"
            ) from None


def _pointer_key(task: str) -> str:
    return f"tasks/{task}/current.json"


def _stem(task: str, version: str) -> str:
    if not is_version(version):
        raise InputError(f"{quote(version)} is not a version; see `relnet list`")
    return f"tasks/{task}/versions/{version}"


def _fingerprint(description: Description) -> str:
    inputs = [
        description.data["sha256"],
        description.unordered_answers,
        description.spec.get("keep_case", False),
        description.training["settings"],
        description.relnet_version,
    ]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
