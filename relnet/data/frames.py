"""Tables whose columns have types: the data frames of pandas, polars and pyarrow, and Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from relnet.data.cells import read_answer_cell, read_context_cell
from relnet.data.records import Fault, RecordParser
from relnet.errors import InputError
from relnet.examples import Example

_EXACT_FLOATS = 2**53


def is_frame(value: object) -> bool:
    # A lazy polars frame warns when it is asked for its columns.
    return hasattr(value, "collect_schema") or hasattr(value, "columns")


def read_frame(native: Any, name: str, parser: RecordParser) -> Iterator[Example | Fault]:
    import narwhals  # Only callers who have frames need it.

    try:
        frame = narwhals.from_native(native)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read {name} as a data frame: {error}") from None
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    rows = enumerate(zip(*map(_values, frame.iter_columns()), strict=True))
    return check_rows(frame.columns, ((f"{name}[{n}]", n, row) for n, row in rows), name, parser)


def check_rows(
    names: Sequence[object],
    rows: Iterable[tuple[str, int, Sequence[object]]],
    source: str,
    parser: RecordParser,
) -> Iterator[Example | Fault]:
    """Each row comes with its place, in words and as a number."""
    try:
        places = parser.find_fields(names)
    except InputError as error:
        raise InputError(str(Fault(source, error))) from None
    for where, number, row in rows:
        values = list(map(_whole, row))
        try:
            # A frame that was read from CSV still holds its lists as printed text.
            if isinstance(context := values[places["context"]], str):
                values[places["context"]] = read_context_cell(context)
            for field in ("answer", "answers"):
                if field in places and isinstance(cell := values[places[field]], str):
                    values[places[field]] = read_answer_cell(cell, parser.context(places, values))
            yield parser.row(names, values, source, number)
        except InputError as error:
            yield Fault(where, error, parser.id_of(names, values))


def _values(column: Any) -> list[object]:
    """Each library has its own mark for a missing value, and pandas has three."""
    marked = zip(column.to_list(), column.is_null().to_list(), strict=True)
    return [None if is_missing else value for value, is_missing in marked]


def _whole(value: object) -> object:
    """One gap or one fraction in a column turns its 7 into 7.0."""
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return int(value)
    return value
