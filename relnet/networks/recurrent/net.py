"""A Relation Network whose pair step is repeated, over sentences that are linked by shared words.

Shapes: B batch, S sentence slots, N nodes (I and J in a pair), W words, T tokens, U terms,
M mentions, P matches, D gaps, V vocabulary, H width, G pair width, K answers side by side,
Y symbols of an answer, F distinct tokens, C columns of their table.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from relnet.networks.recurrent.constants import (
    GAP,
    NORM_EPSILON,
    PATH_FEATURES,
    VALUES_PER_KIND,
    Column,
)
from relnet.networks.recurrent.decoder import Choices, Decoder
from relnet.networks.recurrent.padded_tokens import PaddedTokens
from relnet.networks.recurrent.paths import path_features
from relnet.networks.recurrent.reader import Reader
from relnet.networks.recurrent.relations import Relations
from relnet.networks.recurrent.search import search
from relnet.networks.recurrent.tokens import Tokens

_COMPARE_STD = 0.05  # Small, or times on every line of a log would link all its lines at first.


class RecurrentRelationNet(nn.Module):
    """Answers with a sequence of ids, each one of `classes` or a word of the story.

    Texts are word ids, with 0 as padding on the right, and a story's sentences run newest first.
    An id from `word_size` up is an unseen word: it has no vector of its own, but it is matched
    and copied like any other. `classes[0]` ends an answer, and `classes[1]` separates its items.
    With `follow_matches`, as `relnet train` sets it, shared words steer what sentences exchange.
    With `follow_paths`, a sentence also knows how strongly they lead to it from the question.

    `feature_sizes`, `match_stems` and `value_kinds` need a `table` of distinct tokens, and texts
    then hold its rows. With `copy_spans`, the words of an item must be adjacent in the story.
    """

    def __init__(
        self,
        word_size: int,
        classes: Sequence[int],
        *,
        width: int = 64,
        pair_width: int = 32,
        steps: int = 4,
        question_slots: int = 24,
        max_hiding: float = 0.3,
        follow_matches: bool = False,
        feature_sizes: Sequence[int] = (),
        match_stems: bool = False,
        value_kinds: int = 0,
        copy_spans: bool = False,
        allow_empty: bool = False,
        encoder_width: int = 0,
        follow_paths: bool = False,
    ) -> None:
        super().__init__()
        self.max_hiding = max_hiding  # The highest rate of word dropout.
        self.match_weights_V: Tensor  # By word id, with 0 for a word that is not known.
        self.register_buffer("match_weights_V", torch.ones(word_size))
        self.reader = Reader(word_size, width, question_slots, feature_sizes, encoder_width)
        self.match_left = nn.Linear(width, pair_width)
        self.match_right = nn.Linear(width, pair_width, bias=False)
        self.match_gap = nn.Embedding(2 * GAP + 1, pair_width)
        nn.init.normal_(self.match_gap.weight, std=0.5)
        self.node_sentence = nn.Linear(width, width)
        self.node_match = nn.Linear(pair_width, width, bias=False)
        self.node_kind = nn.Embedding(2, width)
        self.node_norm = nn.LayerNorm(width, NORM_EPSILON)
        self.relations = Relations(width, pair_width, steps, follow_matches)
        self.decoder = Decoder(torch.tensor(classes), width, copy_spans, allow_empty)
        self.stem_gap = nn.Embedding(2 * GAP + 1, pair_width) if match_stems else None
        if self.stem_gap is not None:
            nn.init.normal_(self.stem_gap.weight, std=0.5)
        self.value_kinds, comparisons = value_kinds, value_kinds * VALUES_PER_KIND**2
        self.compare = nn.Embedding(comparisons, pair_width) if value_kinds else None
        if self.compare is not None:
            nn.init.normal_(self.compare.weight, std=_COMPARE_STD)
        self.question_slots = question_slots
        self.node_paths = nn.Embedding(PATH_FEATURES, width) if follow_paths else None

    def forward(
        self, story: Tensor, question: Tensor, answer: Tensor, table: Tensor | None = None
    ) -> Tensor:
        """Return the log-probability (B,) of `answer` (B, Y), for (B, S, W) and (B, W) texts."""
        return self.decoder.log_likelihood(self.choices(story, question, table), answer)

    def forward_fixed(
        self,
        story: Tensor,
        question: Tensor,
        answer: Tensor,
        table: Tensor | None = None,
        *,
        bfloat16: bool = False,
    ) -> Tensor:
        """As `forward`, but with shapes that depend on no word, as a CUDA graph needs."""
        tokens = PaddedTokens.of(story, question, table)
        known_U = self.known_words(tokens)
        choices = self.reason(tokens, known_U, self.reader(tokens, known_U), bfloat16=bfloat16)
        return self.decoder.log_likelihood(choices, answer)

    @torch.no_grad()
    def search(
        self,
        story: Tensor,
        question: Tensor,
        table: Tensor | None = None,
        *,
        beam: int = 10,
        max_symbols: int = 16,
    ) -> tuple[Tensor, Tensor]:
        """Return the likeliest answers (B, K, Y), and their log-probabilities (B, K)."""
        choices = self.choices(story, question, table)
        beams = search(self.decoder, choices, width=beam, max_symbols=max_symbols)
        return beams.answers_BKY, beams.log_probs_BK

    def choices(
        self,
        story: Tensor,
        question: Tensor,
        table: Tensor | None = None,
        encoded: Tensor | None = None,
    ) -> Choices:
        """Do everything up to the decoder. `encoded` stands in for the table's encoder vectors."""
        tokens = replace(Tokens.of(story, question, table), encoded_TE=encoded)
        known_U = self.known_words(tokens)
        return self.reason(tokens, known_U, self.reader(tokens, known_U))

    def known_words(self, tokens: Tokens) -> Tensor:
        """Return each term's word id, or 0 for one that is unseen or, in training, dropped."""
        is_known_U = tokens.word_U < len(self.match_weights_V)
        if self.training:
            rate_B = torch.rand(len(tokens.lengths_BN), device=is_known_U.device) * self.max_hiding
            rate_U = rate_B[tokens.example_U]
            is_known_U &= torch.rand_like(rate_U) >= rate_U
        return tokens.word_U * is_known_U

    def reason(
        self, tokens: Tokens, known_U: Tensor, states_TH: Tensor, *, bfloat16: bool = False
    ) -> Choices:
        """From the reader's word states, make the nodes and run the pair steps."""
        lengths_BN = tokens.lengths_BN
        weight_U = self.match_weights_V[known_U]
        if tokens.columns_TC is not None:
            weight_U = weight_U * tokens.term_maxima(tokens.column(Column.IS_MATCHED))
        matches_BIJG = self._pair_features(tokens, weight_U, states_TH)
        is_fact_N = torch.arange(lengths_BN.shape[1], device=lengths_BN.device).clamp_(max=1)
        inputs_BNH = (
            self.node_sentence(tokens.node_sums(states_TH) / lengths_BN.clamp(min=1)[..., None])
            + self.node_match(matches_BIJG[:, :, 0])
            + self.node_kind(is_fact_N)
        )
        if self.node_paths is not None:
            paths_BNF = path_features(tokens, weight_U, self.question_slots)
            inputs_BNH = inputs_BNH + paths_BNF @ self.node_paths.weight
        inputs_BNH = self.node_norm(inputs_BNH)
        nodes_BNH = self.relations(inputs_BNH, matches_BIJG, lengths_BN > 0, bfloat16=bfloat16)
        return self.decoder.choices(tokens, states_TH, nodes_BNH)

    def _pair_features(self, tokens: Tokens, weight_U: Tensor, states_TH: Tensor) -> Tensor:
        """Add up what links each two nodes: shared words, shared stems, and values compared."""
        pairs_BIJG = self._match(tokens, weight_U, states_TH, self.match_gap)
        if self.stem_gap is not None:
            stems, word_T = tokens.by_stem(), tokens.column(Column.WORD)
            has_forms_U = stems.term_maxima(word_T) != -stems.term_maxima(-word_T)
            weight_U = stems.term_maxima(weight_U[tokens.term_T]) * has_forms_U
            pairs_BIJG = pairs_BIJG + self._match(stems, weight_U, states_TH, self.stem_gap)
        if self.compare is not None:
            signs = tokens.comparisons(self.value_kinds).to(pairs_BIJG.dtype)
            pairs_BIJG = pairs_BIJG + signs @ self.compare.weight
        return pairs_BIJG

    def _match(
        self, tokens: Tokens, weight_U: Tensor, states_TH: Tensor, gaps: nn.Embedding
    ) -> Tensor:
        """For each pair of nodes, sum what their shared words say of how the two are linked."""
        matches = tokens.matches(weight_U > 0)
        sums_MH = states_TH.new_zeros(matches.term_M.shape[0], states_TH.shape[1])
        mentions_MH = sums_MH.index_add_(0, matches.mention_T, states_TH) / matches.size_M[:, None]
        # No weight is negative, so it can go inside the ReLU, where there are far fewer rows.
        weight_M1 = weight_U[matches.term_M, None]
        left_PG = (self.match_left(mentions_MH) * weight_M1).index_select(0, matches.left_P)
        right_PG = (self.match_right(mentions_MH) * weight_M1).index_select(0, matches.right_P)
        # As a product, the gap's vector is looked up, weighted and added in one pass.
        gaps_PD = left_PG.new_zeros(left_PG.shape[0], gaps.num_embeddings)
        gap_P1 = matches.gap_P.clamp(-GAP, GAP).add_(GAP)[:, None]
        gaps_PD.scatter_(1, gap_P1, weight_M1.index_select(0, matches.left_P))
        features_PG = left_PG.add_(right_PG).addmm_(gaps_PD, gaps.weight).relu_()
        total: Tensor = features_PG.new_zeros(matches.places, features_PG.shape[1])
        total.index_add_(0, matches.pair_P, features_PG)
        examples, nodes = tokens.lengths_BN.shape
        if matches.places > examples * nodes * nodes:
            total = total[: examples * nodes * nodes]
        return total.view(examples, nodes, nodes, -1)
