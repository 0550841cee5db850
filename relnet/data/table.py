"""Rows of text under a header, whether they come from CSV or from a workbook."""

from collections.abc import Sequence

from relnet.columns import Columns
from relnet.data.cells import read_answer_cell, read_context_cell, unguarded
from relnet.data.content import stripped
from relnet.data.export import PLACE_FIELD
from relnet.data.records import Fault, RecordParser, split_answer
from relnet.errors import InputError
from relnet.examples import Example

TITLE_ROWS = 50  # The header is among this many rows that are not empty.


def choose_header(rows: Sequence[Sequence[str]], columns: Columns) -> int | None:
    """Return the place of the first row that names the most fields, and at least two."""
    counts = list(map(columns.count_roles, rows))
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
        try:
            self.places = parser.find_fields(self.header)
        except InputError as error:
            raise InputError(str(Fault(f"{file}:{line}", error))) from None
        self._label = "answer" if "answer" in self.places else "answers"
        needed = self.places.keys() & {"context", "question", self._label}
        self.needed = sorted(self.places[field] for field in needed)  # Their places in a row.

    def holds_data(self, cells: list[str]) -> bool:
        """Files that were joined end to end repeat their header."""
        roles = map(self.parser.columns.role_of, cells)
        return any(map(stripped, cells)) and list(roles) != self._roles

    def check(self, cells: list[str], line: int) -> Example | Fault:
        try:
            if self.parser.columns.count_roles(cells) >= 2:
                raise InputError("this is a second header, unlike the first; give rows one layout")
            return self.parser.row(self.header, self._values(cells), self.file, line)
        except InputError as error:
            return self.fault(cells, line, error)

    def fault(self, cells: list[str], line: int, error: InputError) -> Fault:
        return Fault(f"{self.file}:{line}", error, self.parser.id_of(self.header, cells))

    def _values(self, cells: list[str]) -> list[object]:
        cells = (cells + [""] * len(self.header))[: len(self.header)]
        if self._is_guarded:
            cells = list(map(unguarded, cells))
        values, places = list[object](cells), self.places
        for field in ("context", "question"):
            values[places[field]] = read_context_cell(cells[places[field]])
        for field in ("answer", "answers"):
            if field in places and (cell := cells[places[field]]).strip():
                value = read_answer_cell(cell, self.parser.context(places, values))
                if value is cell:  # A cell of only commas is a missing label, as an empty one is.
                    items = split_answer(cell)
                    value = ([items] if field == "answers" else items) if items else ""
                values[places[field]] = value
                break
        return values
