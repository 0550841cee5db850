"""Tables whose columns have types: the data frames of pandas, polars and pyarrow, and Parquet."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from relnet.data.records import RecordParser
from relnet.data.rows import Cells, Row, check_header
from relnet.errors import InputError

if TYPE_CHECKING:
    import narwhals

_EXACT_FLOATS = 2**53


def is_frame(value: object) -> bool:
    # A lazy polars frame warns when it is asked for its columns.
    return hasattr(value, "collect_schema") or hasattr(value, "columns")


def eager_frame(native: Any, name: str) -> "narwhals.DataFrame[Any]":
    import narwhals  # Only callers who have frames need it.

    try:
        frame = narwhals.from_native(native)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read {name} as a data frame: {error}") from None
    return frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame


def read_frame(native: Any, name: str, parser: RecordParser) -> Iterator[Row]:
    frame = eager_frame(native, name)
    rows = enumerate(zip(*map(_values, frame.iter_columns()), strict=True))
    return typed_rows(frame.columns, ((f"{name}[{n}]", n, row) for n, row in rows), name, parser)


def typed_rows(
    names: Sequence[object],
    rows: Iterable[tuple[str, int, Sequence[object]]],
    source: str,
    parser: RecordParser,
) -> Iterator[Row]:
    """Each row comes with its place, in words and as a number."""
    check_header(names, source, parser)
    for where, number, row in rows:
        yield Row(names, list(map(_whole, row)), where, source, number, Cells.PRINTED)


def _values(column: Any) -> list[object]:
    """Each library has its own mark for a missing value, and pandas has three."""
    marked = zip(column.to_list(), column.is_null().to_list(), strict=True)
    return [None if is_missing else value for value, is_missing in marked]


def _whole(value: object) -> object:
    """One gap or one fraction in a column turns its 7 into 7.0."""
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return int(value)
    return value
