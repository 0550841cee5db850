"""The usual way to write a Relation Network, and the baseline of every speed ratio.

Each story is padded to `story_len` sentences, and g is called once per pair of slots, in float32.
Shapes: B batch, S sentence slots, W words, V text vector, O object, H hidden width.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from relnet import RelationNet


def literal_loop(net: RelationNet, story_BSW: Tensor, question_BW: Tensor) -> Tensor:
    batch, slots = len(story_BSW), net.story_len
    story_BSW = F.pad(story_BSW, (0, 0, 0, slots - story_BSW.shape[1]))
    _, (sentence_states, _) = net.story_rnn(net.emb(story_BSW.flatten(0, 1)))
    _, (question_states, _) = net.question_rnn(net.emb(question_BW))
    sentences_BSV, question_BV = sentence_states[-1].view(batch, slots, -1), question_states[-1]
    slots_BSS = torch.eye(slots, device=story_BSW.device).expand(batch, -1, -1)
    objects = torch.cat([sentences_BSV, slots_BSS], dim=2).unbind(1)

    total_BH = question_BV.new_zeros(batch, net.g4.out_features)
    for left_BO in objects:
        for right_BO in objects:
            hidden_BH = torch.cat([left_BO, right_BO, question_BV], dim=1)
            for layer in (net.g1, net.g2, net.g3, net.g4):
                hidden_BH = layer(hidden_BH).relu()
            total_BH = total_BH + hidden_BH
    logits_BA: Tensor = net.f3(net.f2(net.f1(total_BH).relu()).relu())
    return logits_BA
