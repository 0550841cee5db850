"""How much each sentence bears on an answer.

A gradient finds the sentences that support the answer or compete with it. Ablation finds those that
the answer needs, but misses a fact that another repeats. So the two are added.
Shapes: B batch, S sentence slots, W words, T tokens, H width, Y symbols of an answer.
"""

import torch
from torch import Tensor

from relnet.networks.recurrent.constants import (
    MAX_ABLATIONS,
    MIN_LOG_ODDS,
    NOISE_FLOOR,
    STATE_SCALE,
    TINY,
)
from relnet.networks.recurrent.decoder import Choices
from relnet.networks.recurrent.net import RecurrentRelationNet
from relnet.networks.recurrent.tokens import Tokens
from relnet.text.vocabulary import PADDING


def weigh_sentences(
    net: RecurrentRelationNet,
    story_BSW: Tensor,
    question_BW: Tensor,
    table: Tensor | None,
    answers_BY: Tensor,
) -> Tensor:
    """Return each sentence's share of the gradient, plus its share of the falls, as (B, S)."""
    gradients_BS = _gradients(net, Tokens.of(story_BSW, question_BW, table), answers_BY)
    falls_BS = torch.zeros_like(gradients_BS)
    has_others_B = story_BSW.any(dim=2).sum(dim=1) > 1
    rows_B = torch.arange(len(story_BSW), device=story_BSW.device)
    with torch.no_grad():
        whole_B = _log_odds(net, net.choices(story_BSW, question_BW, table), answers_BY)
        for slot_B in gradients_BS.argsort(dim=1, descending=True).T[:MAX_ABLATIONS]:
            rest_BSW = story_BSW.clone()
            rest_BSW[rows_B[has_others_B], slot_B[has_others_B]] = PADDING
            without_B = _log_odds(net, net.choices(rest_BSW, question_BW, table), answers_BY)
            falls_BS[rows_B, slot_B] = (whole_B - without_B.clamp(min=MIN_LOG_ODDS)).relu()
    shares_BS = gradients_BS / gradients_BS.sum(dim=1, keepdim=True).clamp(min=TINY)
    return shares_BS + falls_BS / (falls_BS.sum(dim=1, keepdim=True) + NOISE_FLOOR)


def _gradients(net: RecurrentRelationNet, tokens: Tokens, answers_BY: Tensor) -> Tensor:
    """Return the size of each answer's gradient with respect to each sentence's word states."""
    known_U = net.known_words(tokens)
    states_TH = net.reader(tokens, known_U)
    scaled_TH = states_TH.where(
        tokens.node_T[:, None] == 0, states_TH * STATE_SCALE
    ).requires_grad_()
    log_odds_B = _log_odds(net, net.reason(tokens, known_U, scaled_TH), answers_BY)
    (gradient_TH,) = torch.autograd.grad(log_odds_B.sum(), scaled_TH)
    return tokens.node_sums(gradient_TH.square()).sum(dim=2).sqrt()[:, 1:]


def _log_odds(net: RecurrentRelationNet, choices: Choices, answers_BY: Tensor) -> Tensor:
    # That an answer has ended says little about the story, unless it is empty.
    counted_BY = (answers_BY != PADDING) & (answers_BY != net.decoder.symbols_A[0])
    counted_BY[:, 0] = True
    return (net.decoder.log_odds(choices, answers_BY) * counted_BY).sum(dim=1)
