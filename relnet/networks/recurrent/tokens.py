"""A batch's words without their padding, and which of them are the same word.

A node is the question or a sentence. A term is a word of one example, however often it occurs,
and a mention is a term within one node.
Shapes: B batch, S sentence slots, N nodes, R real nodes, W words, T tokens, U terms, M mentions,
P matches, L story tokens of one example, D reading directions, H width, E an encoder's width,
F distinct tokens, C columns of their table, K kinds of value, V values of one kind.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence

from relnet.networks.recurrent.constants import MAX_MATCHES, VALUES_PER_KIND, Column


@dataclass(frozen=True, kw_only=True)
class Matches:
    """Every ordered pair of mentions of one term, in different nodes, up to `MAX_MATCHES`."""

    mention_T: Tensor
    term_M: Tensor
    size_M: Tensor  # How many tokens each mention has.
    left_P: Tensor
    right_P: Tensor
    gap_P: Tensor  # How many mentions of the term later the right one is.
    pair_P: Tensor  # The place of the two nodes in a flattened (B, N, N).
    places: int  # A match placed past B N N, and below this, is to be dropped.


@dataclass(frozen=True, kw_only=True)
class Tokens:
    """In reading order within a node. The question is node 0, and the newest sentence node 1."""

    lengths_BN: Tensor
    example_T: Tensor
    node_T: Tensor
    position_T: Tensor
    term_T: Tensor
    word_U: Tensor
    example_U: Tensor
    columns_TC: Tensor | None = None
    encoded_TE: Tensor | None = None  # From an encoder that is being tuned.

    @classmethod
    def of(cls, story_BSW: Tensor, question_BW: Tensor, table_FC: Tensor | None = None) -> Self:
        """The texts hold word ids, or rows of the table if there is one."""
        ids_BNW = stack_nodes(story_BSW, question_BW)
        lengths_BN = ids_BNW.count_nonzero(dim=2)
        if not lengths_BN[:, 1:].any(dim=1).all():
            raise ValueError("every story needs at least one word")
        example_T, node_T, position_T = ids_BNW.nonzero(as_tuple=True)
        word_T, columns_TC = look_up(ids_BNW[example_T, node_T, position_T], table_FC)
        return cls(
            lengths_BN=lengths_BN[:, : int(node_T.max()) + 1],
            example_T=example_T,
            node_T=node_T,
            position_T=position_T,
            columns_TC=columns_TC,
            **cls.terms(word_T, example_T, len(lengths_BN)),
        )

    @staticmethod
    def terms(word_T: Tensor, example_T: Tensor, examples: int) -> dict[str, Tensor]:
        keys_U, term_T = example_T.add(word_T, alpha=examples).unique(return_inverse=True)
        return {"term_T": term_T, "word_U": keys_U // examples, "example_U": keys_U % examples}

    def column(self, column: Column) -> Tensor:
        assert self.columns_TC is not None
        return self.columns_TC[:, column]

    def by_stem(self) -> Self:
        """Return the same tokens, with all the forms of a stem as one term."""
        stem_T = self.column(Column.STEM)
        return replace(self, **self.terms(stem_T, self.example_T, len(self.lengths_BN)))

    def term_maxima(self, values_T: Tensor) -> Tensor:
        empty_U = values_T.new_zeros(len(self.word_U))
        return empty_U.scatter_reduce_(0, self.term_T, values_T, "amax", include_self=False)

    def comparisons(self, kinds: int) -> Tensor:
        """Return the sign of the difference between each two values of one kind, as (B, N, N, KVV).

        It is 0 where either node has no such value.
        """
        slot_T, rank_T = self.column(Column.VALUE_SLOT), self.column(Column.VALUE_RANK)
        slots = torch.arange(1, kinds * VALUES_PER_KIND + 1, device=slot_T.device)
        ranks = self.node_sums((slot_T[:, None] == slots) * rank_T[:, None]).float()
        ranks_BNKV = ranks.masked_fill_(ranks == 0, torch.nan).unflatten(2, (kinds, -1))
        gaps: Tensor = ranks_BNKV[:, :, None, :, :, None] - ranks_BNKV[:, None, :, :, None, :]
        return gaps.nan_to_num_(0).sign_().flatten(3)

    @cached_property
    def row_T(self) -> Tensor:
        """Each token's node, counted through the whole batch."""
        return self.node_T.add(self.example_T, alpha=self.lengths_BN.shape[1])

    def question_slots(self, slots: int) -> Tensor:
        """Return where each term first occurs in the question, from 1, or 0 if it does not."""
        places_T = (self.position_T + 1).clamp_(max=slots - 1).masked_fill_(self.node_T > 0, slots)
        first_U = torch.full_like(self.word_U, slots)
        return first_U.scatter_reduce_(0, self.term_T, places_T, "amin") % slots

    def reading_order(self) -> tuple[Tensor, list[int]]:
        """Return the order (D, T) in which each direction takes tokens, and how many at a time."""
        lengths_R = self.lengths_BN[self.lengths_BN > 0]
        ends_R1 = lengths_R.cumsum(0)[:, None]
        steps_W = torch.arange(int(lengths_R.max()), device=lengths_R.device)
        tokens_RWD = torch.stack([ends_R1 - lengths_R[:, None] + steps_W, ends_R1 - 1 - steps_W], 2)
        packed = pack_padded_sequence(
            tokens_RWD, lengths_R.cpu(), batch_first=True, enforce_sorted=False
        )
        return packed.data.T, packed.batch_sizes.tolist()

    def node_sums(self, values_TH: Tensor) -> Tensor:
        """Return the sum over each node's words, as (B, N, H)."""
        sums = values_TH.new_zeros(self.lengths_BN.numel(), values_TH.shape[1])
        return sums.index_add_(0, self.row_T, values_TH).view(*self.lengths_BN.shape, -1)

    def story_tokens(self) -> tuple[Tensor, Tensor]:
        """Return the tokens of each story (B, L), and which of them are not padding."""
        sizes_B1 = self.lengths_BN[:, 1:].sum(dim=1, keepdim=True)
        ends_B1 = self.lengths_BN.sum(dim=1, keepdim=True).cumsum(0)
        places_L = torch.arange(int(sizes_B1.max()), device=sizes_B1.device)
        is_real_BL = places_L < sizes_B1
        return (ends_B1 - sizes_B1 + places_L) * is_real_BL, is_real_BL

    def matches(self, wanted_U: Tensor) -> Matches:
        # Mentions and not tokens, or a word repeated in long sentences would cost (N * W) ** 2.
        examples, nodes = self.lengths_BN.shape
        keys_T = self.node_T.add(self.term_T, alpha=nodes)
        keys_M, mention_T, size_M = keys_T.unique(return_inverse=True, return_counts=True)
        term_M, node_M = keys_M // nodes, keys_M % nodes
        mentions_U = term_M.bincount()
        first_M = (mentions_U.cumsum(0) - mentions_U)[term_M]  # A term's mentions are adjacent.
        wanted_U = self._within_limit(wanted_U, mentions_U)
        others_M = ((mentions_U - 1) * wanted_U)[term_M]
        left_P = torch.repeat_interleave(others_M)
        shift_M = first_M - (others_M.cumsum(0) - others_M)
        right_P = torch.arange(left_P.shape[0], device=left_P.device) + shift_M[left_P]
        right_P += right_P >= left_P  # Step over the mention itself.
        row_M = node_M.add(self.example_U[term_M], alpha=nodes)
        return Matches(
            mention_T=mention_T,
            term_M=term_M,
            size_M=size_M,
            left_P=left_P,
            right_P=right_P,
            gap_P=right_P - left_P,
            pair_P=node_M[right_P].add_(row_M[left_P], alpha=nodes),
            places=examples * nodes * nodes,
        )

    def _within_limit(self, wanted_U: Tensor, mentions_U: Tensor) -> Tensor:
        """Leave out an example's most widespread terms, until it has at most `MAX_MATCHES`.

        Terms in equally many nodes go together, since their ids depend on the rest of the batch.
        """
        examples, nodes = self.lengths_BN.shape
        if nodes * len(self.term_T) <= MAX_MATCHES:
            return wanted_U
        bin_U = mentions_U.add(self.example_U, alpha=nodes + 1)
        histogram = mentions_U.new_zeros(examples * (nodes + 1))
        histogram.index_add_(0, bin_U, mentions_U * (mentions_U - 1) * wanted_U)
        totals_U = histogram.view(examples, -1).cumsum(dim=1).flatten()[bin_U]
        return wanted_U & (totals_U <= MAX_MATCHES)


def look_up(ids_T: Tensor, table_FC: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """Return each token's word id, and its row of the table."""
    if table_FC is None:
        return ids_T, None
    columns_TC = table_FC.index_select(0, ids_T)
    return columns_TC[:, Column.WORD], columns_TC


def stack_nodes(story_BSW: Tensor, question_BW: Tensor) -> Tensor:
    """Return the question and then the sentences, as (B, N, W)."""
    width = max(story_BSW.shape[2], question_BW.shape[1])
    parts = (question_BW[:, None], story_BSW)
    return torch.cat([F.pad(part, (0, width - part.shape[2])) for part in parts], dim=1)


def first_of_each(ids_BL: Tensor) -> Tensor:
    """Return, for each id, the first place in its row that has the same one."""
    sorted_BL, order_BL = ids_BL.sort(dim=1, stable=True)
    return order_BL.gather(1, torch.searchsorted(sorted_BL, ids_BL))
