"""Expected failures. Each says what was wrong and what would work, and needs no traceback."""

import reprlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Reason = Literal["missing", "checksum", "damaged", "newer_format", "unsafe_path", "too_large"]

_collected = ContextVar[list[str] | None]("collected", default=None)


class RelnetError(Exception):
    """The base of every expected failure."""

    exit_status = 1


class InputError(RelnetError):
    """Bad usage or input: trying again unchanged will not help."""

    exit_status = 2


class LimitError(InputError):
    """Input past a stated limit."""


class RuleError(InputError):
    """A rule's SQL is refused, or fails on a story, or passes a limit."""


class StoreError(RelnetError):
    """Something in the store cannot be read or written."""


class StoreUnavailable(StoreError):
    """The whole store is out of reach, so there is no point in trying its other tasks."""


class ArchiveError(RelnetError):
    """An archive cannot be used. `reason` is a fixed word, fit for a metric's label."""

    def __init__(self, message: str, reason: Reason = "damaged") -> None:
        super().__init__(message)
        self.reason: Reason = reason


class ModelRefused(RelnetError):
    """A model is stored, but is not good enough to become the current version."""

    exit_status = 3


class TrainingWarning(UserWarning):
    """A model was trained, but its data or its accuracy says that something is wrong."""


class LogWarning(UserWarning):
    """A log was read, but something in it had to be assumed or left out."""


def warn_of_log(message: str) -> None:
    if (collected := _collected.get()) is not None:
        collected.append(message)
    else:
        warnings.warn(message, LogWarning, stacklevel=2)


@contextmanager
def quiet_logs() -> Iterator[list[str]]:
    """Collect this thread's `LogWarning`s. A server would print one for each request."""
    token = _collected.set(collected := list[str]())
    try:
        yield collected
    finally:
        _collected.reset(token)


def quote(value: object) -> str:
    """Show a user's value in a message: on one line, escaped, and cut short if it is long."""
    shortener = reprlib.Repr()
    shortener.maxstring = 80
    shortener.maxlevel = 1
    return shortener.repr(value)
