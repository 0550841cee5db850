"""Writing a table a row at a time, in the format of its file's suffix. Users' text stays text."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from relnet.data.export import json_lines
from relnet.data.writing import answer_cell, write_csv
from relnet.errors import InputError, LimitError, quote
from relnet.files.whole_files import check_new, creating


class Column(NamedTuple):
    name: str
    kind: type  # str, float, bool, int, date, datetime, or list for a list of texts.


Cells = Mapping[str, Any]  # Of one row, by their columns' names.
Writer = Callable[[BinaryIO, Sequence[Column], Iterable[Cells]], None]

_EXCEL_ROWS, _EXCEL_CHARACTERS = 2**20, 2**15 - 1
# What XML cannot hold, and text that would be taken for the escape of such a character.
_EXCEL_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\da-fA-F]{4}_)")
_ROW_GROUP = 2_048


def new_table(out: str | os.PathLike[str]) -> Callable[[Sequence[Column], Iterable[Cells]], None]:
    """Check `--out` before any work is done, and return what writes it, whole or not at all."""
    if "://" in os.fspath(out):
        raise InputError(f"{out} is not on disk; write the table here, and then copy it")
    writer = _writer_for(path := Path(out))
    check_new(path)

    def write(columns: Sequence[Column], rows: Iterable[Cells]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with creating(path) as file:
            writer(file, columns, rows)

    return write


def _writer_for(path: Path) -> Writer:
    writers: dict[str, Writer] = {
        ".csv": partial(_write_csv, ","),
        ".tsv": partial(_write_csv, "\t"),
        ".xlsx": _write_excel,
        ".parquet": _write_parquet,
        ".jsonl": _write_json_lines,
        ".ndjson": _write_json_lines,
    }
    if (suffix := path.suffix.lower()) not in writers:
        raise InputError(f"--out must end in one of {', '.join(writers)}, got {quote(path.name)}")
    if suffix == ".parquet" and find_spec("pyarrow") is None:
        raise InputError("Parquet needs pyarrow; run: pip install 'relnet[parquet]'")
    return writers[suffix]


def _write_json_lines(file: BinaryIO, columns: Sequence[Column], rows: Iterable[Cells]) -> None:
    file.writelines(json_lines({name: row[name] for name, _ in columns} for row in rows))


def _cells(columns: Sequence[Column], row: Cells) -> list[object]:
    """A list becomes text that `train` reads back as the same list."""
    return [
        answer_cell(row[name] or ()) if kind is list else _flat(row[name]) for name, kind in columns
    ]


def _flat(value: object) -> object:
    """A story may be a list of lines or of messages, and a log's fields are an object."""
    is_nested = isinstance(value, list | dict)
    return json.dumps(value, ensure_ascii=False, default=str) if is_nested else value


def _write_csv(
    separator: str, file: BinaryIO, columns: Sequence[Column], rows: Iterable[Cells]
) -> None:
    write_csv(file, [name for name, _ in columns], map(partial(_cells, columns), rows), separator)


def _write_excel(file: BinaryIO, columns: Sequence[Column], rows: Iterable[Cells]) -> None:
    import openpyxl
    from openpyxl.writer.excel import ExcelWriter

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: object) -> object:
        if not isinstance(value, str):
            # Excel keeps 15 digits of a number.
            return cell(str(value)) if type(value) is int and abs(value) >= 10**15 else value
        lines = re.sub(r"\r\n?", "\n", value)  # A cell's lines end in a line feed alone.
        text = _EXCEL_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", lines)
        fits = len(text.encode("utf-16-le")) // 2 <= _EXCEL_CHARACTERS
        made = openpyxl.cell.WriteOnlyCell(sheet, text if fits else "#VALUE!")
        made.data_type = "s" if fits else "e"  # Never a formula, whatever it starts with.
        return made if text else None

    sheet.append([cell(name) for name, _ in columns])
    try:
        for number, row in enumerate(rows, start=2):
            if number > _EXCEL_ROWS:
                raise LimitError(f"a sheet holds {_EXCEL_ROWS:,} rows; write CSV or Parquet")
            sheet.append(list(map(cell, _cells(columns, row))))
    finally:
        # On a full disk, `book.save` would leave these two open, and each would print a traceback.
        sheet.close()
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(book, archive).save()  # Which also removes the sheet's temporary file.


def _write_parquet(file: BinaryIO, columns: Sequence[Column], rows: Iterable[Cells]) -> None:
    import pyarrow
    import pyarrow.parquet

    types = {str: "string", float: "double", bool: "bool", int: "int64"}
    types |= {date: "date32", datetime: "timestamp[us]"}
    texts = pyarrow.list_(pyarrow.string())
    schema = pyarrow.schema([(name, types.get(kind, texts)) for name, kind in columns])

    def typed(value: Any, kind: type) -> object:
        if value is None or kind not in (str, int):
            return value
        if kind is int and (type(value) is not int or abs(value) >= 2**63):
            raise InputError(f"a column of 64-bit integers cannot hold {quote(value)}; write CSV")
        return value if kind is int else str(_flat(value)).encode(errors="backslashreplace")

    unread = iter(rows)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while group := list(islice(unread, _ROW_GROUP)):
            values = {name: [typed(row[name], kind) for row in group] for name, kind in columns}
            writer.write_table(pyarrow.table(values, schema))
