"""A training run's progress: a bar if it has a terminal to itself, or a line per epoch."""

import sys
import time

from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from relnet.networks.training.loop import Progress
from relnet.networks.training.schedule import Epoch
from trainer.output import log

_LOG_SECONDS = 5


class TrainingProgress(Progress):
    def __init__(self, task: str, *, alone: bool = True) -> None:
        self._task, self._logged_at = task, 0.0
        self._has_bar = alone and sys.stderr.isatty()
        self._bars = Bars(
            TextColumn(f"{task}: epoch {{task.fields[epoch]}}"),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[last]}"),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._bar = self._bars.add_task(task, epoch=1, last="")

    def close(self) -> None:
        if self._has_bar:
            self._bars.stop()

    def on_encoded(self, done: int, sentences: int) -> None:
        if done in (1, sentences) or time.monotonic() - self._logged_at > _LOG_SECONDS:
            self._logged_at = time.monotonic()
            log(f"{self._task}: encoded {done:,} of {sentences:,} distinct sentences")

    def on_resume(self, epoch: int) -> None:
        log(f"{self._task}: going on from a checkpoint in epoch {epoch}")
        self._bars.update(self._bar, epoch=epoch)

    def on_update(self, done: int, of_epoch: int) -> None:
        if self._has_bar:
            self._bars.start()  # Does nothing once it has started.
        # One short of the end: rich stops a bar's clock for good once it has been full.
        self._bars.update(self._bar, completed=done - 1, total=of_epoch)

    def on_epoch(self, epoch: Epoch) -> None:
        summary = f"loss {epoch.train_loss:.4f}, validation {epoch.valid_accuracy:.1%}"
        self._bars.update(self._bar, epoch=epoch.number + 1, last=summary)
        if not self._has_bar:
            log(f"{self._task}: epoch {epoch.number}, {summary}")
