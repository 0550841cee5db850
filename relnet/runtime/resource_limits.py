"""The cores and the memory that this process may really use: a container's, not its host's."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/")


def allowed_cores(root: Path = _ROOT) -> int:
    """Return the cores that it may run on, or its cgroups' quota if less, rounded to nearest."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    shares = [float(cores or 1)]
    for group in _groups("cpu", root):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                shares.append(quota / period)
    return max(1, math.floor(min(shares) + 0.5))


def allowed_memory(root: Path = _ROOT) -> int:
    """Return the machine's memory in bytes, or its cgroups' limit if less."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _groups("memory", root):
        limits += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """Yield the folder of each cgroup that it is in, of either version, and of their parents.

    A container may see its own group at the top, under a path that is its host's and not there.
    """
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            top = root / "sys/fs/cgroup" / (controller if controllers else "")
            yield from (top / level for level in (group, *group.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """Return the numbers in these files, without the `max` or -1 that means no limit."""
    return [int(word) for name in names for word in _read(group / name).split() if word.isdigit()]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
