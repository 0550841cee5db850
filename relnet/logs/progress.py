"""A progress bar that shows only once the work has taken a while."""

import sys
import threading
from collections.abc import Callable
from typing import Self

_SECONDS_IN_TERMINAL, _SECONDS_IN_LOG = (1, 0.2), (3, 15)  # Until it shows, and between updates.


class Progress:
    """A thread of its own draws it, since DuckDB keeps the caller's for the whole of a query."""

    def __init__(self, wanted: bool | None) -> None:
        """By default, it is wanted in a terminal."""
        self._is_wanted = sys.stderr.isatty() if wanted is None else wanted
        self._stage: tuple[str, Callable[[], float]] = "reading", lambda: 0
        self._stop, self._thread = (
            threading.Event(),
            threading.Thread(target=self._draw, daemon=True),
        )

    def __enter__(self) -> Self:
        if self._is_wanted:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stage(self, name: str, share: Callable[[], float] = lambda: 0) -> None:
        """`share` says how much of the stage is done, or gives 0 if that is unknown."""
        self._stage = name, share

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def _draw(self) -> None:
        delay, interval = _SECONDS_IN_TERMINAL if sys.stderr.isatty() else _SECONDS_IN_LOG
        if self._stop.wait(delay):
            return
        if sys.stderr.isatty():
            self._draw_bar(interval)
            return
        while True:  # A log keeps every update, so there they are few, and whole lines.
            name, share = self._stage
            print(name + (f": {done:.0%}" if (done := share()) > 0 else ""), file=sys.stderr)
            if self._stop.wait(interval):
                return

    def _draw_bar(self, interval: float) -> None:
        from tqdm import tqdm

        with tqdm(
            total=1,
            ncols=70,
            nrows=2,
            bar_format="{desc} {elapsed}",
            leave=False,
            desc=self._stage[0],
        ) as bar:
            while True:
                name, share = self._stage
                bar.n = min(max(share(), 0), 1)
                bar.bar_format = "{l_bar}{bar:30}| {elapsed}" if bar.n else "{desc} {elapsed}"
                bar.set_description_str(name)
                if self._stop.wait(interval):
                    return
