"""Cells of a table: lists and objects printed into them, and text that looks like a formula."""

import ast
import json
import re
import warnings
from contextlib import suppress

from relnet.data.records import Numeral
from relnet.errors import InputError, quote

_LIST_OF_TEXTS = re.compile(r"""\[\s*['"].*['"]\s*\]""", re.DOTALL)
_LIST_OF_MESSAGES = re.compile(r"""\[\s*\{(?=.*['"]role['"]\s*:).*\}\s*\]""", re.DOTALL)
_BRACKETED = re.compile(r"""(?:array\()?\[.*[\])]|\{.*\}|\(['"].*['"],?\)""", re.DOTALL)
# What a list or an object has between its brackets, and a label such as [REDACTED] has not.
_STRUCTURE = re.compile(r"""[,:'"(\[{]|\A[-+.\d\s]*\Z""")
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_context_cell(cell: str) -> object:
    """Only a list of texts or of messages counts as printed: a log often starts with a bracket."""
    is_list = _LIST_OF_TEXTS.fullmatch(text := cell.strip()) or _LIST_OF_MESSAGES.fullmatch(text)
    return _parse(cell) if is_list else cell


def read_answer_cell(cell: str, context: object) -> object:
    """Return the list or object in the cell, or else the cell. What the story spells is text."""
    text = cell.strip()
    if not _BRACKETED.fullmatch(text) or not _STRUCTURE.search(text[1:-1]):
        return cell
    if text[0] == "[" and text[-1] == ")":  # An interval, such as [0, 1).
        return cell
    entries = context if isinstance(context, list) else [context]
    if text != "[]" and any(text in entry for entry in entries if isinstance(entry, str)):
        return cell
    return _parse(cell)


def _parse(cell: str) -> object:
    text = cell.strip()
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_int=Numeral, parse_float=Numeral)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):  # Of escapes in the user's text.
            value = ast.literal_eval(text)
        # NumPy prints ['a' 'b'], which Python would read as ['ab'].
        if "".join(repr(value).split()) == "".join(text.split()):
            return value
    raise InputError(
        f"{quote(cell)} looks like a printed list or object, but is neither JSON nor Python; "
        'write it as JSON, such as ["a", "b"], or save the data as JSON Lines or Parquet'
    )
