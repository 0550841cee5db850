"""Rows of text under a header, whether they come from CSV or from a workbook."""

from collections.abc import Sequence

from relnet.data.cells import unguarded
from relnet.data.columns import Columns
from relnet.data.export import PLACE_FIELD
from relnet.data.records import Fault, RecordParser
from relnet.data.rows import Cells, Row, check_header
from relnet.errors import InputError
from relnet.files.content import stripped

TITLE_ROWS = 50  # The header is among this many rows that are not empty.


def choose_header(rows: Sequence[Sequence[str]], columns: Columns) -> int | None:
    """Return the place of the first row that names the most fields, and at least two."""
    counts = list(map(columns.count_roles, rows))
    named = (at for at, row in enumerate(rows) if "context" in map(columns.role_of, row))
    # A table may name only its stories. Any later row with such words is data.
    if columns.fields and (first := next(named, None)) is not None and counts[first] == 1:
        is_title = len(list(filter(None, rows[first]))) == 1 and rows[first][0]
        later = next(named, first)
        return later if is_title and len(rows[later]) > 1 else first
    if max(counts, default=0) < 2:
        return None
    place = counts.index(max(counts))
    # A title can list the columns too. The header is then the row below it.
    return place + 1 if counts[place + 1 : place + 2] == [max(counts)] else place


def missing_header(where: str, found: str, columns: Columns) -> InputError:
    return InputError(
        f"{where}: expected a header that names the columns {columns.describe()}, but found "
        f"{found}; add one, or name your own columns with --columns"
    )


class Table:
    def __init__(self, header: list[str], file: str, line: int, parser: RecordParser) -> None:
        self.header, self.file, self.parser = list(map(stripped, header)), file, parser
        self._is_guarded = PLACE_FIELD in self.header  # relnet wrote it.
        if self._is_guarded:
            self.header = list(map(unguarded, self.header))
        self._roles = list(map(parser.columns.role_of, header))
        self.places = check_header(self.header, f"{file}:{line}", parser)
        self._label = "answer" if "answer" in self.places else "answers"
        needed = self.places.keys() & {"context", "question", self._label}
        self.needed = sorted(self.places[field] for field in needed)  # Their places in a row.
        self.cells = []  # Those of a table's labels, which may be empty.
        if parser.columns.record_roles and "question" not in self.places:
            self.cells = list(parser.columns.find_cells(self.header).values())

    def holds_data(self, cells: list[str]) -> bool:
        """Files that were joined end to end repeat their header."""
        roles = map(self.parser.columns.role_of, cells)
        return any(map(stripped, cells)) and list(roles) != self._roles

    def row(self, cells: list[str], line: int) -> Row | Fault:
        if self.parser.columns.count_roles(cells) >= 2:
            error = InputError("this is a second header, unlike the first; give rows one layout")
            return self.fault(cells, line, error)
        cells = (cells + [""] * len(self.header))[: len(self.header)]
        values = list(map(unguarded, cells)) if self._is_guarded else cells
        return Row(self.header, values, f"{self.file}:{line}", self.file, line, Cells.TEXT)

    def fault(self, cells: list[str], line: int, error: InputError) -> Fault:
        return Fault(f"{self.file}:{line}", error, self.parser.id_of(self.header, cells))
