"""A run's learning rate, when validation ends it, and which epoch is kept."""

import math
from dataclasses import dataclass

from relnet.config import TrainConfig

_DEFAULT_EPOCHS, _DEFAULT_MIN_UPDATES = 30, 2_000
_DEFAULT_MIN_EPOCHS, _DEFAULT_MAX_UPDATES = 4, 12_000  # Large data needs fewer passes.
_PARENT_SHARE = 0.2  # Of that length, for a run that starts from a trained model.
# The error that validation must rule out for a run to be solved. No mistake in n questions rules
# out 3 in n, so that takes 600 or more.
_SOLVED_ERROR = 0.005
# From here, most mistakes are the noise of a high rate, and cooling down removes them fastest.
_NEARLY_SOLVED = 0.99
# A validation loss this many times training's shows that the examples have been learnt by heart.
# More passes over them then teach little. Small data gets there in a few hundred updates.
_OVERFIT_RATIO = 5


@dataclass(frozen=True, kw_only=True)
class Epoch:
    number: int
    train_loss: float
    valid_loss: float
    valid_accuracy: float

    @property
    def rank(self) -> tuple[float, float]:
        return self.valid_accuracy, -self.valid_loss


class Schedule:
    """Warm up, stay flat to half-way, then fall to zero."""

    def __init__(
        self, config: TrainConfig, updates_per_epoch: int, *, has_parent: bool = False
    ) -> None:
        self._config = config
        default = max(_DEFAULT_EPOCHS * updates_per_epoch, _DEFAULT_MIN_UPDATES)
        default = min(default, max(_DEFAULT_MAX_UPDATES, _DEFAULT_MIN_EPOCHS * updates_per_epoch))
        if has_parent:
            default = round(_PARENT_SHARE * default)
        self._end = config.epochs * updates_per_epoch if config.epochs else default
        self._fall_per_update = 2 / self._end
        self.done = 0

    @property
    def remaining(self) -> int:
        return self._end - self.done

    def state(self) -> tuple[int, int, float]:
        return self.done, self._end, self._fall_per_update

    def restore(self, state: tuple[int, int, float]) -> None:
        self.done, self._end, self._fall_per_update = state

    def next_scale(self) -> float:
        """Return the share of the full rate for the next update, and count that update."""
        scale = min((self.done + 1) / self._config.warmup_updates, self._falling())
        self.done += 1
        return scale

    def cool_down(self, span: int) -> None:
        """End in `span` updates, if that is sooner, falling from the present rate to zero."""
        if self.done + span < self._end:
            self._fall_per_update = self._falling() / span
            self._end = self.done + span

    def _falling(self) -> float:
        return min(1.0, self.remaining * self._fall_per_update)


class Stopping:
    def __init__(self, questions: int, cooldown: int) -> None:
        """`questions` are validation's. `cooldown` is the least, in updates."""
        self.epochs: list[Epoch] = []
        self._questions, self._cooldown = questions, cooldown

    @property
    def best(self) -> Epoch:
        return max(self.epochs, key=lambda epoch: epoch.rank)

    def observe(self, epoch: Epoch, schedule: Schedule) -> None:
        """Count an epoch, and bring the run's end forward if validation gives a reason."""
        self.epochs.append(epoch)
        best, done, cooldown = self.best, schedule.done, self._cooldown
        is_overfitted = epoch.valid_loss > _OVERFIT_RATIO * epoch.train_loss
        if self._mistakes(epoch) + 3 <= _SOLVED_ERROR * self._questions:
            schedule.cool_down(max(cooldown // 3, done // 4, 1))
        elif best.valid_accuracy >= _NEARLY_SOLVED or is_overfitted:
            schedule.cool_down(max(cooldown, done))  # A slow run needs a longer cooldown.

    def kept(self) -> Epoch:
        """Return the last epoch, unless the best leads it by more than chance.

        A validation set of 100 is often all correct while the rate is still high. The cooled
        weights are the better ones on new data, even with a mistake or two more.
        """
        best, last = self.best, self.epochs[-1]
        margin = 2 * math.sqrt(self._mistakes(best) + 1)  # Two standard deviations of that count.
        return last if self._mistakes(last) - self._mistakes(best) <= margin else best

    def _mistakes(self, epoch: Epoch) -> int:
        return round((1 - epoch.valid_accuracy) * self._questions)
