"""Writing an answer symbol by symbol, each either a class or a word of the story.

A candidate is a class or a story token. Candidates of the same symbol add their probabilities.
Shapes: B batch, T tokens, L story tokens of one example, A classes, C = A + L candidates,
Y symbols of an answer, K answers side by side, H width.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from relnet.networks.recurrent.constants import BIAS_SCALE, KEY_SCALE, MASKED
from relnet.networks.recurrent.tokens import Tokens
from relnet.text.vocabulary import PADDING

_IMPOSSIBLE = MASKED / 2  # A log-probability below this comes from a masked logit.
# What a token's logit loses for each sentence of age, at first: the later of two equals wins.
_SLOPE = 0.3


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the decoder needs to know of each example."""

    question_BH: Tensor
    keys_BLH: Tensor
    symbols_BC: Tensor
    ages_BL: Tensor  # How many sentences are newer than each token's.
    before_BC: Tensor  # The word before each token in its sentence, or -1.


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far each of K answers has got."""

    state_BKH: Tensor
    emitted_BKC: Tensor
    last_BK: Tensor
    # The log-probability that the item so far was copied from the words that end at a candidate.
    path_BKC: Tensor

    def take(self, answers_BK: Tensor) -> "Progress":
        return Progress(
            state_BKH=self.state_BKH.take_along_dim(answers_BK[..., None], dim=1),
            emitted_BKC=self.emitted_BKC.take_along_dim(answers_BK[..., None], dim=1),
            path_BKC=self.path_BKC.take_along_dim(answers_BK[..., None], dim=1),
            last_BK=self.last_BK.take_along_dim(answers_BK, dim=1),
        )


class Decoder(nn.Module):
    def __init__(self, classes: Tensor, width: int, copy_spans: bool, allow_empty: bool) -> None:
        super().__init__()
        self.copy_spans, self.allow_empty = copy_spans, allow_empty
        self.symbols_A: Tensor  # The first ends an answer, and the second separates its items.
        self.register_buffer("symbols_A", classes, persistent=False)
        self.key_word = nn.Linear(width, width)
        self.key_node = nn.Linear(width, width, bias=False)
        self.read_out = nn.Linear(width, width)
        self.query = nn.Linear(width, width)
        self.classes = nn.Linear(width, len(classes))
        self.biases = nn.Linear(width, 2)
        self.slope = nn.Parameter(torch.tensor(_SLOPE))
        self.class_vectors = nn.Embedding(len(classes), width)
        self.cell = nn.GRUCell(width, width)

    def choices(self, tokens: Tokens, states_TH: Tensor, nodes_BNH: Tensor) -> Choices:
        token_BL, is_real_BL = tokens.story_tokens()
        word_T = tokens.word_U[tokens.term_T]
        before_T = word_T.roll(1).masked_fill(tokens.position_T == 0, -1)
        of_node_TH = self.key_node(nodes_BNH).flatten(0, 1).index_select(0, tokens.row_T)
        keys_TH = self.key_word(states_TH).add_(of_node_TH).relu_()
        classes_BA = self.symbols_A.expand(token_BL.shape[0], -1)
        return Choices(
            question_BH=nodes_BNH[:, 0],
            keys_BLH=keys_TH.index_select(0, token_BL.flatten()).view(*token_BL.shape, -1),
            symbols_BC=torch.cat([classes_BA, word_T[token_BL] * is_real_BL], dim=1),
            ages_BL=tokens.node_T[token_BL] - 1,
            before_BC=F.pad(before_T[token_BL], (len(self.symbols_A), 0), value=-1),
        )

    def start(self, choices: Choices) -> Progress:
        symbols_B1C = choices.symbols_BC[:, None]
        return Progress(
            state_BKH=choices.question_BH[:, None],
            emitted_BKC=torch.zeros_like(symbols_B1C, dtype=torch.bool),
            last_BK=torch.full_like(symbols_B1C[..., 0], PADDING),
            path_BKC=torch.zeros_like(symbols_B1C, dtype=choices.keys_BLH.dtype),
        )

    def next_log_probs(self, choices: Choices, progress: Progress) -> Tensor:
        """Return each candidate's log-probability of coming next, as (B, K, C)."""
        read_BKH = progress.state_BKH + self.read_out(progress.state_BKH).relu()
        tokens_BKL = (self.query(read_BKH) * KEY_SCALE) @ choices.keys_BLH.mT
        tokens_BKL = tokens_BKL - self.slope * choices.ages_BL[:, None]
        logits_BKC: Tensor = torch.cat([self.classes(read_BKH), tokens_BKL], dim=2)
        repeat_BK1, follow_BK1 = (self.biases(read_BKH) * BIAS_SCALE).split(1, dim=2)
        follows_BKC = choices.before_BC[:, None] == progress.last_BK[..., None]
        repeats_BKC = progress.emitted_BKC.clone()
        repeats_BKC[..., : len(self.symbols_A)].fill_(False)
        logits_BKC += repeat_BK1 * repeats_BKC + follow_BK1 * follows_BKC
        logits_BKC.masked_fill_(choices.symbols_BC[:, None] == PADDING, MASKED)
        at_start_BK1 = self._at_start(progress)
        may_end_BK1 = (progress.last_BK[..., None] == PADDING) & self.allow_empty
        logits_BKC[..., :1].masked_fill_(at_start_BK1 & ~may_end_BK1, MASKED)
        logits_BKC[..., 1:2].masked_fill_(at_start_BK1, MASKED)  # No item is empty.
        if self.copy_spans:
            is_next_BKC = (progress.path_BKC.roll(1, 2) > _IMPOSSIBLE) & follows_BKC
            logits_BKC[..., 2:].masked_fill_(~(at_start_BK1 | is_next_BKC[..., 2:]), MASKED)
        return logits_BKC.log_softmax(dim=2)

    def _at_start(self, progress: Progress) -> Tensor:
        """Say whether the next symbol starts an item, as (B, K, 1)."""
        return ((progress.last_BK == PADDING) | (progress.last_BK == self.symbols_A[1]))[..., None]

    def extend_path(
        self, choices: Choices, progress: Progress, log_probs_BKC: Tensor, symbol_BK: Tensor
    ) -> Tensor:
        """Return `Progress.path_BKC` as it is after this symbol."""
        so_far_BKC = progress.path_BKC.roll(1, 2).masked_fill(self._at_start(progress), 0)
        is_other_BKC = choices.symbols_BC[:, None] != symbol_BK[..., None]
        return (so_far_BKC + log_probs_BKC.detach()).masked_fill_(is_other_BKC, MASKED)

    def advance(
        self, choices: Choices, progress: Progress, log_probs_BKC: Tensor, symbol_BK: Tensor
    ) -> Progress:
        """Emit a symbol. The cell takes its candidates' vectors, weighted by their likelihood."""
        chosen_BKC = choices.symbols_BC[:, None] == symbol_BK[..., None]
        shares_BKC = log_probs_BKC.detach().masked_fill(~chosen_BKC, MASKED).softmax(dim=2)
        shares_BKA, shares_BKL = shares_BKC.tensor_split([len(self.symbols_A)], dim=2)
        input_BKH = shares_BKA @ self.class_vectors.weight + shares_BKL @ choices.keys_BLH
        state = self.cell(input_BKH.flatten(0, 1), progress.state_BKH.flatten(0, 1))
        return Progress(
            state_BKH=state.view_as(input_BKH),
            emitted_BKC=progress.emitted_BKC | chosen_BKC,
            last_BK=symbol_BK,
            path_BKC=self.extend_path(choices, progress, log_probs_BKC, symbol_BK),
        )

    def log_likelihood(self, choices: Choices, answers_BY: Tensor) -> Tensor:
        """Return each answer's log-probability, leaving out symbols that no candidate has."""
        log_probs_BYC, wanted_BYC = self._follow(choices, answers_BY)
        return (_total(log_probs_BYC, wanted_BYC) * wanted_BYC.any(dim=2)).sum(dim=1)

    def log_odds(self, choices: Choices, answers_BY: Tensor) -> Tensor:
        """Return the log-odds of each symbol, which unlike its probability never saturates."""
        log_probs_BYC, wanted_BYC = self._follow(choices, answers_BY)
        return _total(log_probs_BYC, wanted_BYC) - _total(log_probs_BYC, ~wanted_BYC)

    def _follow(self, choices: Choices, answers_BY: Tensor) -> tuple[Tensor, Tensor]:
        """Emit given answers. Return each step's log-probabilities, and its right candidates."""
        progress = self.start(choices)
        steps = [self.next_log_probs(choices, progress)]
        for symbol_B1 in answers_BY.split(1, dim=1)[:-1]:
            progress = self.advance(choices, progress, steps[-1], symbol_B1)
            steps.append(self.next_log_probs(choices, progress))
        answers_BY1 = answers_BY[..., None]
        wanted_BYC = (choices.symbols_BC[:, None] == answers_BY1) & (answers_BY1 != PADDING)
        log_probs_BYC = torch.cat(steps, dim=1)
        if self.copy_spans:  # From a symbol that cannot be written on, nothing is to be learnt.
            wanted_BYC &= ~(log_probs_BYC <= _IMPOSSIBLE)  # A NaN stays, to show divergence.
            wanted_BYC &= (~wanted_BYC.any(dim=2, keepdim=True)).cumsum(dim=1) == 0
        return log_probs_BYC, wanted_BYC


def _total(log_probs_BYC: Tensor, among_BYC: Tensor) -> Tensor:
    return log_probs_BYC.masked_fill(~among_BYC, MASKED).logsumexp(dim=2)
