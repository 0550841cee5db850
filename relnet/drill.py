"""Getting a run off a plateau, by going over a small part of the data again and again.

Until a model finds a rule, whatever it takes from the story is noise, and on fresh batches it
learns to ignore the story. On bAbI's task 19, with 9,000 questions, that can leave it at chance for
good. A few batches can be learnt by heart, but only by reading them, and that leads to the rule.
"""

from collections.abc import Sequence
from itertools import cycle, islice

from torch import Tensor

_BATCHES = 4
_LARGE_EPOCH = 30  # In batches. Smaller data is met often enough without a drill.
_FLAT = 0.97  # An epoch's training loss, as a share of that of the one before.
_UNLEARNT_GAIN, _UNLEARNT_BELOW = 0.05, 0.9  # Validation accuracy: since the first epoch, and now.
_ESCAPED = 0.5  # The drill's training loss, as a share of the plateau's.


class Drill:
    """Happens at most once in a run, and keeps the weights and the schedule that it finds."""

    def __init__(self, max_updates: int) -> None:
        self._updates_left = max_updates
        self._plateau: float | None = None
        self._batches: Sequence[Tensor] = ()

    @property
    def active(self) -> bool:
        return self._plateau is not None and self._updates_left > 0

    def batches(self, fresh: Sequence[Tensor]) -> Sequence[Tensor]:
        """Return an epoch's batches: the fresh ones, or as many repeats of the drill's."""
        if not self.active:
            return fresh
        self._batches = self._batches or fresh[:_BATCHES]
        self._updates_left -= len(fresh)
        return list(islice(cycle(self._batches), len(fresh)))

    def observe(
        self,
        losses: Sequence[float],
        accuracies: Sequence[float],
        *,
        per_epoch: int,
        remaining: int,
    ) -> None:
        """Start or end, given every epoch's training loss and validation accuracy so far."""
        if self._plateau is not None:
            if losses[-1] < _ESCAPED * self._plateau:
                self._updates_left = 0
            return
        # A short budget would leave no time to return to the rest of the data.
        has_room = per_epoch >= _LARGE_EPOCH and remaining > self._updates_left
        is_flat = len(losses) > 1 and losses[-1] > _FLAT * losses[-2]
        is_unlearnt = max(accuracies) < min(accuracies[0] + _UNLEARNT_GAIN, _UNLEARNT_BELOW)
        if has_room and is_flat and is_unlearnt:
            self._plateau = losses[-1]
