"""Plateau replay: getting a run off a plateau by repeating a few batches.

Until a model finds a rule, whatever it takes from the story is noise, and on fresh batches it
learns to ignore it. That can leave it at chance for good, or knowing that two things lie side by
side but never which is on the left. A few batches can be learnt by heart, but only by reading them
closely, and that leads to the rule.
"""

import math
from collections import deque
from typing import Any

import torch
from torch import Tensor

# How many batches are repeated. With four, a model can memorise them without finding the rule.
_BATCHES = 12
_MIN_EPOCH_BATCHES = 30  # In batches. Smaller data is met often enough without replay.
_SPAN = 100  # Updates over which the loss is averaged. An epoch may be any number of them.
_FLAT_LOSS_RATIO = 0.9  # A span's loss, as a share of that of the one before.
_MIN_PLATEAU_LOSS = 0.6  # In nats. Guessing between two answers gives 0.69.
_TARGET_LOSS_RATIO = 0.2  # The replay's loss, as a share of the plateau's.


class PlateauReplay:
    """Happens at most once in a run, and keeps the weights and the schedule that it finds."""

    def __init__(self, max_updates: int, updates_per_epoch: int) -> None:
        self._updates_left = max_updates if updates_per_epoch >= _MIN_EPOCH_BATCHES else 0
        self._batches: deque[Tensor] = deque(maxlen=_BATCHES)
        self._losses: list[Tensor] = []
        self._last_span = math.inf
        self._plateau: float | None = None

    @property
    def active(self) -> bool:
        return self._plateau is not None and self._updates_left > 0

    def state(self) -> list[Any]:
        return [self._updates_left, [*self._batches], self._losses, self._last_span, self._plateau]

    def restore(self, state: list[Any], device: torch.device) -> None:
        self._updates_left, batches, losses, self._last_span, self._plateau = state
        self._batches.extend(batches)
        self._losses = [loss.to(device) for loss in losses]

    def choose(self, fresh: Tensor) -> Tensor:
        """Return the next batch: the fresh one, or during replay one of the last few."""
        self._batches.append(self._batches[0] if self.active else fresh)
        return self._batches[-1]

    def observe(self, loss: Tensor, remaining: int) -> None:
        """Start or end, given an update's mean loss and how many updates the run has left."""
        if not self._updates_left:
            return
        self._updates_left -= self.active
        self._losses.append(loss)
        if len(self._losses) < _SPAN:
            return
        span = torch.stack(self._losses).mean().item()
        is_flat = span > max(_FLAT_LOSS_RATIO * self._last_span, _MIN_PLATEAU_LOSS)
        if self._plateau is not None:
            if span < _TARGET_LOSS_RATIO * self._plateau:
                self._updates_left = 0
        # A short budget would leave no time to return to the rest of the data.
        elif is_flat and remaining > self._updates_left:
            self._plateau = span
        self._last_span = span
        self._losses.clear()
