"""Reading one file, or standard input, in any of the three formats."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from relnet.data.babi import parse_babi
from relnet.data.json_lines import parse_json_lines
from relnet.data.paths import DataPath
from relnet.data.table import find_header, parse_table
from relnet.errors import InputError
from relnet.examples import Example
from relnet.records import Fault, RecordParser, gather

_JSON_LINES, _TABLES = (".jsonl", ".ndjson", ".json"), (".csv", ".tsv")
SUFFIXES = (*_JSON_LINES, *_TABLES, ".txt")
_SAVING = "save it as UTF-8, and not compressed; in a spreadsheet, choose CSV UTF-8"


def read_stories(path: DataPath, parser: RecordParser) -> list[list[Example]]:
    """Return each story's questions. Outside bAbI's format, every record is a story."""
    return _stories(read_records(path, parser))


def parse_stories(data: bytes, name: str, parser: RecordParser) -> list[list[Example]]:
    return _stories(parse_records(data, name, parser))


def read_records(path: DataPath, parser: RecordParser) -> Iterator[Example | Fault]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return parse_records(data, str(path), parser)


def parse_records(data: bytes, name: str, parser: RecordParser) -> Iterator[Example | Fault]:
    """The suffix of `name` gives the format. For `.txt`, or with none, the first lines do."""
    lines, suffix = _lines(data, name), Path(name).suffix.lower()
    first = next(filter(None, map(str.strip, lines)), "")
    if not first:
        records: Iterator[Example | Fault] = iter(())
    elif suffix in _JSON_LINES or (suffix not in _TABLES and first[0] in "{["):
        records = parse_json_lines(lines, name, parser)
    elif suffix in _TABLES or find_header(lines) or not _has_numbered_line(lines):
        records = parse_table(lines, name, parser)
    else:
        records = (example for story in parse_babi(lines, name, parser) for example in story)
    if (record := next(records, None)) is None:
        raise InputError(f"{name} holds no questions")
    yield record
    yield from records


def _stories(records: Iterator[Example | Fault]) -> list[list[Example]]:
    stories: list[list[Example]] = []
    for example in gather(records):
        if not example.continues_story:
            stories.append([])
        stories[-1].append(example)
    return stories


def _lines(data: bytes, name: str) -> list[str]:
    try:
        # Files that were joined end to end have a byte-order mark at each join.
        return io.StringIO(data.decode().replace("\ufeff", ""), newline=None).readlines()
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise InputError(f"{name}:{line}: not UTF-8 text; {_SAVING}") from None


def _has_numbered_line(lines: list[str]) -> bool:
    return any(re.match(r"\s*\d+\s", line) for line in lines)
