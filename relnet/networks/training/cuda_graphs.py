"""Replaying a step's thousand or so kernels with one launch."""

from collections.abc import Callable, Hashable

import torch


class CudaGraphs:
    """Steps share memory, so all that outlives one must be in tensors that were made before."""

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()  # The default stream cannot be captured.
        self._pool = torch.cuda.graph_pool_handle()
        self._warm: set[Hashable] = set()
        self._graphs: dict[Hashable, torch.cuda.CUDAGraph] = {}

    def run(self, key: Hashable, step: Callable[[], None]) -> None:
        """Take `step` once. Every step with this key must launch the very same kernels."""
        if key not in self._warm:
            # Libraries set up their handles and workspaces on first use, which no graph may hold.
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                step()
            torch.cuda.current_stream().wait_stream(self._stream)
            self._warm.add(key)
            return
        if key not in self._graphs:
            self._graphs[key] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graphs[key], self._pool, self._stream):
                step()  # Recorded, and not yet run.
        self._graphs[key].replay()
