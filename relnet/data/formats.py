"""Reading one file, or standard input, in any format. A new format is a row of `FORMATS`."""

from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from relnet.data import babi, csv_files, excel, json_files, parquet
from relnet.data.columns import Columns
from relnet.data.examples import Example
from relnet.data.records import Fault, RecordParser
from relnet.data.rows import Read, checked
from relnet.errors import InputError
from relnet.files import compression
from relnet.files.content import Content, stripped
from relnet.files.other_kinds import other_kind
from relnet.files.paths import DataPath


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    matches: Callable[[Content, Columns], bool]
    read: Callable[[Content, RecordParser], Iterator[Read]]
    is_text: bool = True


_CSV = Format("CSV", (".csv", ".tsv"), csv_files.matches, csv_files.read)
# Where a file's suffix does not decide, the first that matches its content is taken.
FORMATS = (
    Format("JSON", (".jsonl", ".ndjson", ".json"), json_files.matches, json_files.read),
    _CSV,
    Format("bAbI text", (), babi.matches, babi.read),
    Format("Parquet", (".parquet",), parquet.matches, parquet.read, is_text=False),
    Format("Excel", (".xlsx", ".xlsm", ".xls"), excel.matches, excel.read, is_text=False),
)
TEXT_SUFFIXES = (".txt", *(suffix for one in FORMATS if one.is_text for suffix in one.suffixes))
_SUFFIXES = {*TEXT_SUFFIXES, *(suffix for one in FORMATS for suffix in one.suffixes)}


def split_suffix(name: str) -> tuple[str, str]:
    """Return a file's stem, and a suffix such as `.jsonl.gz`, which is empty if it is not ours."""
    path, outer = PurePosixPath(name), ""
    if path.suffix.lower() in compression.SUFFIXES:
        path, outer = PurePosixPath(path.stem), path.suffix.lower()
    return path.stem, path.suffix.lower() + outer if path.suffix.lower() in _SUFFIXES else ""


def read_records(path: DataPath, parser: RecordParser) -> Iterator[Example | Fault]:
    """Yield each record, good or bad. A fault after which none can be trusted is raised."""
    return checked(read_rows(path, parser), parser.within(path.parent))


def parse_records(data: bytes, name: str, parser: RecordParser) -> Iterator[Example | Fault]:
    return checked(_rows(name, data, parser), parser)


def read_rows(path: DataPath, parser: RecordParser) -> Iterator[Read]:
    """Yield the records unchecked. Only a workbook or one JSON value is held in memory whole."""
    try:
        if isinstance(path, Path):  # A pipe can be read only once.
            yield from _rows(str(path), path if path.is_file() else path.read_bytes(), parser)
        else:
            with path.downloaded() as copy:
                yield from _rows(str(path), copy, parser)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _rows(name: str, source: bytes | Path, parser: RecordParser) -> Iterator[Read]:
    content = Content(name, source)
    rows = _choose_format(content, parser.columns).read(content, parser)
    if (first := next(rows, None)) is None:
        raise InputError(f"{name} holds no {'stories' if parser.columns.fields else 'questions'}")
    yield first
    yield from rows


def _choose_format(content: Content, columns: Columns) -> Format:
    """A binary format is known by its signature, and text by its suffix or its first lines."""
    for one in FORMATS:
        if not one.is_text and one.matches(content, columns):
            return one
    if kind := other_kind(content.head):
        names = ", ".join(one.name for one in FORMATS)
        raise InputError(f"{content.name} is {kind}; relnet reads {names}, compressed or not")
    if not any(map(stripped, content.lines())):
        raise InputError(f"{content.name} holds no questions")
    suffix = split_suffix(content.name)[1]
    texts = [one for one in FORMATS if one.is_text]
    named = next((one for one in texts if suffix.startswith(one.suffixes)), None)
    # With no match, CSV's error says best what a file should hold.
    return named or next((one for one in texts if one.matches(content, columns)), _CSV)
