"""Muon (Jordan et al., 2024): momentum whose update is made nearly orthogonal.

`torch.optim.Muon` always works in bfloat16, which is some 35 times slower than float32 on a
CPU that lacks it. Shapes: M matrices of one shape, R rows, C columns.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ_STEPS = 5
_A, _B, _C = 3.4445, -4.7750, 2.0315  # The published quintic: steep at zero, so few steps do.


class Muon:
    def __init__(
        self, matrices: Iterable[nn.Parameter], *, weight_decay: float, dtype: torch.dtype
    ) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[_wide(matrix).shape].append(matrix)
        self._groups = [
            (group, group[0].new_zeros(len(group), *shape)) for shape, group in by_shape.items()
        ]
        self._weight_decay = weight_decay
        self._dtype = dtype

    def state(self) -> list[Tensor]:
        return [momentum_MRC for _, momentum_MRC in self._groups]

    @torch.no_grad()
    def step(self, rate: Tensor) -> None:
        """The rate is a tensor, so that a CUDA graph can replay the step at another."""
        kept = 1 - rate * self._weight_decay
        for group, momentum_MRC in self._groups:
            grads_MRC = torch.stack(
                [_wide(torch.zeros_like(m) if m.grad is None else m.grad) for m in group]
            )
            momentum_MRC.lerp_(grads_MRC, 1 - _MOMENTUM)
            nesterov_MRC = grads_MRC.lerp_(momentum_MRC, _MOMENTUM)
            updates_MRC = orthogonalise(nesterov_MRC.to(self._dtype)).to(grads_MRC.dtype)
            scale = 0.2 * grads_MRC.shape[2] ** 0.5  # Gives the size of an AdamW update.
            for matrix, update_RC in zip(group, updates_MRC.mul_(rate).unbind(), strict=True):
                _wide(matrix).mul_(kept).sub_(update_RC, alpha=scale)


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def orthogonalise(matrices_MRC: Tensor) -> Tensor:
    """Move every singular value near to 1, and keep the singular vectors."""
    if matrices_MRC.shape[1] > matrices_MRC.shape[2]:
        return orthogonalise(matrices_MRC.mT).mT  # The Gram matrix of the short side is cheaper.
    x_MRC: Tensor = matrices_MRC / matrices_MRC.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram_MRR = x_MRC @ x_MRC.mT
        polynomial_MRR = torch.baddbmm(gram_MRR, gram_MRR, gram_MRR, beta=_B, alpha=_C)
        x_MRC = torch.baddbmm(x_MRC, polynomial_MRR, x_MRC, beta=_A)
    return x_MRC
