"""Settings for a whole process. The commands and the server apply them; the library never does."""

import ctypes
import platform

import torch

from relnet.runtime.resource_limits import allowed_cores

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
_MIB = 2**20


def tune_process(threads: int | None = None) -> None:
    """By default, keep torch's threads, but no more than the cores that are really allowed."""
    torch.set_flush_denormal(True)  # A confident model makes many, and they are slow on a CPU.
    torch.set_num_threads(threads or min(torch.get_num_threads(), allowed_cores()))
    if platform.libc_ver()[0] == "glibc":
        # By default, what one update frees goes back to the kernel, and the next update pays a
        # page fault for every 4 KiB of it.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
        mallopt(_M_TRIM_THRESHOLD, 512 * _MIB)
