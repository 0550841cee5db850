"""A log whose header names its columns, as in CSV."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec

from relnet.errors import warn_of_log
from relnet.logs.batches import WITHIN_ENTRY, Batch
from relnet.logs.fields import Roles, Values, find_roles

_SEPARATORS = "\t,;|"
_TITLE_LINES, _SAMPLE_ROWS, _MIN_FITTING = 12, 60, 0.7
_MAX_ROW_LINES = 1_000  # A quote that is open for longer is a stray one.
_BATCH_ROWS = 20_000
_COMMENT = re.compile(r"#[^\s,;|]*:?\s+")  # As in "#Fields: date time", before a header.
_NAME = re.compile(r"[^\W\d][\w .()/%-]{0,63}|[@#][\w.-]{0,63}")
_STARTS_WITH_DIGIT = re.compile(r"[\[\s-]*\d|\w{3} +\d")

Line = tuple[int, str]  # With its number.


class Header(NamedTuple):
    line: int
    text: str
    separator: str
    names: list[str]
    roles: Roles = Roles()


def find_header(block: Batch) -> Header | None:
    """A header is a row of different names, above rows with as many cells that are unlike it."""
    text = block.text[: 200 * _SAMPLE_ROWS * 20]
    lines = [one for one in zip(block.lines, text.split("\n"), strict=False) if one[1].strip()]
    for at, (number, line) in enumerate(lines[:_TITLE_LINES]):
        comment = _COMMENT.match(line)
        bare = line[comment.end() :] if comment else line
        for separator in (one for one in _SEPARATORS + " " * bool(comment) if one in bare):
            names = [name.strip() for name in _cells(bare, separator)]
            header, filled = Header(number, line, separator, names), list(filter(None, names))
            if len({*filled}) < max(len(filled), 2) or not all(map(_NAME.fullmatch, filled)):
                continue
            rows = [cells for *_, cells in islice(_rows(lines[at + 1 :], header), _SAMPLE_ROWS)]
            fitting = [row for row in rows if len(row) == len(names)]
            if rows and len(fitting) >= _MIN_FITTING * len(rows) and _is_above(names, fitting):
                sample: list[Values] = [
                    {(n,): cell for n, cell in zip(names, row, strict=True)} for row in fitting
                ]
                return header._replace(roles=find_roles(sample))
        if not comment and _STARTS_WITH_DIGIT.match(line):  # An entry, and no title.
            return None
    return None


def delimited(blocks: Iterable[Batch], header: Header, part: str) -> Iterator[Batch]:
    """Titles, headers, comments and empty rows are no entries. An empty cell is null."""
    lines = (
        one
        for block in blocks
        for one in zip(block.lines, block.text.split("\n"), strict=True)
        if one[0] > header.line
    )
    rows, names, slipped = _rows(lines, header), header.names, list[int]()
    time = [names.index(name) for (name,) in next(iter(header.roles.times), ())]
    messages = [names.index(name) for (name,) in header.roles.messages]
    named = [(at, name) for at, name in enumerate(names) if name]
    while chunk := list(islice(rows, _BATCH_ROWS)):
        given: dict[str, list[str]] = {"cells": [], "stamp": [], "message": []}
        for number, _, cells in chunk:
            has_slipped = any(cells[len(names) :])
            slipped += [number] * has_slipped
            cells += [""] * (len(names) - len(cells))
            values = None if has_slipped else {name: cells[at] or None for at, name in named}
            given["cells"].append(msgspec.json.encode(values).decode() if values else "")
            given["stamp"].append(" ".join([cells[at] for at in time]).partition("\n")[0][:64])
            message = next((cells[at] for at in messages if cells[at]), "")
            given["message"].append(message.partition("\n")[0])
        text = "\n".join(text for _, text, _ in chunk)
        yield Batch(text, [number for number, _, _ in chunk], given)
    if slipped:
        warn_of_log(
            f"{part}:{slipped[0]}: {len(slipped):,} of the rows have more cells than the header, "
            f"and so no fields; put a cell that holds {header.separator!r} in quotes"
        )


def _rows(lines: Iterable[Line], header: Header) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each row's first line, its text and its cells. A quoted cell may hold line ends."""
    unread, ahead, separator = iter(lines), deque[Line](), header.separator
    has_comments = header.text.startswith("#")
    while line := ahead.popleft() if ahead else next(unread, None):
        number, text = line
        if text.count('"') % 2 and _has_open_cell(text, separator):
            ahead.extend(islice(unread, _MAX_ROW_LINES - len(ahead)))
            end = next((at for at, one in enumerate(ahead) if one[1].count('"') % 2), -1)
            whole = "\n".join([text, *(one[1] for one in islice(ahead, end + 1))])
            if end >= 0 and len(_cells(whole, separator, strict=True)) == len(header.names):
                text = whole
                for _ in range(end + 1):
                    ahead.popleft()
        cells = _cells(text, separator)
        is_skipped = text == header.text or (has_comments and text.startswith("#"))
        if any(cells) and not is_skipped:
            yield number, text.replace("\n", WITHIN_ENTRY), cells


def _has_open_cell(text: str, separator: str) -> bool:
    return text.startswith('"') or f'{separator}"' in text or f'{separator} "' in text


def _cells(text: str, separator: str, *, strict: bool = False) -> list[str]:
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=strict))
    except csv.Error:
        return [] if strict else text.split(separator)


def _is_above(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """No name recurs in its column, and the names are single words or stand above numbers."""
    columns = list(zip(names, zip(*rows, strict=True), strict=True))
    if any(name in cells for name, cells in columns if name):
        return False
    is_numeric = (2 * sum(map(bool, map(_STARTS_WITH_DIGIT.match, x))) > len(x) for _, x in columns)
    return any(is_numeric) or (len(rows) > 2 and not any(" " in name for name in names))
