"""A clock that waits for the GPU, and the name of what is being timed."""

import platform
import re
import time
from collections.abc import Callable
from pathlib import Path

import torch

from relnet.runtime.resource_limits import allowed_cores


def seconds(call: Callable[[], object]) -> float:
    started = _now()
    call()
    return _now() - started


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def machine(device: str = "cpu") -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    cpu = f"{found[1] if found else platform.machine()}, {allowed_cores()} cores"
    gpu = f"{torch.cuda.get_device_name()}, " if device == "cuda" else ""
    return f"{gpu}{cpu}, torch {torch.__version__}"
