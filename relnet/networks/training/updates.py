"""One update of the weights: on a batch as it comes, or padded to one of a few fixed shapes.

Shapes: Q examples, B batch, S sentence slots, W words, Y symbols of an answer, Z those last three.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from relnet.config import TrainConfig
from relnet.networks.hardware import Hardware
from relnet.networks.training.cuda_graphs import CudaGraphs
from relnet.networks.training.encoding import EncodedExamples
from relnet.networks.training.network import Network
from relnet.networks.training.optimiser import Optimiser

_MIN_SIZE = 8  # Below this, a smaller shape saves nothing on a GPU.
# Of examples, pairs and words multiplied: up to 2 GB. Past it, a batch is learnt without padding.
_MAX_PADDED = 2**21

# A quicker `Network.loss`. It gives each row's loss, and a number with the gradient of their mean.
FastLoss = Callable[[EncodedExamples, Tensor], tuple[Tensor, Tensor]]


class Updates:
    def __init__(
        self,
        model: Network,
        examples: EncodedExamples,
        config: TrainConfig,
        hardware: Hardware,
        fast_loss: FastLoss | None = None,
    ) -> None:
        self._model, self._examples, self._hardware = model, examples, hardware
        self.optimiser = Optimiser(model, config, hardware)
        self._fast_loss = fast_loss

    def run(self, rows_B: Tensor, scale: float, *, stochastic: bool) -> Tensor:
        """Learn from these rows, at this share of the full rates. Return each one's loss."""
        self._model.start_training(stochastic=stochastic)
        self.optimiser.set_scale(scale)
        return self._learn(rows_B)

    def _learn(self, rows_B: Tensor) -> Tensor:
        rows_B = rows_B.to(self._examples.device)
        if self._fast_loss:
            loss_B, objective = self._fast_loss(self._examples, rows_B)
        else:
            loss_B = self._model.loss(self._examples, rows_B, self._hardware)
            objective = loss_B.mean()
        self.optimiser.step(objective)
        return loss_B.detach()


class Shape(NamedTuple):
    examples: int
    sentences: int
    words: int
    symbols: int


class FixedUpdates(Updates):
    """The data stays on the device. Only a batch's row numbers go there, and nothing comes back.

    A step takes its rows from one buffer and leaves its losses in another, so it can be replayed.
    """

    def __init__(
        self,
        model: Network,
        examples: EncodedExamples,
        config: TrainConfig,
        hardware: Hardware,
        fast_loss: FastLoss | None = None,
    ) -> None:
        super().__init__(model, examples, config, hardware, fast_loss)
        queries = examples.queries
        sizes = [queries.stories.lengths_R, queries.longest_texts(), examples.answers.lengths_R]
        self._sizes_QZ = torch.stack(sizes, dim=1).cpu()
        batch = min(config.batch_size, len(examples))
        self._largest = Shape(batch, *self._sizes_QZ.amax(dim=0).tolist())
        self._rows_B = torch.zeros(batch, dtype=torch.int64, device=hardware.device)
        self._loss_B = torch.zeros(batch, device=hardware.device)
        self._graphs = CudaGraphs() if hardware.cuda_graphs else None

    def shape(self, rows_B: Tensor) -> Shape:
        """Round each size up to a power of two, or to the largest in the data."""
        sizes = (len(rows_B), *self._sizes_QZ[rows_B].amax(dim=0).clamp(min=_MIN_SIZE).tolist())
        rounded = (1 << (size - 1).bit_length() for size in sizes)
        return Shape(*map(min, rounded, self._largest))

    def _learn(self, rows_B: Tensor) -> Tensor:
        shape = self.shape(rows_B)
        if shape.examples * shape.sentences**2 * max(shape.words, _MIN_SIZE) > _MAX_PADDED:
            return super()._learn(rows_B)
        padded_B = torch.full(self._rows_B.shape, -1, pin_memory=self._rows_B.is_cuda)
        padded_B[: len(rows_B)] = rows_B
        self._rows_B.copy_(padded_B, non_blocking=True)
        if self._graphs is None:
            self._step(shape)
        else:
            self._graphs.run((shape, self._model.net.training), partial(self._step, shape))
        return self._loss_B[: len(rows_B)].clone()

    def _step(self, shape: Shape) -> None:
        is_real_B = self._rows_B[: shape.examples] >= 0
        # A short batch is filled with copies of its first example, which count for nothing.
        rows_B = self._rows_B[: shape.examples].where(is_real_B, self._rows_B[:1])
        queries = self._examples.queries
        loss_B = self._model.fixed_loss(
            self._examples,
            queries.texts.take(queries.stories.take(rows_B, shape.sentences), shape.words),
            queries.texts.take(queries.questions_Q[rows_B], shape.words),
            self._examples.answers.take(rows_B, shape.symbols),
            self._hardware,
        )
        self.optimiser.step((loss_B * is_real_B).sum() / is_real_B.sum())
        self._loss_B[: shape.examples].copy_(loss_B.detach())


def make_updates(
    model: Network,
    examples: EncodedExamples,
    config: TrainConfig,
    hardware: Hardware,
    fast_loss: FastLoss | None = None,
) -> Updates:
    kind = FixedUpdates if hardware.fixed_shapes else Updates
    return kind(model, examples, config, hardware, fast_loss)
