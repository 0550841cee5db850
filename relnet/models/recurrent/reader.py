"""From word ids to a state for each word in its sentence.

Shapes: T tokens, U terms, R real nodes, W words, D directions, H width, E one direction's width,
G gates (3 E).
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from relnet.models.recurrent.tokens import Tokens

_INIT_STD = 0.5
_OWN_STD = 0.3  # Smaller, since what a name starts with is only noise to memorise stories by.


class Reader(nn.Module):
    def __init__(self, word_size: int, width: int, slots: int) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.randn(width) * _INIT_STD)
        self.words = nn.Embedding(word_size, width, padding_idx=0)
        self.slots = nn.Embedding(slots, width)
        self.rnn = nn.GRU(width, width // 2, bidirectional=True)
        self.norm = nn.LayerNorm(width)
        with torch.no_grad():
            self.words.weight.mul_(_OWN_STD)
            self.slots.weight.mul_(_INIT_STD)

    def forward(self, tokens: Tokens, known_U: Tensor) -> Tensor:
        """Return word states (T, H). Id 0 in `known_U` is a word without a vector of its own."""
        slot_U = tokens.question_slots(self.slots.num_embeddings)
        terms_UH = self.shared + self.words(known_U) + self.slots(slot_U)
        lengths_R = tokens.lengths_BN[tokens.lengths_BN > 0]
        states_TH: Tensor = self.norm(run_gru(self.rnn, terms_UH, tokens.term_T, lengths_R))
        return states_TH


def run_gru(rnn: nn.GRU, terms_UH: Tensor, term_T: Tensor, lengths_R: Tensor) -> Tensor:
    """Return what `rnn` gives for the texts `terms_UH[term_T].split(lengths_R)`, as (T, H).

    It takes half the time of `rnn` itself on a CPU: inputs are projected once per term and not
    per token, and the two directions step together.
    """
    w_in_DGH, w_state_DGE, b_in_DG, b_state_DG = (
        torch.stack([rnn.get_parameter(f"{name}_l0{way}") for way in ("", "_reverse")])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    order_DT, batch_sizes = _reading_order(lengths_R)
    terms_DUG = torch.baddbmm(b_in_DG[:, None], terms_UH.expand(2, -1, -1), w_in_DGH.mT)
    inputs_DTG = _select_per_direction(terms_DUG, term_T[order_DT])

    sizes = [2 * rnn.hidden_size, rnn.hidden_size]
    state_DRE, states = terms_UH.new_zeros(2, len(lengths_R), rnn.hidden_size), []
    for input_DRG in inputs_DTG.split(batch_sizes, dim=1):
        state_DRE = state_DRE[:, : input_DRG.shape[1]]  # Shorter texts have ended.
        gates_in, new_in = input_DRG.split(sizes, dim=2)
        gates, new = torch.baddbmm(b_state_DG[:, None], state_DRE, w_state_DGE.mT).split(sizes, 2)
        reset, keep = (gates + gates_in).sigmoid().chunk(2, dim=2)
        state_DRE = new_in.addcmul(reset, new).tanh().lerp(state_DRE, keep)
        states.append(state_DRE)
    states_DTE = _select_per_direction(torch.cat(states, dim=1), order_DT.argsort(dim=1))
    return states_DTE.transpose(0, 1).flatten(1)


def _reading_order(lengths_R: Tensor) -> tuple[Tensor, list[int]]:
    """Return the order in which each direction takes the tokens, and how many at each step."""
    ends_R1 = lengths_R.cumsum(0)[:, None]
    steps_W = torch.arange(int(lengths_R.max()), device=lengths_R.device)
    tokens_RWD = torch.stack([ends_R1 - lengths_R[:, None] + steps_W, ends_R1 - 1 - steps_W], 2)
    packed = pack_padded_sequence(
        tokens_RWD, lengths_R.cpu(), batch_first=True, enforce_sorted=False
    )
    return packed.data.T, packed.batch_sizes.tolist()


def _select_per_direction(values: Tensor, rows_DT: Tensor) -> Tensor:
    flat_T = torch.cat([rows_DT[0], rows_DT[1] + values.shape[1]])
    return values.flatten(0, 1).index_select(0, flat_T).view(2, -1, values.shape[2])
