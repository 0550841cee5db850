"""A log whose header names its columns, as in CSV."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

import msgspec

from relnet.errors import warn_of_log
from relnet.logs.batches import WITHIN_ENTRY, Batch
from relnet.logs.fields import Roles, Values, find_roles, is_time_name
from relnet.logs.stamps import find_stamp

_SEPARATORS = "\t,;| "
_TITLE_LINES, _SAMPLE_ROWS, _MIN_FITTING = 12, 60, 0.7
_MAX_ROW_LINES = 1_000  # A quote that is open for longer is a stray one.
_BATCH_ROWS = 20_000
_COMMENT = re.compile(r"#[^\s,;|]*:?\s+")  # As in "#Fields: date time", before a header.
_NAME = re.compile(r"[^\W\d][\w .()/%-]{0,63}|[@#][\w.-]{0,63}")
_ODD_NAME = re.compile(r"""(?!.*\d[:./-]\d)(?=.*[^\W\d_])[^="{}]{1,40}""")
_MIN_BARE_NAMES = 6  # For a header with only spaces between its names.
_STARTS_WITH_DIGIT = re.compile(r"[\[\s-]*\d|\w{3} +\d")

Line = tuple[int, str]  # With its number.


class _Row(NamedTuple):
    line: int
    text: str
    names: list[str]
    cells: list[str]


class Header(NamedTuple):
    line: int
    text: str
    separator: str
    names: list[str]
    roles: Roles = Roles()


def find_header(block: Batch) -> Header | None:
    """A header is a row of names, above rows with as many cells that are unlike it."""
    text = block.text[: 200 * _SAMPLE_ROWS * 20]
    lines = [one for one in zip(block.lines, text.split("\n"), strict=False) if one[1].strip()]
    for at, (number, line) in enumerate(lines[:_TITLE_LINES]):
        # Titles are dropped, and by chance a short text's last lines may look like a table.
        if sum(not _COMMENT.match(title) for _, title in lines[:at]) > len(lines) - at - 1:
            return None
        for separator in _SEPARATORS:
            header = Header(number, line, separator, _names(line, separator))
            if _are_names(header.names) and (found := _fitted(header, lines[at + 1 :])):
                return found
        if not _COMMENT.match(line) and _STARTS_WITH_DIGIT.match(line):  # An entry, and no title.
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
    rows, slipped = _rows(lines, header), list[int]()
    time = [name for (name,) in next(iter(header.roles.times), ())]
    messages = [name for (name,) in header.roles.messages]
    while chunk := list(islice(rows, _BATCH_ROWS)):
        given: dict[str, list[str]] = {"cells": [], "stamp": [], "message": []}
        for number, _, names, cells in chunk:
            has_slipped = any(cells[len(names) :])
            slipped += [number] * has_slipped
            values = {name: cell or None for name, cell in zip_longest(names, cells) if name}
            given["cells"].append("" if has_slipped else msgspec.json.encode(values).decode())
            stamp = " ".join([values.get(name) or "" for name in time])
            given["stamp"].append(stamp.partition("\n")[0][:64])
            message = next(filter(None, map(values.get, messages)), "")
            given["message"].append(message.partition("\n")[0])
        yield Batch("\n".join(row.text for row in chunk), [row.line for row in chunk], given)
    if slipped:
        warn_of_log(
            f"{part}:{slipped[0]}: {len(slipped):,} of the rows have more cells than the header, "
            f"and so no fields; put a cell that holds {header.separator!r} in quotes"
        )


def _names(line: str, separator: str) -> list[str]:
    """A comment may part its names with spaces, whatever parts the cells. A second x is x_2."""
    if comment := _COMMENT.match(line):
        line = line[comment.end() :]
    cells = _cells(line, separator) if separator in line or not comment else line.split()
    seen, names = Counter[str](), []
    for name in map(str.strip, cells):
        seen[name] += 1
        names.append(f"{name}_{seen[name]}" if name and seen[name] > 1 else name)
    return names


def _are_names(names: Sequence[str]) -> bool:
    """Most are plain. The others may be such as "5xx" and "latency [ms]", but are no values."""
    filled = list(filter(None, names))
    odd = [name for name in filled if not _NAME.fullmatch(name)]
    return len(filled) > max(2 * len(odd), 1) and all(map(_ODD_NAME.fullmatch, odd))


def _fitted(header: Header, below: Sequence[Line]) -> Header | None:
    """Return the header with its roles, if these lines are its rows."""
    rows, names = list(islice(_rows(below, header), _SAMPLE_ROWS)), header.names
    rows = [row for row in rows if row.names == names]
    if not rows or 2 * sum(_is_log_line(row.text, header) for row in rows) > len(rows):
        return None
    is_bare = header.separator == " " and not _COMMENT.match(header.text)  # It may be any title.
    if is_bare and len(names) < _MIN_BARE_NAMES:
        return None
    for own in (names, [*names, f"column{len(names) + 1}"]):  # An export may leave out the last.
        fitting = [row.cells for row in rows if len(row.cells) == len(own)]
        if len(fitting) >= (1 if is_bare else _MIN_FITTING) * len(rows) and _is_above(own, fitting):
            sample: list[Values] = [
                {(name,): cell for name, cell in zip(own, row, strict=True)} for row in fitting
            ]
            roles = find_roles(sample)
            if own is names or any(is_time_name(paths[0][0]) for paths in roles.times):
                return header._replace(names=own, roles=roles)
    return None


def _is_log_line(text: str, header: Header) -> bool:
    """It starts with a time that does not fill its cell, as in "09:15:02,123 INFO up"."""
    if _COMMENT.match(header.text) or not (stamp := find_stamp(text, within=2)):
        return False
    rest = text[stamp.start + len(stamp.text) :].partition(header.separator)[0].strip('" ')
    return (
        len(rest.split()) > 1
        or header.separator == " "
        or (bool(rest) and header.separator in stamp.text)
    )


def _rows(lines: Iterable[Line], header: Header) -> Iterator[_Row]:
    """A quoted cell may hold line ends. A header that is a comment gives way to a later one."""
    unread, ahead, separator, names = iter(lines), deque[Line](), header.separator, header.names
    has_comments, label = header.text.startswith("#"), _COMMENT.match(header.text)
    while line := ahead.popleft() if ahead else next(unread, None):
        number, text = line
        if text.count('"') % 2 and _has_open_cell(text, separator):
            ahead.extend(islice(unread, _MAX_ROW_LINES - len(ahead)))
            end = next((at for at, one in enumerate(ahead) if one[1].count('"') % 2), -1)
            whole = "\n".join([text, *(one[1] for one in islice(ahead, end + 1))])
            if end >= 0 and len(_cells(whole, separator, strict=True)) - len(names) in (0, 1):
                text = whole
                for _ in range(end + 1):
                    ahead.popleft()
        if has_comments and text.startswith("#"):
            if label and label[0].strip("# ") and text.startswith(label[0]):
                names = _names(text, separator)
        elif text != header.text and any(cells := _cells(text, separator)):
            yield _Row(number, text.replace("\n", WITHIN_ENTRY), names, cells)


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
