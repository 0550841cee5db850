"""Excel workbooks. Cells are read as they are shown, and every visible sheet of records counts."""

import datetime
import io
import logging
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from relnet.data.columns import Columns
from relnet.data.number_format import (
    LOCAL_DATE_IDS,
    Unformatted,
    is_duration,
    show,
    show_plain_date,
)
from relnet.data.records import Fault, RecordParser
from relnet.data.rows import Row
from relnet.data.splits import split_of_title
from relnet.data.table import TITLE_ROWS, Table, choose_header, missing_header
from relnet.errors import InputError, quote
from relnet.files.compression import check_expansion, damaged
from relnet.files.content import Content

logger = logging.getLogger(__name__)

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # What .xlsx and .xls files are.

Rows = list[tuple[int, list[str]]]  # Those that are not empty, with their numbers.


class _ErrorValue(str):
    """What a failed formula shows, such as #N/A."""


def matches(content: Content, columns: Columns) -> bool:
    if content.head.startswith(_ZIP):
        return b"xl/work" in content.data
    return (
        content.head.startswith(_COMPOUND_FILE) and "Workbook".encode("utf-16-le") in content.data
    )


def read(content: Content, parser: RecordParser) -> Iterator[Row | Fault]:
    sheets = {title: rows for title, rows in _load(content).items() if rows}
    headers = {
        title: place
        for title, rows in sheets.items()
        if (place := choose_header([r for _, r in rows[:TITLE_ROWS]], parser.columns)) is not None
    }
    if sheets and not headers:
        title = max(sheets, key=lambda title: len(sheets[title]))
        number, cells = max(sheets[title][:TITLE_ROWS], key=lambda row: sum(map(bool, row[1])))
        raise missing_header(f"{content.name}[{title}]:{number}", quote(cells), parser.columns)
    if len(set(map(split_of_title, headers))) > 1:
        raise InputError(
            f"{content.name} has the sheets {', '.join(map(quote, headers))}, which would be read "
            "as one split; save each as its own workbook, such as train.xlsx and test.xlsx"
        )
    for title, place in headers.items():
        (number, header), *rows = sheets[title][place:]
        table = Table(header, f"{content.name}[{title}]", number, parser)
        unformatted: list[tuple[int, str]] = []
        for number, cells in rows:
            cells = (cells + [""] * len(header))[: len(header)]
            used = [cells[at] for at in table.needed + table.cells]
            unformatted += ((number, cell) for cell in used if isinstance(cell, Unformatted))
            if failed := [cell for cell in used if isinstance(cell, _ErrorValue)]:
                error = InputError(f"a cell shows the error {failed[0]}; correct its formula")
                yield table.fault(cells, number, error)
            elif table.holds_data(cells):
                yield table.row(cells, number)
        if unformatted:
            _warn_of(unformatted, table.file)


def _warn_of(unformatted: list[tuple[int, str]], sheet: str) -> None:
    number, text = unformatted[0]
    logger.warning(
        "warning: %s:%d: a cell is read as %s, which may not be what Excel shows (%d such in all); "
        "if the story spells it otherwise, store it as text",
        *(sheet, number, text, len(unformatted)),
    )


def _load(content: Content) -> dict[str, Rows]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of charts and styles that are left out.
            return _load_xlsx(content) if content.data.startswith(_ZIP) else _load_xls(content)
    except InputError:
        raise
    except Exception as error:  # What a damaged workbook raises depends on the part that is hit.
        raise damaged(content.name, "Excel", error) from None


def _load_xlsx(content: Content) -> dict[str, Rows]:
    import openpyxl
    from openpyxl.utils.datetime import from_excel
    from openpyxl.utils.escape import unescape

    def text(cell: Any) -> str:
        if cell.value is None:
            return ""
        if isinstance(cell.value, str):
            return _ErrorValue(cell.value) if cell.data_type == "e" else unescape(cell.value)
        if cell.data_type == "n" and cell.style_array.numFmtId in LOCAL_DATE_IDS:
            return show_plain_date(from_excel(cell.value, book.epoch))
        if is_duration(cell.number_format):
            return show(_duration(cell.value, book.epoch), cell.number_format)
        return show(cell.value, cell.number_format)

    with zipfile.ZipFile(file := io.BytesIO(content.data)) as parts:
        check_expansion(content.name, len(content.data), sum(p.file_size for p in parts.infolist()))
        if "xl/workbook.bin" in parts.namelist():
            raise InputError(f"{content.name} is a binary workbook (xlsb); save it as .xlsx")
    book, sheets = openpyxl.load_workbook(file, read_only=True, data_only=True), {}
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs record a wrong size, which would drop rows.
            sheets[sheet.title] = _filled((map(text, row) for row in sheet.rows), content)
    return sheets


def _duration(value: Any, epoch: datetime.datetime) -> datetime.timedelta:
    """openpyxl takes a duration for a number or a date, unless its code is a usual one."""
    from openpyxl.utils.datetime import to_excel

    return datetime.timedelta(value if isinstance(value, int | float) else to_excel(value, epoch))


def _load_xls(content: Content) -> dict[str, Rows]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content.data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def text(cell: Any) -> str:
        value, key = cell.value, book.xf_list[cell.xf_index].format_key
        code = book.format_map[key].format_str if key in book.format_map else None
        match cell.ctype:
            case xlrd.XL_CELL_ERROR:
                return _ErrorValue(xlrd.error_text_from_code[value])
            case xlrd.XL_CELL_BOOLEAN:
                value = bool(value)
            case xlrd.XL_CELL_DATE | xlrd.XL_CELL_NUMBER if is_duration(code):
                value = datetime.timedelta(value)
            case xlrd.XL_CELL_DATE:
                value = xlrd.xldate_as_datetime(value, book.datemode)
                if code is None:
                    return show_plain_date(value)
        return value if isinstance(value, str) else show(value, code)

    return {
        sheet.name: _filled((map(text, row) for row in sheet.get_rows()), content)
        for sheet in book.sheets()
        if not sheet.visibility
    }


def _filled(rows: Iterable[Iterable[str]], content: Content) -> Rows:
    filled, size = [], 0
    for number, row in enumerate(rows, start=1):
        cells = list(row)
        # A workbook holds a repeated text once, and an empty cell not at all.
        size += sum(map(len, cells)) + len(cells) + 1
        check_expansion(content.name, len(content.data), size)
        if any(map(str.strip, cells)):
            filled.append((number, cells))
    return filled
