"""The pair step of Palm et al., 2018, repeated with shared weights.

Shapes: B batch, N nodes (I as receivers, J as senders), H width, G pair width, K pools, S steps.
"""

from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn

from relnet.networks.recurrent.constants import (
    MASKED,
    NORM_EPSILON,
    POOLS,
    REACH,
    TO_FACT,
    TO_QUESTION,
    UNLINKED,
)
from relnet.networks.recurrent.pooling import pool_pairs

# Each attention head's initial penalty for a sentence of distance, as in ALiBi.
_SLOPES = (0.0, 0.1, 0.3, 0.6)


class Noise(NamedTuple):
    logits_BIJ: Tensor
    # A saturated sigmoid ignores noise in its logit, so each step's gated sum is scaled too.
    gates_BSN: Tensor


class Relations(nn.Module):
    def __init__(self, width: int, pair_width: int, steps: int, follow_matches: bool) -> None:
        super().__init__()
        self.steps = steps
        # The deviation of the training noise on attention logits. Without it, a model can rely on
        # a word being in only two sentences, and fail once there is a third.
        self.noise = 0.0
        self.receiver = nn.Linear(width, pair_width)
        self.sender = nn.Linear(width, pair_width, bias=False)
        self.match = nn.Linear(pair_width, pair_width, bias=False)
        self.order = nn.Embedding(TO_QUESTION + 1, pair_width)
        nn.init.normal_(self.order.weight, std=0.3)
        self.attend = nn.Linear(pair_width, POOLS)
        self.slopes = nn.Parameter(torch.tensor(_SLOPES))
        # The second layer of g. It is linear, so it can follow the pooling and skip the pairs.
        self.message = nn.Linear(POOLS * pair_width, width)
        self.f_input = nn.Linear(width, 2 * width)
        self.f_state = nn.Linear(2 * width, 2 * width, bias=False)
        self.f_out = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width, NORM_EPSILON)
        self.gain = nn.Linear(pair_width, pair_width, bias=False) if follow_matches else None
        if self.gain is not None:
            nn.init.normal_(self.gain.weight, std=(3 / pair_width) ** 0.5)

    def forward(
        self, inputs_BNH: Tensor, matches_BIJG: Tensor, is_real_BN: Tensor, *, bfloat16: bool
    ) -> Tensor:
        """Return the nodes after the last step. `bfloat16` rounds f, the largest products."""
        index_N = torch.arange(is_real_BN.shape[1], device=is_real_BN.device)
        offset_IJ = index_N - index_N[:, None]
        links_BIJG = self.match(matches_BIJG).add_(self.order(_order_buckets(offset_IJ)))
        # As a sender, the question is never far away.
        bias_KBIJ = self._pool_bias(offset_IJ.abs() * (index_N > 0), is_real_BN)
        gains_BIJG = None
        if self.gain is not None:
            # What a sender should pass on depends on which of its words the two share. A sum is
            # slow to learn that choice, and a product is quick.
            gains_BIJG = self.gain(matches_BIJG).add_(1)
            # Short stories give no reason to ignore an unrelated sentence, and a long story then
            # drowns in them. So a pair's weight starts from the strength of its matches.
            strength_BIJ = (matches_BIJG * matches_BIJG).sum(dim=3) / matches_BIJG.shape[3]
            bias_KBIJ = bias_KBIJ + (strength_BIJ + UNLINKED).log()
        if noise := self.draw_noise(is_real_BN):
            bias_KBIJ = bias_KBIJ + noise.logits_BIJ
        given_BNH = self.f_input(inputs_BNH)
        nodes_BNH = inputs_BNH
        for step in range(self.steps):
            pooled = pool_pairs(
                links_BIJG,
                self.receiver(nodes_BNH),
                self.sender(nodes_BNH),
                self.attend.weight,
                bias_KBIJ,
                gains_BIJG,
            )
            if noise:
                heads, gated = pooled.tensor_split([POOLS - 1], dim=2)
                pooled = torch.cat([heads, gated * noise.gates_BSN[:, step, :, None, None]], dim=2)
            with torch.autocast(pooled.device.type, torch.bfloat16) if bfloat16 else nullcontext():
                both = torch.cat([self.message(pooled.flatten(2)), nodes_BNH], dim=2)
                change_BNH = self.f_out((self.f_state(both) + given_BNH).relu_())
            nodes_BNH = self.norm(nodes_BNH + change_BNH)
        return nodes_BNH

    def draw_noise(self, is_real_BN: Tensor) -> Noise | None:
        if not (self.training and self.noise):
            return None
        (examples, nodes), empty = is_real_BN.shape, self.slopes.new_empty
        return Noise(
            empty(examples, nodes, nodes).normal_(std=self.noise),
            empty(examples, self.steps, nodes).normal_(std=self.noise / 2).exp_(),
        )

    def _pool_bias(self, distance_IJ: Tensor, is_real_BN: Tensor) -> Tensor:
        """Favour the senders nearest to a receiver. For the question, those are the newest."""
        slopes_K111 = nn.functional.pad(self.slopes, (0, 1)).view(-1, 1, 1, 1)
        bias_K1IJ = self.attend.bias.view(-1, 1, 1, 1) - slopes_K111 * distance_IJ
        return bias_K1IJ.masked_fill(~is_real_BN[:, None], MASKED)


def _order_buckets(offset_IJ: Tensor) -> Tensor:
    buckets_IJ = offset_IJ.clamp(-REACH, REACH).add_(REACH)
    buckets_IJ[0, 1:].fill_(TO_FACT)
    buckets_IJ[1:, 0].fill_(TO_QUESTION)
    return buckets_IJ
