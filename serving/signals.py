"""Stopping on request, without leaving anything behind."""

import signal
from typing import NoReturn

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def interrupt_once() -> None:
    """Make the first stop signal raise KeyboardInterrupt; later ones cannot cut clean-up short."""
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # For `nohup`.
            signal.signal(number, _interrupt)


def _interrupt(received: int, frame: object) -> NoReturn:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
