"""Parquet, through pyarrow. Rows are counted from 1."""

from collections.abc import Iterator, Sequence
from typing import Any

from relnet.columns import Columns
from relnet.data.content import Content, check_expansion, damaged
from relnet.data.frames import check_rows
from relnet.data.records import Fault, RecordParser
from relnet.errors import InputError
from relnet.examples import Example

_BATCH_ROWS = 64  # Few, since each row gets its own copy of a value that the file holds once.
_ROW_BYTES = 200  # The least memory that a record takes once it is read.


def matches(content: Content, columns: Columns) -> bool:
    return content.data.startswith(b"PAR1\x15") or content.data[:4] == content.data[-4:] == b"PAR1"


def read(content: Content, parser: RecordParser) -> Iterator[Example | Fault]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{content.name} is Parquet, which needs pyarrow; run: pip install 'relnet[parquet]'"
        ) from None
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content.data))
        rows = enumerate(_rows(file, content), start=1)
        placed = ((f"{content.name}: row {number}", number, row) for number, row in rows)
        yield from check_rows(file.schema_arrow.names, placed, content.name, parser)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise damaged(content.name, "Parquet", error) from None


def _rows(file: Any, content: Content) -> Iterator[Sequence[object]]:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    size = sum(group.total_byte_size + group.num_rows * _ROW_BYTES for group in groups)
    check_expansion(content.name, len(content.data), size)
    batches, size = [], 0
    # The whole file is measured first, since checking a record takes far longer than unpacking it.
    for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
        batches.append(columns := list(map(_plain, batch.columns)))
        size += sum(column.nbytes for column in columns)
        check_expansion(content.name, len(content.data), size)
    for columns in batches:
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def _plain(column: Any) -> Any:
    """Return a column in a type whose values Python holds as they were written."""
    import pyarrow

    if pyarrow.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pyarrow.types.is_float32(column.type):  # Widened as it is, 0.1 would read 0.10000000149.
        return column.cast("string").cast("double")
    if pyarrow.types.is_timestamp(column.type):  # A datetime has no nanoseconds.
        return column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    return column
