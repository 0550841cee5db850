"""Settings for a whole process: when it ends, and how it frees memory."""

import ctypes
import multiprocessing
import os
import platform
import threading

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
_MIB = 2**20


def follow_parent() -> None:
    """End this worker process when its parent ends, even if that was killed outright."""

    def wait(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=wait, args=[multiprocessing.parent_process()], daemon=True).start()


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        # By default, what one update frees goes back to the kernel, and the next update pays a
        # page fault for every 4 KiB of it.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
        mallopt(_M_TRIM_THRESHOLD, 512 * _MIB)
