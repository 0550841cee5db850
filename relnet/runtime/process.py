"""Settings for a whole process. The library applies only `disable_triton`, and only for a GPU."""

import ctypes
import multiprocessing
import os
import platform
import sys
import threading

from relnet.runtime.resource_limits import allowed_cores

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
_MIB = 2**20


def tune_process(threads: int | None = None) -> None:
    """By default, keep torch's threads, but no more than the cores that are really allowed."""
    import torch

    torch.set_flush_denormal(True)  # A confident model makes many, and they are slow on a CPU.
    torch.set_num_threads(threads or min(torch.get_num_threads(), allowed_cores()))
    disable_triton()
    keep_freed_memory()


def tune_torch_if_loaded(threads: int | None = None) -> None:
    """Call this once a model is loaded. A compiled one has no use for torch."""
    if "torch" in sys.modules:
        tune_process(threads)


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


def disable_triton() -> None:
    """Keep to torch's built-in GPU kernels, which need no C compiler or Python headers.

    torch 2.13 compiles a Triton kernel for any batched outer product. The backward passes of the
    decoder and of the reader both have those.
    """
    import torch

    if native := getattr(torch.backends, "python_native", None):  # Older releases have none.
        native.triton.enabled = False
