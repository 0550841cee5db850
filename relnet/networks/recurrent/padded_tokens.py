"""`Tokens` for a GPU, where waiting for a size costs more than computing on padding.

Every slot of a (B, N, W) batch is a token. A term or a mention goes by the place of its first
token, so there are as many of each as tokens. No shape depends on the words, and nothing is read
back from the device. The shapes' letters are those of `tokens.py`.
"""

from typing import Self

import torch
from torch import Tensor

from relnet.networks.recurrent.tokens import Matches, Tokens, first_of_each, look_up, stack_nodes
from relnet.text.vocabulary import PADDING


class PaddedTokens(Tokens):
    @classmethod
    def of(cls, story_BSW: Tensor, question_BW: Tensor, table_FC: Tensor | None = None) -> Self:
        words_BNW = stack_nodes(story_BSW, question_BW)
        axes = [torch.arange(size, device=words_BNW.device) for size in words_BNW.shape]
        example_T, node_T, position_T = (a.flatten() for a in torch.meshgrid(axes, indexing="ij"))
        word_T, columns_TC = look_up(words_BNW.flatten(), table_FC)
        return cls(
            lengths_BN=words_BNW.ne(PADDING).sum(dim=2),
            example_T=example_T,
            node_T=node_T,
            position_T=position_T,
            columns_TC=columns_TC,
            **cls.terms(word_T, example_T, len(words_BNW)),
        )

    @staticmethod
    def terms(word_T: Tensor, example_T: Tensor, examples: int) -> dict[str, Tensor]:
        first_BL = first_of_each(word_T.reshape(examples, -1).contiguous())
        term_T = first_BL.flatten() + example_T * first_BL.shape[1]
        return {"term_T": term_T, "word_U": word_T, "example_U": example_T}

    def reading_order(self) -> tuple[Tensor, list[int]]:
        """Both directions take a node's padding last, so that it reaches no word's state."""
        onward_BNW = self._by_node(self._places())
        left_BNW = self.lengths_BN[..., None] - self._by_node(self.position_T)
        back_BNW = (onward_BNW[..., :1] + left_BNW - 1).where(left_BNW > 0, onward_BNW)
        order_DWBN = torch.stack([onward_BNW, back_BNW]).permute(0, 3, 1, 2)
        return order_DWBN.flatten(1), [self.lengths_BN.numel()] * onward_BNW.shape[2]

    def node_sums(self, values_TH: Tensor) -> Tensor:
        return self._by_node(values_TH * (self.word_U != PADDING)[:, None]).sum(dim=2)

    def story_tokens(self) -> tuple[Tensor, Tensor]:
        token_BL = self._by_node(self._places())[:, 1:].flatten(1)
        return token_BL, self.word_U[token_BL] != PADDING

    def matches(self, wanted_U: Tensor) -> Matches:
        """Every token is paired with every node of its example, and most of those are dropped."""
        place_T, (examples, nodes) = self._places(), self.lengths_BN.shape
        absent, node_N = len(place_T), torch.arange(nodes, device=place_T.device)
        key_T = self.term_T * nodes + self.node_T
        firsts = place_T.new_full((absent * nodes,), absent)
        mention_UN = firsts.scatter_reduce_(0, key_T, place_T, "amin").view(-1, nodes)
        mention_T, right_TN = firsts[key_T], mention_UN[self.term_T]
        rank_UN = (mention_UN != absent).cumsum(dim=1)
        wanted_U = self._within_limit(wanted_U & (self.word_U != PADDING), rank_UN[:, -1])

        is_left_T = (mention_T == place_T) & wanted_U[self.term_T] & (self.word_U != PADDING)
        is_match_TN = is_left_T[:, None] & (right_TN != absent) & (node_N != self.node_T[:, None])
        # The dropped are spread as widely as the kept, or their atomic additions would queue.
        pairs = examples * nodes * nodes
        pair_TN = self.row_T[:, None] * nodes + node_N + pairs * ~is_match_TN
        size_M = torch.zeros_like(place_T).index_add_(0, mention_T, torch.ones_like(place_T))
        return Matches(
            mention_T=mention_T,
            term_M=self.term_T,
            size_M=size_M.clamp_(min=1),
            left_P=place_T[:, None].expand_as(right_TN).flatten(),
            right_P=right_TN.where(is_match_TN, place_T[:, None]).flatten(),
            gap_P=(rank_UN[self.term_T] - rank_UN.flatten()[key_T, None]).flatten(),
            pair_P=pair_TN.flatten(),
            places=2 * pairs,
        )

    def _places(self) -> Tensor:
        return torch.arange(len(self.word_U), device=self.word_U.device)

    def _by_node(self, values_T: Tensor) -> Tensor:
        return values_T.view(*self.lengths_BN.shape, -1, *values_T.shape[1:])
