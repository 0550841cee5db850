"""Telling a lack of memory, or a GPU's fault, from other failures. It does not import torch."""

import sys


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a type of its own only for the GPU's allocator. The others raise RuntimeError."""
    signs = ("can't allocate memory", "out of memory", "bad_alloc", "ALLOC_FAILED")
    return (
        isinstance(error, MemoryError)
        or _is_torchs(error, "OutOfMemoryError")
        or (isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs))
    )


def is_gpu_memory(error: BaseException) -> bool:
    """Of a lack of memory, say whether it is the GPU's."""
    return _is_torchs(error, "OutOfMemoryError") or "CUDA" in str(error)


def is_gpu_failure(error: BaseException) -> bool:
    return _is_torchs(error, "AcceleratorError")


def _is_torchs(error: BaseException, kind: str) -> bool:
    return isinstance(error, getattr(sys.modules.get("torch"), kind, ()))
