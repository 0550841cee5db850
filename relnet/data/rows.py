"""A record as its reader found it, and the examples that it makes once it is checked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from relnet.data.cells import read_answer_cell, read_context_cell
from relnet.data.examples import Example
from relnet.data.records import Fault, RecordParser, is_blank, split_answer
from relnet.errors import InputError, quote


class Cells(Enum):
    """What a text among a row's values may stand for."""

    AS_GIVEN = auto()  # Itself, as in JSON.
    PRINTED = auto()  # Also a list or an object, as in a frame that was read from CSV.
    TEXT = auto()  # Also a list with only commas between its items, as in CSV.


_MAY_BE_PRINTED = {
    Cells.AS_GIVEN: (),
    Cells.PRINTED: ("context",),
    Cells.TEXT: ("context", "question"),  # So that a list of questions is refused.
}


class Row(NamedTuple):
    """Its text has not been split yet, so it is cheap to send to another process."""

    names: Sequence[object]
    values: Sequence[object]
    where: str
    file: str
    line: int
    cells: Cells = Cells.AS_GIVEN

    @classmethod
    def of(cls, record: object, where: str, file: str, line: int) -> "Row | Fault":
        if isinstance(record, Mapping):
            return cls(list(record), list(record.values()), where, file, line)
        found = quote(record)
        return Fault(where, InputError(f"expected an object with named fields, but found {found}"))


Read = Row | Fault | Example  # What a reader yields. Only that of bAbI's format makes examples.


def check_header(names: Sequence[object], where: str, parser: RecordParser) -> dict[str, int]:
    """Return the places of a record's fields. A labelled table must have all of its own, too."""
    try:
        if parser.labelled and (columns := parser.columns).is_table(names):
            columns.find_cells(names, needed=len(columns.fields))
        return parser.find_fields(names)
    except InputError as error:
        raise InputError(str(Fault(where, error))) from None


def checked(rows: Iterable[Read], parser: RecordParser) -> Iterator[Example | Fault]:
    """A bad row gives a fault in its place, so that reading can go on."""
    for row in rows:
        if not isinstance(row, Row):
            yield row
            continue
        try:
            yield from examples_of(row, parser)
        except InputError as error:
            yield Fault(row.where, error, parser.id_of(row.names, row.values))


def has_label(row: Row, parser: RecordParser) -> bool:
    names, values = parser.columns.with_nested(row.names, row.values)
    is_table = parser.columns.is_table(names)  # Where an empty list is only an empty cell.
    is_empty = [is_blank(one) or (is_table and isinstance(one, list) and not one) for one in values]
    return parser.columns.has_label(names, [not one for one in is_empty])


def examples_of(row: Row, parser: RecordParser) -> list[Example]:
    """A record gives one example, and a table's row one for each field."""
    names, given = parser.columns.with_nested(row.names, row.values)
    places, values = parser.find_fields(names), list(given)
    for field in _MAY_BE_PRINTED[row.cells]:
        if field in places and isinstance(cell := values[places[field]], str):
            values[places[field]] = read_context_cell(cell)
    if "question" not in places:
        return _of_fields(row._replace(names=names, values=values), parser)
    for field in ("answer", "answers"):
        if field in places and not is_blank(cell := values[places[field]]):
            label = read_label(cell, row.cells, parser.context(places, values))
            is_one_of_one = field == "answers" and isinstance(label, _Items)
            values[places[field]] = [label] if is_one_of_one else label
            break
    return [parser.row(names, values, row.file, row.line)]


class _Items(tuple[str, ...]):
    """Those of one answer, which a cell had commas between."""


def read_label(cell: object, cells: Cells, context: object) -> object:
    if cells == Cells.AS_GIVEN or not isinstance(cell, str):
        return cell
    value = read_answer_cell(cell, context)
    if value is cell and cells == Cells.TEXT:  # A cell of only commas is as an empty one.
        return _Items(split_answer(cell)) or ""
    return value


def _of_fields(row: Row, parser: RecordParser) -> list[Example]:
    """An empty cell means that the story gives no answer. So does a key that JSON leaves out."""
    columns = parser.columns
    cells = columns.find_cells(row.names, needed=parser.labelled)
    context = parser.context(parser.find_fields(row.names), row.values)
    first = next(iter(columns.fields.values()))
    whole, examples = parser.row(row.names, row.values, row.file, row.line, first), []
    own = {str(row.names[at]) for at in cells.values()}
    others = {name: value for name, value in whole.fields.items() if name not in own}
    for name, question in columns.fields.items():
        cell = row.values[cells[name]] if parser.labelled and name in cells else None
        try:
            label = None if is_blank(cell) else read_label(cell, row.cells, context)
            answer = () if is_blank(label) else parser.answer(label)
        except InputError as error:
            raise type(error)(f"in {quote(name)}, {error}") from None
        query = replace(whole.query, question=parser.sentence(question, "question"))
        examples.append(replace(whole, query=query, answer=answer, fields={"field": name} | others))
    return examples
