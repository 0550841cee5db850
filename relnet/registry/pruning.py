"""Deleting from a store. A record goes before its archive, the reverse of how they were written."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from relnet.errors import ArchiveError, InputError
from relnet.registry import layout
from relnet.registry.store import Store, VersionRecord
from relnet.registry.versions import version_time

_ABANDONED = timedelta(days=1)  # Younger leftovers may belong to an upload that is under way.
_CHECKPOINT_LIFE = timedelta(days=7)  # From the start of the attempt that saved it.


def prune(store: Store, task: str, keep: int, *, dry_run: bool = False) -> Iterator[str]:
    """Delete all but the newest versions and those in use, and yield each as it goes."""
    records, needed = store.records([task]), _needed(store, task)
    for record in records[: max(0, len(records) - keep)]:
        if record.version not in needed and (dry_run or _delete(store, record)):
            yield record.version
    if not dry_run:
        _sweep(store, task, needed)
        sweep_checkpoints(store, task)


def sweep_checkpoints(store: Store, task: str) -> None:
    """Delete the checkpoints of runs that were cut off, and that no one has run again."""
    for key in store.objects.keys(layout.checkpoints_folder(task)):
        if (started := version_time(key)) and datetime.now(UTC) - started > _CHECKPOINT_LIFE:
            store.objects.delete(key)


def remove_version(store: Store, task: str, version: str) -> None:
    record = store.record(task, version)
    if version in _needed(store, task) or not _delete(store, record):
        raise InputError(
            f"{version} is the current version of {task}, or the one that a rollback needs; "
            "promote another first"
        )


def remove_task(store: Store, task: str) -> None:
    """Have servers drop a task, and delete every version of it."""
    keys = store.objects.keys(f"{layout.TASKS}{task}/")
    keys += store.objects.keys(layout.checkpoints_folder(task))
    if not keys:
        raise InputError(f"the store {store.location} has no task {task}; see `relnet list`")
    store.objects.put(layout.removal_key(task), b"")
    for key in sorted(
        keys, key=lambda key: (key != layout.pointer_key(task), key.endswith(".mar"))
    ):
        store.objects.delete(key)


def _needed(store: Store, task: str) -> set[str]:
    """Return the current version, and those that a rollback would try."""
    if (pointer := store.pointer(task)) is None:
        return set()
    fallback = store.fallback(task, pointer.previous)
    # The nearest is kept even if it cannot be read here, since a later release may have written it.
    return {pointer.version, *pointer.previous[:1], *([fallback.version] if fallback else [])}


def _delete(store: Store, record: VersionRecord) -> bool:
    """Delete a version, unless it was put to use in the meantime."""
    task, version, mar = record.task, record.version, None
    with contextlib.suppress(ArchiveError):
        mar = store.fetch(task, version, record.sha256)
    if _is_in_use(store, record):
        return False
    store.objects.delete(layout.record_key(task, version))
    store.objects.delete(layout.archive_key(task, version))
    if mar and _is_in_use(store, record):
        store.restore(record, mar)
        return False
    return True


def _is_in_use(store: Store, record: VersionRecord) -> bool:
    pointer = store.pointer(record.task)
    return pointer is not None and record.version in (pointer.version, *pointer.previous[:1])


def _sweep(store: Store, task: str, needed: set[str]) -> None:
    """Delete what killed runs left: probes, half-written files, and archives without a record."""
    folder = layout.versions_folder(task)
    names = {key.removeprefix(folder) for key in store.objects.keys(folder)}
    for name in names:
        stem, made = name.removesuffix(".mar"), version_time(name)
        is_orphan = stem != name and f"{stem}.json" not in names and stem not in needed
        if (is_orphan or name.startswith(".")) and made and datetime.now(UTC) - made > _ABANDONED:
            store.objects.delete(folder + name)
