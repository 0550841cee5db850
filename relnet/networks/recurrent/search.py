"""Beam search for the likeliest answers.

Shapes: B batch, C candidates, K answers side by side, Y symbols of an answer.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from relnet.networks.recurrent.decoder import Choices, Decoder
from relnet.networks.recurrent.tokens import first_of_each
from relnet.text.vocabulary import PADDING


class Beams(NamedTuple):
    answers_BKY: Tensor  # Likeliest first, and padded after their end.
    log_probs_BK: Tensor
    # At an item's last symbol: the story token that it most likely ends at. Below 0, a class.
    sources_BKY: Tensor


@torch.no_grad()
def search(decoder: Decoder, choices: Choices, *, width: int, max_symbols: int) -> Beams:
    """An answer that has not ended within `max_symbols` is cut off there."""
    symbols_BC, end = choices.symbols_BC, decoder.symbols_A[0]
    leader_BC = first_of_each(symbols_BC)
    candidates = symbols_BC.shape[1]
    progress = decoder.start(choices)
    answers_BKY = sources_BKY = symbols_BC.new_zeros(len(symbols_BC), 1, 0)
    totals_BK = choices.question_BH.new_zeros(len(symbols_BC), 1, dtype=torch.float64)
    ended_BK = totals_BK.bool()
    stay_C = totals_BK.new_full((candidates,), -math.inf)  # An ended answer has one way on.
    stay_C[0] = 0
    for length in range(1, max_symbols + 1):
        log_probs_BKC = decoder.next_log_probs(choices, progress)
        probs_BKC = log_probs_BKC.double().softmax(dim=2)
        merged_BKC = torch.zeros_like(probs_BKC).scatter_add(
            2, leader_BC[:, None].expand_as(probs_BKC), probs_BKC
        )
        longer_BKC = totals_BK[..., None] + stay_C.where(ended_BK[..., None], merged_BKC.log())
        totals_BK, best_BK = longer_BKC.flatten(1).topk(min(width, longer_BKC[0].numel()))
        parent_BK = best_BK // candidates
        was_ended_BK = ended_BK.gather(1, parent_BK)
        symbol_BK = symbols_BC.gather(1, best_BK % candidates).masked_fill(was_ended_BK, PADDING)
        log_probs_BKC = log_probs_BKC.take_along_dim(parent_BK[..., None], dim=1)
        progress = progress.take(parent_BK)
        source_BK = decoder.extend_path(choices, progress, log_probs_BKC, symbol_BK).argmax(dim=2)
        answers_BKY = _extended(answers_BKY, parent_BK, symbol_BK)
        sources_BKY = _extended(sources_BKY, parent_BK, source_BK - len(decoder.symbols_A))
        ended_BK = was_ended_BK | (symbol_BK == end) | totals_BK.isinf()
        if length == max_symbols or ended_BK.all():
            break
        progress = decoder.advance(choices, progress, log_probs_BKC, symbol_BK)
    return Beams(answers_BKY, totals_BK, sources_BKY)


def _extended(rows_BKY: Tensor, parent_BK: Tensor, next_BK: Tensor) -> Tensor:
    kept_BKY = rows_BKY.take_along_dim(parent_BK[..., None], dim=1)
    return torch.cat([kept_BKY, next_BK[..., None]], dim=2)
