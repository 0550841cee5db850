"""From word ids to a state for each word in its sentence.

Shapes: T tokens, U terms, R real nodes, W words, D directions, H width, E one direction's width,
G gates (3 E), C token features.
"""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from relnet.networks.recurrent.constants import NORM_EPSILON, Column
from relnet.networks.recurrent.tokens import Tokens

_INIT_STD, _FEATURE_STD = 0.5, 0.15
_OWN_STD = 0.3  # Smaller, because a name's random initial vector only helps memorisation.
# Of a feature in a whole node, so that text without its capitals or commas can still be read.
_FEATURE_DROPOUT = 0.2
_ENCODER_DROPOUT = 0.3


class Reader(nn.Module):
    def __init__(
        self,
        word_size: int,
        width: int,
        slots: int,
        feature_sizes: Sequence[int] = (),
        encoder_width: int = 0,
    ) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.randn(width) * _INIT_STD)
        self.words = nn.Embedding(word_size, width, padding_idx=0)
        self.slots = nn.Embedding(slots, width)
        self.rnn = nn.GRU(width, width // 2, bidirectional=True)
        self.norm = nn.LayerNorm(width, NORM_EPSILON)
        with torch.no_grad():
            self.words.weight.mul_(_OWN_STD)
            self.slots.weight.mul_(_INIT_STD)
        self.features = nn.Embedding(sum(feature_sizes), width) if feature_sizes else None
        if self.features is not None:
            nn.init.normal_(self.features.weight, std=_FEATURE_STD)
            self.firsts_C: Tensor
            firsts = torch.tensor([0, *accumulate(feature_sizes[:-1])])
            self.register_buffer("firsts_C", firsts, persistent=False)
            self.dropout_C: Tensor
            dropout = torch.full(firsts.shape, _FEATURE_DROPOUT)
            self.register_buffer("dropout_C", dropout, persistent=False)
        self.encoded = nn.Linear(encoder_width, width) if encoder_width else None
        self.noise = 1.0  # Its deviation in training, on an encoder's vectors, whose own is near 1.
        self.shuffled_share = 0.0  # See `shuffled_order`.

    @torch.no_grad()
    def rely_on(self, feature: int) -> None:
        """Never drop this feature, and start its vectors as large as those of the question."""
        assert self.features is not None
        self.dropout_C[feature] = 0
        vectors = self.features.weight.tensor_split(self.firsts_C[1:].tolist())[feature]
        vectors.mul_(_INIT_STD / _FEATURE_STD)

    def forward(self, tokens: Tokens, known_U: Tensor) -> Tensor:
        """Return word states (T, H). Id 0 in `known_U` is a word without a vector of its own."""
        slot_U = tokens.question_slots(self.slots.num_embeddings)
        if self.encoded is not None:
            # A word's own vector, and its place in the question, would change with the wording.
            known_U, slot_U = torch.zeros_like(known_U), slot_U.clamp(max=1)
        terms_UH = self.shared + self.words(known_U) + self.slots(slot_U)
        term_T = tokens.term_T
        if self.features is not None:  # They differ between the tokens of a term.
            terms_UH = terms_UH.index_select(0, term_T) + self._features(tokens, self.features)
            if self.encoded is not None:
                terms_UH = terms_UH + self.encoded(self.encoder_vectors(tokens))
            term_T = torch.arange(len(term_T), device=term_T.device)
        order_T = self.shuffled_order(tokens)
        term_T = term_T if order_T is None else term_T[order_T]
        states_TH: Tensor = self.norm(run_gru(self.rnn, terms_UH, term_T, tokens))
        return states_TH if order_T is None else states_TH.index_select(0, order_T.argsort())

    def shuffled_order(self, tokens: Tokens) -> Tensor | None:
        """Return the order in which the GRU takes the tokens, if training shuffles some texts.

        An encoder's vectors already say what part each word plays. A GRU that went by their
        places instead would fail on other syntax, such as the passive.
        """
        if not (self.training and self.shuffled_share):
            return None
        lengths_R, row_T = tokens.lengths_BN.flatten(), tokens.row_T
        is_chosen_R = torch.rand(len(lengths_R), device=row_T.device) < self.shuffled_share
        is_moved_T = is_chosen_R[row_T] & (tokens.position_T < lengths_R[row_T])  # Not padding.
        keys_T = torch.rand(len(row_T), device=row_T.device, dtype=torch.float64)
        return (2 * row_T + keys_T.where(is_moved_T, 1)).argsort(stable=True)

    def encoder_vectors(self, tokens: Tokens) -> Tensor:
        """Return each token's vector, with noise and dropout in training."""
        assert tokens.columns_TC is not None
        assert self.encoded is not None
        width = self.encoded.in_features
        if (vectors_TE := tokens.encoded_TE) is None:
            packed = tokens.columns_TC[:, Column.FEATURES + len(self.firsts_C) :].contiguous()
            vectors_TE = packed.view(torch.float16)[:, :width].float()
        if self.training:
            # One shift for a whole sentence, since rewording moves all its vectors together.
            shifts_RE = vectors_TE.new_empty(tokens.lengths_BN.numel(), width)
            shifts_TE = shifts_RE.normal_(std=self.noise).index_select(0, tokens.row_T)
            vectors_TE = nn.functional.dropout(vectors_TE + shifts_TE, _ENCODER_DROPOUT)
        return vectors_TE

    def categories(self, tokens: Tokens) -> Tensor:
        """Return each token's rows of the features' embedding, with dropout in training."""
        assert tokens.columns_TC is not None
        categories_TC = tokens.columns_TC[:, Column.FEATURES :][:, : len(self.firsts_C)]
        if self.training:
            shape = tokens.lengths_BN.numel(), categories_TC.shape[1]
            is_kept = torch.rand(shape, device=categories_TC.device) >= self.dropout_C
            categories_TC = categories_TC * is_kept.index_select(0, tokens.row_T)
        return categories_TC + self.firsts_C

    def _features(self, tokens: Tokens, vectors: nn.Embedding) -> Tensor:
        categories_TC = self.categories(tokens)
        # As a product, whose gradient is far quicker on a CPU than that of a lookup.
        one_hots = vectors.weight.new_zeros(len(categories_TC), vectors.num_embeddings)
        return one_hots.scatter_(1, categories_TC, 1) @ vectors.weight


def run_gru(rnn: nn.GRU, terms_UH: Tensor, term_T: Tensor, tokens: Tokens) -> Tensor:
    """Return what `rnn` gives for each node's text, given its terms' vectors, as (T, H).

    It takes half the time of `rnn` itself on a CPU: inputs are projected once per term and not
    per token, and the two directions step together.
    """
    w_in_DGH, w_state_DGE, b_in_DG, b_state_DG = (
        torch.stack([getattr(rnn, f"{name}_l0{way}") for way in ("", "_reverse")])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    order_DT, batch_sizes = tokens.reading_order()
    terms_DUG = torch.baddbmm(b_in_DG[:, None], terms_UH.expand(2, -1, -1), w_in_DGH.mT)
    inputs_DTG = _select_per_direction(terms_DUG, term_T[order_DT])

    sizes = [2 * rnn.hidden_size, rnn.hidden_size]
    b_state_D1G, w_state_DEG = b_state_DG[:, None], w_state_DGE.mT
    inputs = (part.split(batch_sizes, dim=1) for part in inputs_DTG.split(sizes, dim=2))
    state_DRE, states = terms_UH.new_zeros(2, batch_sizes[0], rnn.hidden_size), []
    for rows, gates_in, new_in in zip(batch_sizes, *inputs, strict=True):
        if rows < state_DRE.shape[1]:  # Shorter texts have ended.
            state_DRE = state_DRE[:, :rows]
        gates, new = torch.baddbmm(b_state_D1G, state_DRE, w_state_DEG).split_with_sizes(sizes, 2)
        reset, keep = (gates + gates_in).sigmoid_().chunk(2, dim=2)
        state_DRE = new_in.addcmul(reset, new).tanh_().lerp(state_DRE, keep)
        states.append(state_DRE)
    places_DT = torch.arange(order_DT.shape[1], device=order_DT.device).expand(2, -1)
    back_DT = order_DT.new_empty(order_DT.shape).scatter_(1, order_DT, places_DT)
    states_DTE = _select_per_direction(torch.cat(states, dim=1), back_DT)
    return states_DTE.transpose(0, 1).flatten(1)


def _select_per_direction(values: Tensor, rows_DT: Tensor) -> Tensor:
    onward_T, back_T = rows_DT.unbind()
    flat_T = torch.cat([onward_T, back_T + values.shape[1]])
    return values.flatten(0, 1).index_select(0, flat_T).view(2, -1, values.shape[2])
