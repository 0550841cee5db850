"""`--model paper`: a `RelationNet` together with its words and its answers.

Shapes: Q queries, B batch, S sentence slots, W words, N real sentences, V text vector, A answers,
Y symbols of an answer, which here is one.
"""

from collections.abc import Sequence
from typing import Literal, Self

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from relnet.answerer import Answerer, Candidates, Obstacle, Saved, Size, Words
from relnet.config import ModelConfig
from relnet.data.examples import Answer, Dataset, ExactMatch, Example
from relnet.networks.answerers import (
    load_weights,
    network_seconds,
    weight_files,
    with_evidence,
    words_read,
)
from relnet.networks.hardware import Hardware
from relnet.networks.paper.net import RelationNet
from relnet.networks.passes import split_into_passes
from relnet.networks.training.encoding import (
    EncodedExamples,
    EncodedQueries,
    OnProgress,
    Ragged,
    encode,
)
from relnet.networks.training.network import Network
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query
from relnet.text.tokeniser import Tokeniser
from relnet.text.vocabulary import Vocabulary

_UNSEEN_ANSWER = -1
_WORD_COST = 5  # Of padding a query's texts by a word. Only they are padded, and not its pairs.


class Sizes(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    story_len: Size
    emb_dim: Size = 32
    story_hsz: Size = 32
    story_layers: Size = 1
    question_hsz: Size = 32
    question_layers: Size = 1


class PaperSpec(msgspec.Struct, forbid_unknown_fields=True):
    sizes: Sizes
    vocabulary: list[str]
    answers: list[Answer]


class Latest(msgspec.Struct, forbid_unknown_fields=True):
    """It reads a story's latest sentences."""

    window: Size
    method: Literal["latest"] = "latest"


class PaperModel(Answerer, Network):
    """Picks one of the whole answers seen in training."""

    net: RelationNet

    def __init__(self, spec: PaperSpec, tokeniser: Tokeniser, window: int) -> None:
        self.spec, self.tokeniser, self.window = spec, tokeniser, window
        self.vocabulary, self.answers = Vocabulary(spec.vocabulary), spec.answers
        self._key = ExactMatch(tokeniser, unordered=True).key
        self._keys = set(map(self._key, self.answers))
        sizes = msgspec.structs.asdict(spec.sizes)
        self.net = RelationNet(len(self.vocabulary), len(self.answers), **sizes)

    @classmethod
    def load(cls, saved: Saved, device: torch.device | str) -> Self:
        window = msgspec.convert(saved.selector, Latest).window
        model = cls(msgspec.convert(saved.spec, PaperSpec), saved.tokeniser, window)
        load_weights(model.net, saved.files, device)
        return model

    def classes(self) -> Sequence[str]:
        return list(dict.fromkeys(item for answer in self.answers for item in answer))

    def save(self) -> Saved:
        selector, spec = msgspec.to_builtins([Latest(self.window), self.spec])
        return Saved(self.tokeniser, selector, spec, weight_files(self.net))

    @classmethod
    def for_dataset(cls, dataset: Dataset, config: ModelConfig) -> Self:
        """Make an untrained model from the training split."""
        key, window = dataset.metric.key, config.window
        words: set[str] = set()
        answers: dict[Answer, Answer] = {}
        for example in dataset.train:
            words.update(*(text.words for text in Excerpt.latest(example.query, window).texts))
            answers.setdefault(key(example.answer), example.answer)
        in_order = [answers[key] for key in sorted(answers)]
        spec = PaperSpec(Sizes(story_len=window), sorted(words), in_order)
        return cls(spec, dataset.tokeniser, window)

    def select(self, query: Query) -> Excerpt:
        return Excerpt.latest(query, self.window)

    def answer(
        self, excerpts: Sequence[Excerpt], count: int, *, unordered: bool, explain: bool = False
    ) -> list[Candidates]:
        ranked = self._rank(excerpts, count)
        return with_evidence(ranked, self._weigh_sentences(excerpts)) if explain else ranked

    def words(self, excerpt: Excerpt) -> Words:
        return words_read(self.vocabulary, excerpt)

    def seconds(self, excerpt: Excerpt, *, explain: bool) -> float:
        return network_seconds(excerpt, explain)

    def limits(self) -> list[str]:
        return [
            f"It reads a story's latest {self.window} sentences.",
            f"It knows {len(self.vocabulary.words)} words, and cannot tell any others apart.",
            f"It gives one of the {len(self.answers)} answers seen in training.",
        ]

    def obstacle(self, excerpt: Excerpt, answer: Answer) -> Obstacle | None:
        return None if self._key(answer) in self._keys else Obstacle.UNSEEN

    def hidden_matrices(self) -> list[nn.Parameter]:
        ends = ("emb.weight", "f3.weight")
        return [p for name, p in self.net.named_parameters() if p.dim() == 2 and name not in ends]

    def encode(
        self, examples: Sequence[Example], metric: ExactMatch, on_progress: OnProgress | None = None
    ) -> EncodedExamples:
        classes = {metric.key(answer): index for index, answer in enumerate(self.answers)}
        queries = self._encode([self.select(example.query) for example in examples])
        ids = ([classes.get(metric.key(example.answer), _UNSEEN_ANSWER)] for example in examples)
        answers = Ragged(ids, queries.questions_Q.device)
        return EncodedExamples(queries, answers, lambda row, given: self.answers[given[0]])

    def batches(
        self,
        examples: EncodedExamples,
        size: int,
        shuffler: torch.Generator,
        rows: Tensor | None = None,
    ) -> Sequence[Tensor]:
        rows = torch.arange(len(examples), device="cpu") if rows is None else rows
        return torch.split(rows[torch.randperm(len(rows), generator=shuffler)], size)

    def loss(self, examples: EncodedExamples, rows_B: Tensor, hardware: Hardware) -> Tensor:
        with hardware.autocast():
            return _loss(self.net(*examples.queries.batch(rows_B)), examples.answers[rows_B])

    def fixed_loss(
        self,
        examples: EncodedExamples,
        story_BSW: Tensor,
        question_BW: Tensor,
        answers_BY: Tensor,
        hardware: Hardware,
    ) -> Tensor:
        with hardware.autocast():
            return _loss(self.net.forward_fixed(story_BSW, question_BW), answers_BY)

    def eval_step(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        logits_BA, answers_BY = self.net(*examples.queries.batch(rows_B)), examples.answers[rows_B]
        return _loss(logits_BA, answers_BY), logits_BA.argmax(dim=1, keepdim=True)

    @torch.inference_mode()
    def _rank(self, excerpts: Sequence[Excerpt], count: int) -> list[Candidates]:
        encoded = self._encode(excerpts)
        logits_QA = self.net.emb.weight.new_empty(len(excerpts), len(self.answers))
        for rows in split_into_passes((_WORD_COST * encoded.longest_texts()).tolist()):
            logits_QA[rows] = self.net(*encoded.batch(rows))
        logits_QA, classes_QA = logits_QA.sort(dim=1, descending=True)
        answers = [[self.answers[index] for index in row] for row in classes_QA[:, :count].tolist()]
        ranked = zip(answers, logits_QA.double().cpu().numpy(), strict=True)
        return [Candidates(best, logits, spans=[]) for best, logits in ranked]  # It copies nothing.

    @torch.inference_mode(False)
    @torch.enable_grad()
    def _weigh_sentences(self, excerpts: Sequence[Excerpt]) -> list[list[float]]:
        sentences_NV, *rest = self.net.read(*self._encode(excerpts).batch(range(len(excerpts))))
        logits_QA = self.net.relate(sentences_NV.requires_grad_(), *rest)
        logits_QA = logits_QA.sort(dim=1, descending=True).values
        log_odds_Q = logits_QA[:, 0] - logits_QA[:, 1:].logsumexp(dim=1)
        (gradient_NV,) = torch.autograd.grad(log_odds_Q.sum(), sentences_NV)
        lengths = [len(excerpt.indices) for excerpt in excerpts]
        return [part.tolist() for part in gradient_NV.norm(dim=1).split(lengths)]

    def _encode(self, excerpts: Sequence[Excerpt]) -> EncodedQueries:
        return encode(excerpts, self.vocabulary.ids, self.net.emb.weight.device)


def _loss(logits_BA: Tensor, answers_BY: Tensor) -> Tensor:
    answers_B = answers_BY[:, 0]
    return F.cross_entropy(logits_BA, answers_B, ignore_index=_UNSEEN_ANSWER, reduction="none")
