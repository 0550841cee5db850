"""Stopping on request, without leaving anything behind."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Terminated(KeyboardInterrupt):
    """SIGTERM, which asks for an orderly stop rather than a quick one."""


def interrupt_once() -> None:
    """Make the first stop signal raise KeyboardInterrupt; later ones cannot cut clean-up short."""
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # For `nohup`.
            signal.signal(number, _interrupt)


@contextmanager
def ctrl_c_allowed() -> Iterator[None]:
    """After the first signal, let Ctrl-C end this block."""
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _interrupt(received: int, frame: object) -> NoReturn:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise Terminated if received == signal.SIGTERM else KeyboardInterrupt
