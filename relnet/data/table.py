"""CSV, as spreadsheets save it: any usual separator, and perhaps a title above the header."""

import _csv
import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from relnet.data.fields import field_of, find_fields, gather, parse_query, split_answer
from relnet.errors import InputError, quote
from relnet.examples import Example, make_answer

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_HEADER_LENGTH = 10_000
_QUOTING = 'put a cell that holds {!r}, a line end or " in quotes, and double each " inside it'


@dataclass(frozen=True)
class Header:
    line: int  # From 1.
    separator: str
    cells: list[str]


def find_header(lines: list[str]) -> Header | None:
    """Return the first line near the top that names the most fields, and at least two."""
    candidates = [
        Header(number, separator, next(_reader([line[:_HEADER_LENGTH]], separator, strict=False)))
        for number, line in islice(_filled(lines), _TITLE_LINES)
        for separator in _SEPARATORS
    ]
    best = max(candidates, key=_fields_named, default=None)
    return best if best and _fields_named(best) >= 2 else None


def parse_table(lines: list[str], name: str, *, answered: bool) -> list[Example]:
    header = find_header(lines)
    if header is None:
        number, line = next(_filled(lines))
        raise InputError(
            f"{name}:{number}: expected a header that names the columns context, question and "
            f"answer, with commas, semicolons or tabs between them, but found {quote(line.strip())}"
        )
    try:
        places = find_fields(header.cells, answered=answered)
    except InputError as error:
        raise InputError(f"{name}:{header.line}: {error}") from None

    def parse(cells: list[str], line: int) -> Example:
        _check_width(cells, header, max(places))
        context, question, *answer = (cells[place] for place in places)
        query = parse_query(context, question)
        return Example(query, make_answer(split_answer(*answer)) if answered else (), line)

    # The module's limit on a cell is below ours on a story. Raising it harms no other reader.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    return gather(_rows(lines, header, name), parse, lambda line: f"{name}:{line}")


def _rows(lines: list[str], header: Header, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that holds data, with the line on which it starts."""
    reader = _reader(lines[header.line :], header.separator, strict=True)
    start = header.line + 1
    try:
        for cells in reader:
            # Files that were joined end to end repeat their header.
            if any(map(str.strip, cells)) and cells != header.cells:
                yield start, cells
            start = header.line + reader.line_num + 1
    except csv.Error:
        advice = _QUOTING.format(header.separator)
        raise InputError(
            f"{name}:{start}: a quote is out of place or never closed; {advice}"
        ) from None


def _check_width(cells: list[str], header: Header, last_read: int) -> None:
    """Refuse a row whose cells may have slipped into the wrong columns."""
    # Empty cells at the end are harmless, unless one could be an unused column pushed aside.
    has_unused = any(map(str.strip, header.cells[last_read + 1 :]))
    surplus = cells[len(header.cells) if has_unused else last_read + 1 :]
    is_long = bool(surplus) if has_unused else any(map(str.strip, surplus))
    if is_long or len(cells) <= last_read:
        named = sum(1 for cell in header.cells if cell.strip())
        advice = _QUOTING.format(header.separator) if is_long else "fill in the row, or remove it"
        raise InputError(f"the header names {named} cells, but this row has {len(cells)}; {advice}")


def _reader(lines: list[str], separator: str, *, strict: bool) -> "_csv.Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _filled(lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, start=1) if line.strip())


def _fields_named(header: Header) -> int:
    return len(set(map(field_of, header.cells)) - {None})
