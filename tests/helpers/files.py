"""Writing records in each format, and reading them back."""

import csv
import gzip
import io
import json

from relnet.data.formats import parse_records
from relnet.data.records import RecordParser, gather


def as_json_lines(records):
    return "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in records).encode()


def as_rows(records):
    return [list(records[0]), *(list(one.values()) for one in records)]


def as_csv(records, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(as_rows(records))
    return text.getvalue().encode()


def as_parquet(records, **options):
    import pyarrow.parquet

    table = records if isinstance(records, pyarrow.Table) else pyarrow.Table.from_pylist(records)
    pyarrow.parquet.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def xlsx(hidden=(), **sheets):
    """A cell is a value, or a value and its number format: a code, or a built-in one's id."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row, column, value, code in _cells(rows):
            cell = sheet.cell(row + 1, column + 1, value)
            cell.number_format = "General" if isinstance(code, int) else code
            if isinstance(code, int):
                cell._style.numFmtId = code
    book.save(file := io.BytesIO())
    return file.getvalue()


def xls(hidden=(), **sheets):
    import xlwt

    book = xlwt.Workbook()
    for title, rows in sheets.items():
        sheet = book.add_sheet(title)
        sheet.visibility = int(title in hidden)
        for row, column, value, code in _cells(rows):
            if isinstance(code, int):
                book._Workbook__styles._num_formats[code] = code
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    book.save(file := io.BytesIO())
    return file.getvalue()


def _cells(rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            yield row, column, *(cell if isinstance(cell, tuple) else (cell, "General"))


WRITERS = {
    ".jsonl": as_json_lines,
    ".json": lambda records: json.dumps(records, indent=2).encode(),
    ".ndjson": lambda records: json.dumps({"version": 2, "data": records}).encode(),
    ".csv": as_csv,
    ".tsv": lambda records: as_csv(records, delimiter="\t"),
    ".parquet": as_parquet,
    ".xlsx": lambda records: xlsx(Sheet=as_rows(records)),
    ".xls": lambda records: xls(Sheet=as_rows(records)),
}


def write(path, records):
    suffix = path.suffixes[-2] if path.suffix == ".gz" else path.suffix
    data = WRITERS[suffix](records)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def check(data, name="standard input", **options):
    """Return each record's example or fault."""
    content = data.encode() if isinstance(data, str) else data
    return list(parse_records(content, name, RecordParser(**options)))


def read(data, name="standard input", **options):
    return gather(check(data, name, **options))
