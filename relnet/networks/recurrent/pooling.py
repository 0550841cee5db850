"""Forming every pair of nodes and pooling the pairs of each receiver: a step's largest tensors.

The gradient is written by hand. Autograd transposes the thin products into layouts that took
twice as long on a CPU, over the whole update.
Shapes: B batch, I receivers, J senders, P = B I J pairs, G pair width, K pools.
"""

from typing import Any

import torch
from torch import Tensor

from relnet.networks.recurrent.constants import GATE


def pool_pairs(
    links_BIJG: Tensor,
    receivers_BIG: Tensor,
    senders_BJG: Tensor,
    w_KG: Tensor,
    bias_KBIJ: Tensor,
    gains_BIJG: Tensor | None = None,
) -> Tensor:
    """Return K weighted sums over j of `ReLU(links[i, j] + receivers[i] + gains[i, j] senders[j])`.

    The weights come from the logits `w @ pair + bias`: a softmax over j for each pool but the
    last, which has a sigmoid gate. The result is (B, I, K, G).
    """
    inputs = links_BIJG, receivers_BIG, senders_BJG, w_KG, bias_KBIJ, gains_BIJG
    if not torch.is_grad_enabled():
        pairs_BIJG, weights_BIKJ = _pairs_and_weights(*inputs)
        return weights_BIKJ @ pairs_BIJG
    pooled_BIKG: Tensor = _Pool.apply(*inputs)  # type: ignore[no-untyped-call]
    return pooled_BIKG


def _pairs_and_weights(*inputs: Any) -> tuple[Tensor, Tensor]:
    links_BIJG, receivers_BIG, senders_BJG, w_KG, bias_KBIJ, gains_BIJG = inputs
    pairs_BIJG: Tensor = links_BIJG + receivers_BIG.unsqueeze(2)
    if gains_BIJG is None:
        pairs_BIJG.add_(senders_BJG.unsqueeze(1)).relu_()
    else:
        pairs_BIJG.addcmul_(gains_BIJG, senders_BJG.unsqueeze(1)).relu_()
    logits_KP = torch.addmm(bias_KBIJ.flatten(1), w_KG, pairs_BIJG.flatten(0, 2).T)
    heads, gate = logits_KP.view_as(bias_KBIJ).tensor_split([-1])
    weights_KBIJ = torch.cat([heads.softmax(dim=3), gate.sigmoid_().mul_(GATE)])
    return pairs_BIJG, weights_KBIJ.permute(1, 2, 0, 3).contiguous()


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        _, _, senders_BJG, w_KG, _, gains_BIJG = inputs
        pairs_BIJG, weights_BIKJ = _pairs_and_weights(*inputs)
        ctx.save_for_backward(pairs_BIJG, weights_BIKJ, w_KG, senders_BJG, gains_BIJG)
        return weights_BIKJ @ pairs_BIJG

    @staticmethod
    def backward(ctx: Any, d_pooled_BIKG: Tensor) -> tuple[Tensor | None, ...]:
        pairs_BIJG, weights_BIKJ, w_KG, senders_BJG, gains_BIJG = ctx.saved_tensors
        d_logits_BIKJ = weights_BIKJ * (pairs_BIJG @ d_pooled_BIKG.mT).mT
        heads, gate = d_logits_BIKJ[:, :, :-1], d_logits_BIKJ[:, :, -1]
        heads.addcmul_(weights_BIKJ[:, :, :-1], heads.sum(dim=3, keepdim=True), value=-1)
        gate.mul_(1 - weights_BIKJ[:, :, -1] / GATE)
        d_logits_KP = d_logits_BIKJ.permute(2, 0, 1, 3).flatten(1)

        d_pairs_BIJG = weights_BIKJ.mT @ d_pooled_BIKG
        d_pairs_BIJG.flatten(0, 2).addmm_(d_logits_KP.T, w_KG)
        torch.ops.aten.threshold_backward(d_pairs_BIJG, pairs_BIJG, 0, grad_input=d_pairs_BIJG)
        return (
            d_pairs_BIJG,
            d_pairs_BIJG.sum(dim=2),
            (d_pairs_BIJG if gains_BIJG is None else d_pairs_BIJG * gains_BIJG).sum(dim=1),
            d_logits_KP @ pairs_BIJG.flatten(0, 2),
            d_logits_KP.view(-1, *pairs_BIJG.shape[:3]),
            None if gains_BIJG is None else d_pairs_BIJG * senders_BJG[:, None],
        )
