"""The part of a Relation Network that fits into any network: g, summed over the pairs of a set.

Shapes: B batch, S slots for objects, N real objects in the batch, P pairs, O object, V query,
H hidden width.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# On a CPU, g runs on this many pairs at a time, so that each layer's output is still in the
# cache when the next one reads it.
_CPU_PAIRS = 2048


class RelationLayer(nn.Module):
    """The sum of `g(object i, object j, query)` over all ordered pairs, i = j included.

    `g` is the linear layers `g1`, `g2` and so on, one for each of `widths` and each followed by
    ReLU. The paper's `f` is whatever takes the result. Under `torch.autocast`, `g1` and the sum
    keep their precision.
    """

    def __init__(
        self, object_size: int, query_size: int = 0, *, widths: Sequence[int] = (256,) * 4
    ) -> None:
        super().__init__()
        if not widths:
            raise ValueError("g needs at least one layer, but widths is empty")
        self.object_size, self.query_size, self.widths = object_size, query_size, tuple(widths)
        self.g1 = nn.Linear(2 * object_size + query_size, widths[0])
        for index in range(1, len(widths)):
            self.add_module(f"g{index + 1}", nn.Linear(widths[index - 1], widths[index]))

    def forward(
        self, objects: Tensor, mask: Tensor | None = None, query: Tensor | None = None
    ) -> Tensor:
        """Return (B, H) for `objects` (B, S, O) and, if the layer takes one, `query` (B, V).

        `mask` (B, S) is true for real objects. The others cost nothing, and take no part.
        """
        is_real_BS = (objects.new_ones(objects.shape[:2]) if mask is None else mask).bool()
        self._check_shapes(objects, is_real_BS, query)
        with torch.autocast(objects.device.type, enabled=False):
            owner_N = is_real_BS.nonzero()[:, 0]
            left_NH, right_NH = self._g1_per_object(objects[is_real_BS], owner_N, query)
        return self._sum_g(left_NH, right_NH, is_real_BS)

    def forward_fixed(self, objects: Tensor, mask: Tensor, query: Tensor | None = None) -> Tensor:
        """As `forward`, but g also runs on padding, so that no shape depends on the mask."""
        self._check_shapes(objects, mask, query)
        with torch.autocast(objects.device.type, enabled=False):
            owner_N = torch.arange(mask.numel(), device=mask.device) // mask.shape[1]
            parts = self._g1_per_object(objects.flatten(0, 1), owner_N, query)
        left_BSH, right_BSH = (part.unflatten(0, mask.shape) for part in parts)
        hidden_BSSH = self._rest_of_g(left_BSH[:, :, None] + right_BSH[:, None])
        is_pair_BSS1 = (mask[:, :, None] & mask[:, None, :])[..., None]
        return hidden_BSSH.masked_fill(~is_pair_BSS1, 0).sum(dim=(1, 2), dtype=left_BSH.dtype)

    def _check_shapes(self, objects: Tensor, mask: Tensor, query: Tensor | None) -> None:
        if objects.dim() != 3:
            raise ValueError(f"expected objects (batch, set, vector), got {tuple(objects.shape)}")
        wanted = {
            "objects": (*objects.shape[:2], self.object_size),
            "mask": tuple(objects.shape[:2]),
            "query": (len(objects), self.query_size) if self.query_size else None,
        }
        for (name, shape), given in zip(wanted.items(), (objects, mask, query), strict=True):
            if (found := None if given is None else tuple(given.shape)) != shape:
                raise ValueError(f"expected {name} of shape {shape}, got {found}")

    def _g1_per_object(
        self, objects_NO: Tensor, owner_N: Tensor, query_BV: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Return two parts such that g1(object i, object j, query) = left[i] + right[j]."""
        weight, size = self.g1.weight, self.object_size
        left_HO, right_HO, asked_HV = weight.tensor_split([size, 2 * size], dim=1)
        objects_NO = objects_NO.to(weight.dtype)
        asked: Tensor = self.g1.bias
        if query_BV is not None:
            asked_BH = F.linear(query_BV.to(weight.dtype), asked_HV, asked)
            asked = asked_BH.index_select(0, owner_N)
        return F.linear(objects_NO, left_HO) + asked, F.linear(objects_NO, right_HO)

    def _sum_g(self, left_NH: Tensor, right_NH: Tensor, is_real_BS: Tensor) -> Tensor:
        """Run the rest of g on every ordered pair of real objects, and sum per set."""
        row_BS = is_real_BS.flatten().cumsum(0).view_as(is_real_BS) - 1
        is_pair_BSS = is_real_BS[:, :, None] & is_real_BS[:, None, :]
        owner_P, i_P, j_P = is_pair_BSS.nonzero(as_tuple=True)
        pairs_3P = torch.stack([owner_P, row_BS[owner_P, i_P], row_BS[owner_P, j_P]])

        total_BH = left_NH.new_zeros(len(is_real_BS), self.widths[-1])
        chunks = pairs_3P.split(_CPU_PAIRS, dim=1) if left_NH.is_cpu else [pairs_3P]
        for owners, lefts, rights in chunks:
            # index_select, because the gradient of `left_NH[lefts]` is summed in a random order.
            hidden_PH = left_NH.index_select(0, lefts).add_(right_NH.index_select(0, rights))
            total_BH = total_BH.index_add(0, owners, self._rest_of_g(hidden_PH).to(total_BH.dtype))
        return total_BH

    def _rest_of_g(self, hidden: Tensor) -> Tensor:
        for number in range(2, len(self.widths) + 1):
            hidden = getattr(self, f"g{number}")(hidden.relu_())
        return hidden.relu_()
