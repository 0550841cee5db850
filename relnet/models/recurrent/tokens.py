"""A batch's words without their padding, and which of them are the same word.

A node is the question or a sentence. A term is a word of one example, however often it occurs,
and a mention is a term within one node.
Shapes: B batch, S sentence slots, N nodes, W words, T tokens, U terms, M mentions, P matches.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F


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

    @classmethod
    def of(cls, story_BSW: Tensor, question_BW: Tensor) -> Self:
        width = max(story_BSW.shape[2], question_BW.shape[1])
        parts = (question_BW[:, None], story_BSW)
        words_BNW = torch.cat([F.pad(part, (0, width - part.shape[2])) for part in parts], dim=1)
        if not words_BNW[:, 1:].flatten(1).any(dim=1).all():
            raise ValueError("every story needs at least one word")
        example_T, node_T, position_T = words_BNW.nonzero(as_tuple=True)
        word_T = words_BNW[example_T, node_T, position_T]
        examples = len(words_BNW)
        keys_U, term_T = (word_T * examples + example_T).unique(return_inverse=True)
        return cls(
            lengths_BN=words_BNW[:, : int(node_T.max()) + 1].count_nonzero(dim=2),
            example_T=example_T,
            node_T=node_T,
            position_T=position_T,
            term_T=term_T,
            word_U=keys_U // examples,
            example_U=keys_U % examples,
        )

    @property
    def row_T(self) -> Tensor:
        """Each token's node, counted through the whole batch."""
        return self.example_T * self.lengths_BN.shape[1] + self.node_T

    def question_slots(self, slots: int) -> Tensor:
        """Return where each term first occurs in the question, from 1, or 0 if it does not."""
        asked_T = self.node_T == 0
        places = (self.position_T[asked_T] + 1).clamp(max=slots - 1)
        return torch.zeros_like(self.word_U).scatter_reduce(
            0, self.term_T[asked_T], places, "amin", include_self=False
        )


@dataclass(frozen=True, kw_only=True)
class Matches:
    """Every ordered pair of mentions of one term, in different nodes."""

    mention_T: Tensor
    term_M: Tensor
    left_P: Tensor
    right_P: Tensor
    pair_P: Tensor  # The place of the two nodes in a flattened (B, N, N).

    @classmethod
    def of(cls, tokens: Tokens, wanted_U: Tensor) -> Self:
        # Mentions and not tokens, or a word repeated in long sentences would cost (N * W) ** 2.
        nodes = tokens.lengths_BN.shape[1]
        keys_M, mention_T = (tokens.term_T * nodes + tokens.node_T).unique(return_inverse=True)
        term_M, node_M = keys_M // nodes, keys_M % nodes
        mentions_U = term_M.bincount()
        first_M = (mentions_U.cumsum(0) - mentions_U)[term_M]  # A term's mentions are adjacent.
        others_M = ((mentions_U - 1) * wanted_U)[term_M]
        left_P = torch.repeat_interleave(others_M)
        shift_M = first_M - (others_M.cumsum(0) - others_M)
        right_P = torch.arange(len(left_P), device=left_P.device) + shift_M[left_P]
        right_P += right_P >= left_P  # Step over the mention itself.
        row_M = tokens.example_U[term_M] * nodes + node_M
        return cls(
            mention_T=mention_T,
            term_M=term_M,
            left_P=left_P,
            right_P=right_P,
            pair_P=row_M[left_P] * nodes + node_M[right_P],
        )
