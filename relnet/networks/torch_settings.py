"""torch's settings for a whole process. Importing this does not import torch.

The library applies only `disable_triton`, and only for a GPU. The commands apply the rest.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

from relnet.runtime.process import keep_freed_memory
from relnet.runtime.resource_limits import allowed_cores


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


def thread_count() -> int:
    import torch

    return torch.get_num_threads()


def after_each_layer(call: Callable[[], None]) -> AbstractContextManager[object]:
    """Within the block, call this whenever any torch module has run."""
    from torch.nn.modules.module import register_module_forward_hook

    return register_module_forward_hook(lambda *_: call())


def disable_triton() -> None:
    """Keep to torch's built-in GPU kernels, which need no C compiler or Python headers.

    torch 2.13 compiles a Triton kernel for any batched outer product. The backward passes of the
    decoder and of the reader both have those.
    """
    import torch

    if native := getattr(torch.backends, "python_native", None):  # Older releases have none.
        native.triton.enabled = False
