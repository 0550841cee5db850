"""How much each sentence bears on an answer.

Shapes: B batch, N nodes, T tokens, H width, Y symbols of an answer.
"""

import torch
from torch import Tensor

from relnet.models.encoding import PADDING
from relnet.models.recurrent.net import RecurrentRelationNet
from relnet.models.recurrent.tokens import Tokens

# Where the model is sure, its gradient is flat for the very facts that made it so. With the story
# half faded, both facts of bAbI's task 2 were in the top three for 98% of validation questions,
# against 82%.
_FADE = 0.5


def weigh_nodes(net: RecurrentRelationNet, tokens: Tokens, answers_BY: Tensor) -> Tensor:
    """Return the size of each answer's gradient with respect to each node's word states (B, N)."""
    known_U = net.known_words(tokens)
    states_TH = net.reader(tokens, known_U)
    faded_TH = states_TH.where(tokens.node_T[:, None] == 0, states_TH * _FADE).requires_grad_()
    log_odds_BY = net.decoder.log_odds(net.reason(tokens, known_U, faded_TH), answers_BY)
    # That an answer has ended says little about the story.
    counted_BY = (answers_BY != PADDING) & (answers_BY != net.decoder.symbols_A[0])
    (gradient_TH,) = torch.autograd.grad((log_odds_BY * counted_BY).sum(), faded_TH)
    squares: Tensor = gradient_TH.new_zeros(tokens.lengths_BN.numel())
    squares.index_add_(0, tokens.row_T, gradient_TH.square().sum(dim=1))
    return squares.sqrt().view_as(tokens.lengths_BN)
