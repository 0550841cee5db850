"""Parquet, through pyarrow. Rows are counted from 1."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from relnet.data.columns import Columns
from relnet.data.frames import typed_rows
from relnet.data.records import RecordParser
from relnet.data.rows import Row
from relnet.errors import InputError
from relnet.files.compression import check_expansion, damaged
from relnet.files.content import Content

_BATCH_ROWS = 64  # Few, since each row gets its own copy of a value that the file holds once.
_ROW_BYTES = 200  # The least memory that a record takes once it is read.


def matches(content: Content, columns: Columns) -> bool:
    return content.head.startswith(b"PAR1\x15") or content.head[:4] == b"PAR1" == content.data[-4:]


def read(content: Content, parser: RecordParser) -> Iterator[Row]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{content.name} is Parquet, which needs pyarrow; run: pip install 'relnet[parquet]'"
        ) from None
    try:
        with content.open() as opened:
            file = pyarrow.parquet.ParquetFile(opened, buffer_size=2**20, pre_buffer=False)
            rows = enumerate(_rows(file, content), start=1)
            placed = ((f"{content.name}: row {number}", number, row) for number, row in rows)
            yield from typed_rows(file.schema_arrow.names, placed, content.name, parser)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise damaged(content.name, "Parquet", error) from None


def _rows(file: Any, content: Content) -> Iterator[Sequence[object]]:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    size = sum(group.total_byte_size + group.num_rows * _ROW_BYTES for group in groups)
    check_expansion(content.name, content.size, size)

    def batches() -> Iterator[list[Any]]:
        unpacked = file.iter_batches(_BATCH_ROWS, use_threads=False)
        return (list(map(_plain, batch.columns)) for batch in unpacked)

    # The whole file is measured first, since checking a record takes far longer than unpacking it.
    for size in accumulate(sum(column.nbytes for column in columns) for columns in batches()):
        check_expansion(content.name, content.size, size)
    for columns in batches():
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def _plain(column: Any) -> Any:
    """Return a column in a type whose values Python holds as they were written."""
    import pyarrow

    if pyarrow.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pyarrow.types.is_float32(column.type):  # Widened as it is, 0.1 would read 0.10000000149.
        return column.cast("string").cast("double")
    coarse = _in_microseconds(column.type)
    return column if coarse == column.type else column.cast(coarse, safe=False)


def _in_microseconds(kind: Any) -> Any:
    """Python's times and durations have no nanoseconds, in a list or an object either."""
    import pyarrow
    from pyarrow import types

    def within(field: Any) -> Any:
        return field.with_type(_in_microseconds(field.type))

    if getattr(kind, "unit", None) == "ns":
        if types.is_timestamp(kind):
            return pyarrow.timestamp("us", kind.tz)
        return pyarrow.duration("us") if types.is_duration(kind) else pyarrow.time64("us")
    if types.is_struct(kind):
        return pyarrow.struct(map(within, kind))
    if types.is_map(kind):
        return pyarrow.map_(within(kind.key_field), within(kind.item_field))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        item = within(kind.value_field)
        return kind if item == kind.value_field else pyarrow.large_list(item)
    return kind
