"""The Relation Network of Santoro et al., 2017: f(sum of g(object i, object j, question)).

Shapes: B batch, S sentence slots, W words, N real sentences in the batch, D distinct texts,
V text vector, O object, H hidden width, A answers.
"""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from relnet.networks.paper.relation_layer import RelationLayer

HIDDEN = 256
_INIT_STD = 0.1


class RelationNet(nn.Module):
    """The paper's bAbI model. Padding words and padding sentences take no part in its result.

    Under `torch.autocast`, only `g2` to `g4` run in the lower precision: they are nearly all
    of the arithmetic.
    """

    # The layers of g belong to `relations`, but go by the paper's names here and in state dicts.
    g1 = property(lambda self: self.relations.g1)
    g2 = property(lambda self: self.relations.g2)
    g3 = property(lambda self: self.relations.g3)
    g4 = property(lambda self: self.relations.g4)

    def __init__(
        self,
        word_size: int,
        answer_size: int,
        *,
        story_len: int = 20,
        emb_dim: int = 32,
        story_hsz: int = 32,
        story_layers: int = 1,
        question_hsz: int = 32,
        question_layers: int = 1,
    ) -> None:
        super().__init__()
        self.story_len = story_len
        self.emb = nn.Embedding(word_size, emb_dim)
        self.story_rnn = nn.LSTM(emb_dim, story_hsz, story_layers, batch_first=True)
        self.question_rnn = nn.LSTM(emb_dim, question_hsz, question_layers, batch_first=True)
        self.relations = RelationLayer(story_hsz + story_len, question_hsz, widths=[HIDDEN] * 4)
        self.f1 = nn.Linear(HIDDEN, HIDDEN)
        self.f2 = nn.Linear(HIDDEN, 2 * HIDDEN)
        self.f3 = nn.Linear(2 * HIDDEN, answer_size)
        nn.init.normal_(self.emb.weight, std=_INIT_STD)
        for layer in (self.g1, self.g2, self.g3, self.g4, self.f1, self.f2, self.f3):
            nn.init.normal_(layer.weight, std=_INIT_STD)
            nn.init.zeros_(layer.bias)
        for rnn in (self.story_rnn, self.question_rnn):
            _init_lstm(rnn)
        self.register_state_dict_post_hook(_shorten_names)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_restore_names)  # type: ignore[no-untyped-call]

    def forward(self, story: Tensor, question: Tensor) -> Tensor:
        """Return answer logits (B, A) for word ids `story` (B, S, W) and `question` (B, W).

        Id 0 is padding, on the right. A sentence's slot is its index along S, newest first.
        """
        return self.relate(*self.read(story, question))

    def forward_fixed(self, story: Tensor, question: Tensor) -> Tensor:
        """As `forward`, but with shapes that depend on no word, as a CUDA graph needs."""
        with torch.autocast(story.device.type, enabled=False):
            sentences = self._last_states(self.story_rnn, story.flatten(0, 1))
            questions_BV = self._last_states(self.question_rnn, question)
        objects_BSO = self._objects(sentences.unflatten(0, story.shape[:2]))
        is_real_BS = story.ne(0).any(dim=2)
        return self._f(self.relations.forward_fixed(objects_BSO, is_real_BS, questions_BV))

    def read(self, story: Tensor, question: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return vectors for the real sentences (N, V) and questions (B, V), and a mask (B, S)."""
        self._check_shapes(story, question)
        is_real_BS = story[:, : self.story_len].ne(0).any(dim=2)
        with torch.autocast(story.device.type, enabled=False):
            sentences_NV = self._read(self.story_rnn, story[:, : self.story_len][is_real_BS])
            return sentences_NV, self._read(self.question_rnn, question), is_real_BS

    def relate(self, sentences_NV: Tensor, questions_BV: Tensor, is_real_BS: Tensor) -> Tensor:
        """Return answer logits (B, A) from what `read` gave."""
        sentences_BSV = sentences_NV.new_zeros(*is_real_BS.shape, sentences_NV.shape[1])
        sentences_BSV[is_real_BS] = sentences_NV
        return self._f(self.relations(self._objects(sentences_BSV), is_real_BS, questions_BV))

    def _objects(self, sentences_BSV: Tensor) -> Tensor:
        batch, slots, _ = sentences_BSV.shape
        one_hots = torch.eye(slots, self.story_len, device=sentences_BSV.device)
        return torch.cat([sentences_BSV, one_hots.expand(batch, -1, -1)], dim=2)

    def _f(self, relations_BH: Tensor) -> Tensor:
        with torch.autocast(relations_BH.device.type, enabled=False):
            logits_BA: Tensor = self.f3(self.f2(self.f1(relations_BH).relu()).relu())
        return logits_BA

    def _check_shapes(self, story: Tensor, question: Tensor) -> None:
        if story.dim() != 3 or question.dim() != 2 or len(story) != len(question):
            raise ValueError(
                "expected story (batch, sentences, words) and question (batch, words), "
                f"got {tuple(story.shape)} and {tuple(question.shape)}"
            )
        if story.shape[1] > self.story_len and story[:, self.story_len :].any():
            raise ValueError(
                f"the story has sentences past story_len={self.story_len}; "
                "pass the latest ones, newest first"
            )

    def _read(self, rnn: nn.LSTM, texts_NW: Tensor) -> Tensor:
        """As `_last_states`, reading each distinct text once."""
        if not texts_NW.any():
            return self.emb.weight.new_zeros(len(texts_NW), rnn.hidden_size)
        texts_DW, distinct_N = _distinct_rows(texts_NW, self.emb.num_embeddings)
        longest = int(texts_DW.ne(0).sum(dim=1).max())
        return self._last_states(rnn, texts_DW[:, :longest]).index_select(0, distinct_N)

    def _last_states(self, rnn: nn.LSTM, texts_NW: Tensor) -> Tensor:
        """Return the LSTM's state after each text's last word, or zeros for an empty text."""
        # Padding comes after the last word, so it cannot reach that word's state.
        words_NWV = self.emb(texts_NW)
        states_NWV = rnn(words_NWV)[0] if words_NWV.is_cpu else step_lstm(rnn, words_NWV)
        states_NWV = F.pad(states_NWV, (0, 0, 1, 0))  # Index n is now the state after n words.
        lengths_N11 = texts_NW.ne(0).sum(dim=1)[:, None, None]
        return states_NWV.gather(1, lengths_N11.expand(-1, 1, rnn.hidden_size)).squeeze(1)


def step_lstm(rnn: nn.LSTM, inputs_NWV: Tensor) -> Tensor:
    """Return `rnn`'s states, a cell at a time.

    On a GPU `rnn` itself calls cuDNN, which rounds to TF32 unless the whole process is set not to.
    """
    for weights in rnn.all_weights:
        state_NV = cell_NV = inputs_NWV.new_zeros(len(inputs_NWV), rnn.hidden_size)
        states = []
        for input_NV in inputs_NWV.unbind(dim=1):
            state_NV, cell_NV = torch.lstm_cell(input_NV, (state_NV, cell_NV), *weights)
            states.append(state_NV)
        inputs_NWV = torch.stack(states, dim=1)
    return inputs_NWV


def _shorten_names(_: nn.Module, state: dict[str, Tensor], prefix: str, *rest: object) -> None:
    for name in list(state):
        state[re.sub(rf"^({re.escape(prefix)})relations\.", r"\1", name)] = state.pop(name)


def _restore_names(_: nn.Module, state: dict[str, Tensor], prefix: str, *rest: object) -> None:
    for name in list(state):
        state[re.sub(rf"^({re.escape(prefix)})(?=g\d\.)", r"\1relations.", name)] = state.pop(name)


@torch.no_grad()
def _init_lstm(rnn: nn.LSTM) -> None:
    """Give the gates inputs of unit variance, and open the forget gates.

    From PyTorch's defaults, a sentence's first word, usually who it is about, has all but faded
    by its last, and bAbI's task 1 then sits at 52% for over twice as many updates.
    """
    rnn.get_parameter("weight_ih_l0").normal_(std=1 / (_INIT_STD * rnn.input_size**0.5))
    for layer in range(rnn.num_layers):
        _, forget_bias, _, _ = rnn.get_parameter(f"bias_ih_l{layer}").chunk(4)
        forget_bias.fill_(3.0)


def _distinct_rows(ids_NW: Tensor, base: int) -> tuple[Tensor, Tensor]:
    """Return the distinct rows, and each row's index among them.

    `torch.unique(dim=0)` does the same, but compares rows one by one. Here as many ids as fit
    in an int64 are read as the digits of one number, and the numbers are ranked.
    """
    rows = len(ids_NW)
    digits = max(1, (62 - rows.bit_length()) // base.bit_length())
    rank_N = ids_NW.new_zeros(rows, dtype=torch.int64)
    for part_NW in ids_NW.split(digits, dim=1):
        places_W = base ** torch.arange(part_NW.shape[1], device=ids_NW.device)
        number_N = rank_N * base**digits + (part_NW * places_W).sum(dim=1)
        numbers_D, rank_N = number_N.unique(return_inverse=True)
    distinct_DW = ids_NW.new_empty(len(numbers_D), ids_NW.shape[1])
    distinct_DW[rank_N] = ids_NW
    return distinct_DW, rank_N
