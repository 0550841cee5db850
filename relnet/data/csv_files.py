"""CSV, as spreadsheets save it: any usual separator, and perhaps a title above the header."""

import _csv
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from relnet.data.columns import Columns
from relnet.data.records import Fault, RecordParser
from relnet.data.rows import Row
from relnet.data.table import TITLE_ROWS, Table, choose_header, missing_header
from relnet.errors import InputError, quote
from relnet.files.content import Content, stripped

_SEPARATORS = ",;\t|"
_HEADER_LINES, _HEADER_LENGTH = 5, 10_000  # A heading may be wrapped inside its cell.
_QUOTING = 'put a cell that holds {!r}, a line end or " in quotes, and double each " inside it'


@dataclass(frozen=True)
class Header:
    line: int  # Its last, from 1.
    separator: str
    cells: list[str]
    text: str  # Of its last line.


def matches(content: Content, columns: Columns) -> bool:
    return _find_header(content, columns) is not None


def read(content: Content, parser: RecordParser) -> Iterator[Row | Fault]:
    if (header := _find_header(content, parser.columns)) is None:
        number, line = next(_filled(content.lines()))
        raise missing_header(f"{content.name}:{number}", quote(stripped(line)), parser.columns)
    # The module's limit on a cell is below ours on a story. Raising it harms no other reader.
    csv.field_size_limit(max(csv.field_size_limit(), content.size))
    return _Body(content, header, Table(header.cells, content.name, header.line, parser)).rows()


class _Body:
    """The lines below the header."""

    def __init__(self, content: Content, header: Header, table: Table) -> None:
        self.header, self.table, self.line_count = header, table, content.line_count
        self.unread, self.put_back = islice(content.lines(), header.line, None), deque[str]()
        self.width, self.quoting = len(header.cells), _QUOTING.format(header.separator)
        separator = re.escape(header.separator)
        # Under a header such as "context, question", a space after a separator is only padding.
        self.is_padded = re.search(rf"{separator} +\S", header.text) is not None
        # In prose, a comma has a space after it, or digits on both sides.
        is_plain = self.is_padded or header.separator == "\t"
        self.boundary = re.compile(separator if is_plain else rf"{separator}(?! |(?<=\d.)\d{{3}})")

    def rows(self) -> Iterator[Row | Fault]:
        start, lines_read_twice = self.header.line, 0
        while start < self.line_count:
            row = list[str]()
            try:
                cells = next(_reader(self._lines_into(row), self.header.separator), None)
            except csv.Error:
                cells = None
            if not row:
                raise InputError(f"{self.table.file} changed while it was read; run again")
            if cells is not None and not self._swallows_rows(row):
                if self.table.holds_data(cells):
                    yield self._check(cells, row, start + 1)
                start += len(row)
                continue
            cause = "never closed" if cells is None else f"runs on to line {start + len(row)}"
            error = InputError(f"a quote is out of place or {cause}; {self.quoting}")
            fault = self.table.fault(first := self._split(row[0]), start + 1, error)
            lines_read_twice += len(row) - 1
            # Reading goes on only where the next line is sure to start a row.
            if len(row) > 1 and (len(first) < self.width or lines_read_twice > self.line_count):
                raise InputError(str(fault))
            yield fault
            self.put_back.extendleft(reversed(row[1:]))
            start += 1

    def _lines_into(self, row: list[str]) -> Iterator[str]:
        while line := self.put_back.popleft() if self.put_back else next(self.unread, ""):
            row.append(line)
            # Where files were joined, a byte-order mark would hide the quote that opens a row.
            yield line[1:] if len(row) == 1 and line.startswith('\ufeff"') else line

    def _split(self, line: str) -> list[str]:
        """Split a line as if quotes meant nothing."""
        return self.boundary.split(line.rstrip("\r\n"))

    def _swallows_rows(self, lines: list[str]) -> bool:
        """Two stray quotes make valid CSV of one row, though each of its lines is a whole row."""
        if len(lines) == 1:
            return False
        rows = [self._split(line) for line in lines if line.strip()]
        if "question" not in self.table.places:
            return len(rows) > 1 and all(1 < len(row) == self.width for row in rows)
        if not all(self.table.needed[-1] < len(row) <= self.width for row in rows):
            return False
        *earlier, last = ("?" in row[self.table.places["question"]] for row in rows)
        return any(earlier) or not last

    def _check(self, cells: list[str], lines: list[str], number: int) -> Row | Fault:
        if problem := self._slip(cells):
            return self.table.fault(cells, number, InputError(problem))
        if not self.is_padded:
            self._restore_indent(cells, lines)
        return self.table.row(cells, number)

    def _restore_indent(self, cells: list[str], lines: list[str]) -> None:
        """Offsets count a context's leading spaces, which are skipped to find an opening quote."""
        place = self.table.places["context"]
        try:
            exact = next(csv.reader(lines, delimiter=self.header.separator))
        except csv.Error:
            return
        if len(exact) == len(cells) and exact[place].lstrip(" ") == cells[place]:
            cells[place] = exact[place]

    def _slip(self, cells: list[str]) -> str | None:
        """Describe a row whose cells may have slipped into the wrong columns."""
        width, last = self.width, self.table.needed[-1]
        counts = f"the header has {width} cells, but this row has {len(cells)}"
        if len(cells) <= last:
            return f"{counts}; fill in the row, or remove it"
        # Empty cells at the end are harmless, unless one could be an unused column pushed aside.
        is_table = "question" not in self.table.places  # Whose last cell may well be empty.
        if len(cells) > width and (is_table or last < width - 1 or "".join(cells[width:]).strip()):
            return f"{counts}; {self.quoting}"
        if is_table:
            return None
        context, question = self.table.places["context"], self.table.places["question"]
        following = "".join(cells[question + 1 : question + 2]).strip()
        if context < question and "?" not in cells[question] and following.endswith("?"):
            return f"the question {quote(following)} is a column too far right; {self.quoting}"
        return None


def _find_header(content: Content, columns: Columns) -> Header | None:
    top = [number for number, _ in islice(_filled(content.lines()), TITLE_ROWS)]
    lines = list(islice(content.lines(), max(top, default=0) + _HEADER_LINES))
    readings = ([_row_at(lines, number, one) for one in _SEPARATORS] for number in top)
    rows = [max(of_line, key=lambda row: columns.count_roles(row.cells)) for of_line in readings]
    place = choose_header([row.cells for row in rows], columns)
    return None if place is None else rows[place]


def _row_at(lines: list[str], number: int, separator: str) -> Header:
    following = lines[number - 1 : number - 1 + _HEADER_LINES]
    cut = (line[:_HEADER_LENGTH].lstrip("\ufeff") for line in following)
    reader = _reader(cut, separator, strict=False)
    cells = next(reader)
    return Header(number - 1 + reader.line_num, separator, cells, following[reader.line_num - 1])


def _reader(lines: Iterable[str], separator: str, *, strict: bool = True) -> "_csv.Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _filled(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, start=1) if stripped(line))
