"""The progress of `relnet.train`, in a notebook or a terminal."""

import logging
import sys
import warnings
from typing import Any

from relnet.networks.training.loop import Progress
from relnet.networks.training.schedule import Epoch

logger = logging.getLogger("relnet")


class ProgressBar(Progress):
    """One bar for the whole run: a widget where ipywidgets is installed, and otherwise text."""

    def __init__(self, task: str, show: bool | None = None) -> None:
        self._task, self._show = task, _is_interactive() if show is None else show
        self._bar: Any = None
        self._unit = ""

    def log(self, line: str) -> None:
        if line.startswith("warning: "):
            logger.warning(line)
        elif self._show:
            self.close()
            print(line, file=sys.stderr)
        else:
            logger.info(line)

    def on_encoded(self, done: int, sentences: int) -> None:
        self._move("sentence", done, sentences)

    def on_resume(self, epoch: int) -> None:
        self.log(f"{self._task}: going on from a checkpoint in epoch {epoch}")

    def on_plan(self, done: int, updates: int) -> None:
        self._move("update", done, updates)

    def on_update(self, done: int, of_epoch: int) -> None:
        if self._bar is not None:
            self._bar.update()

    def on_epoch(self, epoch: Epoch) -> None:
        if self._bar is not None:
            summary = f"loss {epoch.train_loss:.4f}, validation {epoch.valid_accuracy:.1%}"
            self._bar.set_postfix_str(f"epoch {epoch.number}, {summary}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar, self._unit = None, ""

    def _move(self, unit: str, done: int, total: int) -> None:
        if not self._show:
            return
        if unit != self._unit:
            self.close()
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "IProgress not found")  # Text does as well.
                from tqdm.auto import tqdm
            self._unit = unit
            self._bar = tqdm(desc=self._task, unit=unit, initial=done, total=total, mininterval=0.5)
        self._bar.total = total
        if widget := getattr(self._bar, "container", None):  # It does not follow `total` itself.
            widget.children[1].max = total
        self._bar.update(done - self._bar.n)


def _is_interactive() -> bool:
    """A notebook's stderr is not a terminal."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
