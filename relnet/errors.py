"""Expected failures. Each says what was wrong and what would work, and needs no traceback."""

import reprlib


class RelnetError(Exception):
    """The base of every expected failure."""

    exit_status = 1


class InputError(RelnetError):
    """Bad usage or input: trying again unchanged will not help."""

    exit_status = 2


class LimitError(InputError):
    """Input past a stated limit."""


class StoreError(RelnetError):
    """The store cannot be reached, read or written."""


class ArchiveError(RelnetError):
    """An archive is damaged, or was written by a newer release."""


def quote(value: object) -> str:
    """Show a user's value in a message: on one line, escaped, and cut short if it is long."""
    shortener = reprlib.Repr()
    shortener.maxstring = 80
    shortener.maxlevel = 1
    return shortener.repr(value)
