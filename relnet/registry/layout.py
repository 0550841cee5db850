"""The store's keys."""

from relnet.errors import InputError, quote
from relnet.registry.versions import is_version

TASKS = "tasks/"
CHECKPOINTS, CHECKPOINT_SUFFIX = "checkpoints/", ".safetensors"


def pointer_key(task: str) -> str:
    return f"{TASKS}{task}/current.json"


def versions_folder(task: str) -> str:
    return f"{TASKS}{task}/versions/"


def archive_key(task: str, version: str) -> str:
    return f"{_stem(task, version)}.mar"


def record_key(task: str, version: str) -> str:
    return f"{_stem(task, version)}.json"


def checkpoints_folder(task: str) -> str:
    """Outside the task's own folder, so that servers do not see a task before it has a model."""
    return f"{CHECKPOINTS}{task}/"


def checkpoint_key(task: str, fingerprint: str, started: str) -> str:
    return f"{checkpoints_folder(task)}{fingerprint}-{started}{CHECKPOINT_SUFFIX}"


def removal_key(task: str) -> str:
    """Without this mark, servers take a pointer that has gone for a fault, and serve on."""
    return f"removed/{task}"


def _stem(task: str, version: str) -> str:
    if not is_version(version):
        raise InputError(f"{quote(version)} is not a version; see `relnet list`")
    return f"{versions_folder(task)}{version}"
