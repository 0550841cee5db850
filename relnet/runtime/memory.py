"""Telling a lack of memory from other failures."""

import torch


def is_out_of_memory(error: BaseException) -> bool:
    """torch has a type of its own only for the GPU's allocator. The others raise RuntimeError."""
    signs = ("can't allocate memory", "out of memory", "bad_alloc", "ALLOC_FAILED")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )
