"""A network with its encoded data and its optimiser, as the loop drives it.

Shapes: B batch, Y symbols of an answer.
"""

from collections.abc import Sequence
from functools import partial

import msgspec
import torch
from torch import Tensor

from relnet.config import TrainConfig
from relnet.data.examples import Dataset
from relnet.networks.hardware import Hardware
from relnet.networks.training.checkpoint import State
from relnet.networks.training.loop import Progress
from relnet.networks.training.network import Network
from relnet.networks.training.replay import Replay
from relnet.networks.training.schedule import Schedule
from relnet.networks.training.updates import FastLoss, make_updates

_VALID_BATCH = 256
# Small data gets small batches, so that an epoch has this many. It needs about as many updates
# whatever their size, so that takes less time.
_MIN_BATCHES, _MIN_BATCH = 14, 8
# An update that reads fewer words teaches less, and costs less. So the cooldown is doubled for
# half of this many, and trebled for a third.
_UPDATE_WORDS, _MAX_STRETCH = 4_500, 3


def batch_size(config: TrainConfig, examples: int) -> int:
    return min(config.batch_size, max(_MIN_BATCH, examples // _MIN_BATCHES))


def identity_of(model: Network) -> str:
    """The same data may give other words with another release of a library that splits text."""
    return msgspec.json.encode(model.spec, order="deterministic").decode()


class NetworkLearner:
    def __init__(
        self,
        model: Network,
        dataset: Dataset,
        config: TrainConfig,
        hardware: Hardware,
        progress: Progress,
        fast_loss: FastLoss | None = None,
    ) -> None:
        self.net, self.device = model.net.to(hardware.device), hardware.device
        self.identity = identity_of(model)
        self._model, self._dataset = model, dataset
        self._batch_size = batch_size(config, len(dataset.train))
        self._train_set = model.encode(dataset.train, dataset.metric, progress.on_encoded)
        self._valid_set = model.encode(dataset.valid, dataset.metric)
        self.updates_per_epoch = len(self.batches(torch.Generator()))
        self.valid_questions = len(dataset.valid)
        words = self._batch_size * self._train_set.queries.mean_words()
        stretch = min(max(1, int(_UPDATE_WORDS / words)), _MAX_STRETCH)
        self.least_cooldown = stretch * config.cooldown_updates
        self._updates = make_updates(model, self._train_set, config, hardware, fast_loss)
        self._replay = Replay(dataset.train, partial(self.batches, torch.default_generator))

    def batches(self, shuffler: torch.Generator, rows: Tensor | None = None) -> Sequence[Tensor]:
        return self._model.batches(self._train_set, self._batch_size, shuffler, rows)

    def update(self, rows_B: Tensor, schedule: Schedule) -> Tensor:
        replay, scale = self._replay, schedule.next_scale()
        loss_B = self._updates.run(rows_B, scale, stochastic=True)
        replay.observe(rows_B, loss_B)
        for hard_B in replay.choose(schedule.done):
            replay.observe(hard_B, self._updates.run(hard_B, scale, stochastic=False))
        return loss_B

    @torch.no_grad()
    def validate(self) -> tuple[float, float]:
        """Score in float32, as `Predictor` will."""
        self.net.eval()
        examples, metric, losses, correct = self._valid_set, self._dataset.metric, [], 0
        for rows_B in self._model.batches(examples, _VALID_BATCH, torch.Generator()):
            loss_B, given_BY = self._model.eval_step(examples, rows_B.to(examples.device))
            losses.append(loss_B)
            for row, ids in zip(rows_B.tolist(), given_BY.tolist(), strict=True):
                correct += metric.is_correct(examples.decode(row, ids), self._dataset.valid[row])
        return torch.cat(losses).mean().item(), correct / len(examples)

    def state(self) -> State:
        return {"optimiser": self._updates.optimiser.state(), "replay": self._replay.state()}

    def restore(self, state: State) -> None:
        for own, saved in zip(self._updates.optimiser.state(), state["optimiser"], strict=True):
            own.copy_(saved)
        self._replay.restore(state["replay"], self.device)
