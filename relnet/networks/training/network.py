"""What training asks of a torch network.

Shapes: B batch, S sentence slots, W words, Y symbols of an answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import msgspec
import torch
from torch import Tensor, nn

from relnet.data.examples import ExactMatch, Example
from relnet.networks.hardware import Hardware
from relnet.networks.training.encoding import EncodedExamples, OnProgress


class Network(ABC):
    net: nn.Module
    spec: msgspec.Struct  # All that gives the weights their shapes and their meaning.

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

    def fixed_loss(
        self,
        examples: EncodedExamples,
        story_BSW: Tensor,
        question_BW: Tensor,
        answers_BY: Tensor,
        hardware: Hardware,
    ) -> Tensor:
        """As `loss`, but the same operations for any ids of these shapes, and no waiting."""
        raise NotImplementedError("this network is never trained with fixed shapes")

    @abstractmethod
    def eval_step(self, examples: EncodedExamples, rows_B: Tensor) -> tuple[Tensor, Tensor]:
        """Return each example's loss, and the model's own answer, for `examples.decode`."""

    def pretrained_weights(self) -> list[nn.Parameter]:
        """Those that are only tuned, at a far lower rate."""
        return []

    def start_training(self, *, stochastic: bool) -> None:
        """Without `stochastic`, an example must look the same each time that it is met."""
        if not self.net.training:
            self.net.train()
