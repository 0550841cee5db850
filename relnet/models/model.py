"""What training and archives ask of a model: a torch network with its words and answers.

Shapes: B batch, S sentence slots, W words, Y symbols of an answer.
"""

from abc import abstractmethod
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, ClassVar, Self

import msgspec
import torch
from torch import Tensor, nn

from relnet.examples import Answer, Dataset, ExactMatch, Example
from relnet.models.answerer import Answerer
from relnet.models.encoding import EncodedExamples
from relnet.models.pretrained import Encoder, OnProgress
from relnet.runtime.hardware import Hardware
from relnet.text.selection import Excerpt, Selector
from relnet.text.tokeniser import Tokeniser


class Obstacle(StrEnum):
    ABSENT = "not in the story, and never an answer in training"
    PART_OF_TOKEN = "only part of a word or value in the story"
    UNREAD = "only in sentences that the model does not read"
    TOO_LONG = "longer than training's answers allow"
    EMPTY = "no answer, which training never shows"
    UNSEEN = "never an answer in training"


class Model(Answerer):
    # All that it needs besides weights: a struct that forbids unknown fields.
    spec_type: ClassVar[type[msgspec.Struct]]
    net: nn.Module

    def __init__(self, spec: Any, tokeniser: Tokeniser, selector: Selector) -> None:
        self.spec, self.tokeniser, self.selector = spec, tokeniser, selector

    @classmethod
    @abstractmethod
    def for_dataset(cls, dataset: Dataset, config: Any, encoder: Encoder | None = None) -> Self:
        """Make an untrained model from the training split and the model's own `ModelConfig`."""

    @abstractmethod
    def limits(self) -> list[str]:
        """What it cannot do, in sentences for its model card."""

    @abstractmethod
    def obstacle(self, excerpt: Excerpt, answer: Answer) -> Obstacle | None:
        """Say why it could never give this answer, however well it were trained."""

    @abstractmethod
    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights that map one hidden vector to another: not the first or last layer's."""

    @abstractmethod
    def encode(
        self, examples: Sequence[Example], metric: ExactMatch, on_progress: OnProgress | None = None
    ) -> EncodedExamples: ...

    @abstractmethod
    def batches(
        self,
        examples: EncodedExamples,
        size: int,
        shuffler: torch.Generator,
        rows: Tensor | None = None,
    ) -> Sequence[Tensor]:
        """Shuffle these rows, or all, into batches on the CPU. Their number is always the same."""

    @abstractmethod
    def loss(self, examples: EncodedExamples, rows_B: Tensor, hardware: Hardware) -> Tensor:
        """Return each example's loss. An answer that the model cannot give adds none."""

    @abstractmethod
    def fixed_loss(
        self,
        examples: EncodedExamples,
        story_BSW: Tensor,
        question_BW: Tensor,
        answers_BY: Tensor,
        hardware: Hardware,
    ) -> Tensor:
        """As `loss`, but the same operations for any ids of these shapes, and no waiting."""

    @abstractmethod
    def eval_step(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        """Return each example's loss, and the model's own answer, for `examples.decode`."""

    def inherit(self, parent: Self) -> Self:
        """Return a model that knows this untrained one's words and answers, and all that a trained
        parent knows, with the parent's weights."""
        raise NotImplementedError

    def augment(self, examples: Sequence[Example], seed: int) -> Sequence[Example]:
        """Return the examples to train on, in place of those that it was made for."""
        return examples

    def start_training(self, *, stochastic: bool) -> None:
        """Without `stochastic`, an example must look the same each time that it is met."""
        if not self.net.training:
            self.net.train()
