"""Letting a caller that others wait for give up on a slow rule, and run it elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

PATIENCE: ContextVar[float | None] = ContextVar("patience", default=None)  # In seconds.


class Impatient(BaseException):
    """A rule took longer than `impatient` allows. No handler of errors should stop this."""


@contextmanager
def impatient(seconds: float | None) -> Iterator[None]:
    """Within the block, a rule that takes longer raises `Impatient`, to be run elsewhere."""
    token = PATIENCE.set(seconds)
    try:
        yield
    finally:
        PATIENCE.reset(token)
