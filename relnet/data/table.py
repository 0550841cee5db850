"""CSV, as spreadsheets save it: any usual separator, and perhaps a title above the header."""

import _csv
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from relnet.columns import Columns
from relnet.errors import InputError, quote
from relnet.examples import Example
from relnet.records import Fault, RecordParser, split_answer

field_of = Columns().role_of
_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_HEADER_LINES, _HEADER_LENGTH = 5, 10_000  # A heading may be wrapped inside its cell.
_PRINTED_LIST = re.compile(r"""\s*\[['"].*['"]\]\s*""", re.DOTALL)
_QUOTING = 'put a cell that holds {!r}, a line end or " in quotes, and double each " inside it'


@dataclass(frozen=True)
class Header:
    line: int  # Its last, from 1.
    separator: str
    cells: list[str]


def find_header(lines: list[str]) -> Header | None:
    """Return the first row near the top that names the most fields, and at least two."""
    top = [number for number, _ in islice(_filled(lines), _TITLE_LINES)]
    readings = ([_row_at(lines, number, one) for one in _SEPARATORS] for number in top)
    rows = [max(of_line, key=lambda row: _named(row.cells)) for of_line in readings]
    counts = [_named(row.cells) for row in rows]
    if max(counts, default=0) < 2:
        return None
    place = counts.index(max(counts))
    # A title can list the columns too. The header is then the row below it.
    return rows[place + 1] if counts[place + 1 : place + 2] == [max(counts)] else rows[place]


def parse_table(lines: list[str], name: str, parser: RecordParser) -> Iterator[Example | Fault]:
    header = find_header(lines)
    if header is None:
        number, line = next(_filled(lines))
        raise InputError(
            f"{name}:{number}: expected a header that names the columns context, question and "
            f"answer, with commas, semicolons or tabs between them, but found {quote(line.strip())}"
        )
    try:
        found = parser.find_fields(header.cells)
        places = [found[field] for field in ("context", "question", "answer") if field in found]
    except InputError as error:
        raise InputError(f"{name}:{header.line}: {error}") from None

    def parse(cells: list[str], line: int) -> Example:
        if _named(cells) >= 2:
            raise InputError("this is a second header, unlike the first; give all rows one layout")
        _check_columns(cells, header, places)
        context, question, *answer = (_text(cells[place]) for place in places)
        query = parser.query(context, question)
        return Example(query, parser.answer(split_answer(*answer) or "") if answer else (), line)

    # The module's limit on a cell is below ours on a story. Raising it harms no other reader.
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    for number, cells in _rows(lines, header, name):
        try:
            yield parse(cells, number)
        except InputError as error:
            yield Fault(f"{name}:{number}", error)


def _rows(lines: list[str], header: Header, name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that holds data, with the line on which it starts."""
    reader = _reader(lines[header.line :], header.separator, strict=True)
    start, fields = header.line + 1, list(map(field_of, header.cells))
    try:
        for cells in reader:
            # Files that were joined end to end repeat their header.
            if any(map(str.strip, cells)) and list(map(field_of, cells)) != fields:
                yield start, cells
            start = header.line + reader.line_num + 1
    except csv.Error:
        advice = _QUOTING.format(header.separator)
        raise InputError(
            f"{name}:{start}: a quote is out of place or never closed; {advice}"
        ) from None


def _check_columns(cells: list[str], header: Header, places: list[int]) -> None:
    """Refuse a row whose cells may have slipped into the wrong columns."""
    width, quoting = len(header.cells), _QUOTING.format(header.separator)
    counts = f"the header has {width} cells, but this row has {len(cells)}"
    if len(cells) <= max(places):
        raise InputError(f"{counts}; fill in the row, or remove it")
    # Empty cells at the end are harmless, unless one could be an unused column pushed aside.
    if len(cells) > width and (max(places) < width - 1 or any(map(str.strip, cells[width:]))):
        raise InputError(f"{counts}; {quoting}")
    context, question = places[:2]
    following = "".join(cells[question + 1 : question + 2]).strip()
    if context < question and "?" not in cells[question] and following.endswith("?"):
        raise InputError(f"the question {quote(following)} is a column too far right; {quoting}")


def _text(cell: str) -> str:
    if _PRINTED_LIST.fullmatch(cell):
        raise InputError(f"{quote(cell)} is a printed list, which CSV cannot hold; use JSON Lines")
    return cell


def _row_at(lines: list[str], number: int, separator: str) -> Header:
    following = [line[:_HEADER_LENGTH] for line in lines[number - 1 : number - 1 + _HEADER_LINES]]
    reader = _reader(following, separator, strict=False)
    cells = next(reader)
    return Header(number - 1 + reader.line_num, separator, cells)


def _reader(lines: list[str], separator: str, *, strict: bool) -> "_csv.Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _filled(lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, start=1) if line.strip())


def _named(cells: list[str]) -> int:
    return len(set(map(field_of, cells)) - {None})
