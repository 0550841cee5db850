"""The training loop: epochs of updates, stopped early by validation, keeping the best weights.

Shapes: B batch.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Protocol

import torch
from torch import Tensor, nn

from relnet.config import TrainConfig
from relnet.errors import RelnetError
from relnet.networks.training.checkpoint import Checkpoints, State
from relnet.networks.training.schedule import Epoch, Schedule, Stopping


class Learner(Protocol):
    """A network together with its data. It owns its updates."""

    net: nn.Module
    device: torch.device
    identity: str  # A checkpoint is only of use to a learner with the same.
    updates_per_epoch: int
    valid_questions: int
    least_cooldown: int  # In updates.

    def batches(self, shuffler: torch.Generator) -> Sequence[Tensor]:
        """Return an epoch's batches, as rows of the training split."""

    def update(self, rows_B: Tensor, schedule: Schedule) -> Tensor:
        """Take the schedule's next step, and return a loss for each example."""

    def validate(self) -> tuple[float, float]:
        """Return the mean loss and the accuracy."""

    def state(self) -> State:
        """Return all that its updates have changed, besides the weights."""

    def restore(self, state: State) -> None: ...


class Diverged(RelnetError):
    """The loss is no longer a number."""


class Progress:
    """Hears how a run is going. This one says nothing."""

    def on_encoded(self, done: int, sentences: int) -> None: ...

    def on_resume(self, epoch: int) -> None:
        """The run goes on from a checkpoint, which was saved during this epoch."""

    def on_plan(self, done: int, updates: int) -> None:
        """Before each epoch: the updates so far, and in all, which validation may yet lower."""

    def on_update(self, done: int, of_epoch: int) -> None: ...

    def on_epoch(self, epoch: Epoch) -> None: ...


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch for the block, and leave the caller's random numbers as they were."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def train(
    learner: Learner,
    schedule: Schedule,
    config: TrainConfig,
    progress: Progress,
    checkpoints: Checkpoints,
) -> tuple[list[Epoch], Epoch]:
    """Return the epochs, and the one whose weights the network is left with, on the CPU."""
    return _Run(learner, schedule, config, progress).fit(checkpoints)


class _Run:
    """Setting up depends only on the data and the config. What changes later is in `_state`."""

    def __init__(
        self, learner: Learner, schedule: Schedule, config: TrainConfig, progress: Progress
    ) -> None:
        self._learner, self._schedule, self._progress = learner, schedule, progress
        self._stopping = Stopping(learner.valid_questions, learner.least_cooldown)
        self._best_weights: dict[str, Tensor] = {}
        # Of the epoch under way: the shuffler as it was at its start, and what has been done.
        self._shuffler_state = torch.Generator().manual_seed(config.seed).get_state()
        self._done, self._seen, self._loss_sum = 0, 0, torch.zeros((), device=learner.device)

    def fit(self, checkpoints: Checkpoints) -> tuple[list[Epoch], Epoch]:
        schedule, stopping, net = self._schedule, self._stopping, self._learner.net
        if (state := checkpoints.load()) and state.get("identity") == self._learner.identity:
            self._restore(state)
            self._progress.on_resume(len(stopping.epochs) + 1)
        while schedule.remaining or self._done:
            self._progress.on_plan(schedule.done, schedule.done + schedule.remaining)
            number = len(stopping.epochs) + 1
            epoch = self._validate(number, self._finish_epoch(checkpoints))
            self._progress.on_epoch(epoch)
            stopping.observe(epoch, schedule)
            if stopping.best is epoch:
                self._best_weights = copy.deepcopy(net.state_dict())

        if stopping.kept() is not stopping.epochs[-1]:
            net.load_state_dict(self._best_weights)
        net.cpu().eval().zero_grad()
        return stopping.epochs, stopping.kept()

    def _finish_epoch(self, checkpoints: Checkpoints) -> float:
        """Make the epoch's remaining updates, and return its mean loss."""
        schedule, shuffler = self._schedule, torch.Generator()
        shuffler.set_state(self._shuffler_state)
        batches = self._learner.batches(shuffler)[: self._done + schedule.remaining]
        for rows_B in batches[self._done :]:
            loss_B = self._learner.update(rows_B, schedule)
            self._done, self._seen = self._done + 1, self._seen + len(loss_B)
            self._loss_sum = self._loss_sum + loss_B.sum()
            if checkpoints.is_due():
                checkpoints.save(self._state())
            self._progress.on_update(self._done, len(batches))

        loss = self._loss_sum.item() / self._seen
        self._shuffler_state = shuffler.get_state()
        self._done, self._seen, self._loss_sum = 0, 0, torch.zeros_like(self._loss_sum)
        return loss

    def _validate(self, number: int, train_loss: float) -> Epoch:
        loss, accuracy = self._learner.validate()
        if not math.isfinite(train_loss + loss):
            raise Diverged(
                f"training diverged in epoch {number}; try another --seed, or --precision float32"
            )
        return Epoch(number=number, train_loss=train_loss, valid_loss=loss, valid_accuracy=accuracy)

    def _state(self) -> State:
        device = self._learner.device
        return {
            "identity": self._learner.identity,
            "weights": self._learner.net.state_dict(),
            "best_weights": self._best_weights,
            "learner": self._learner.state(),
            "schedule": self._schedule.state(),
            "epochs": [asdict(epoch) for epoch in self._stopping.epochs],
            "this_epoch": [self._shuffler_state, self._done, self._seen, self._loss_sum],
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(device) if device.type == "cuda" else None,
        }

    def _restore(self, state: State) -> None:
        device = self._learner.device
        self._learner.net.load_state_dict(state["weights"])
        self._best_weights = state["best_weights"]
        self._learner.restore(state["learner"])
        self._schedule.restore(state["schedule"])
        self._stopping.epochs = [Epoch(**epoch) for epoch in state["epochs"]]
        self._shuffler_state, self._done, self._seen, loss_sum = state["this_epoch"]
        self._loss_sum = loss_sum.to(device)
        torch.set_rng_state(state["random"])
        if device.type == "cuda" and state["cuda_random"] is not None:
            torch.cuda.set_rng_state(state["cuda_random"], device)
