"""JSON Lines, arrays, indented objects, and records nested as in SQuAD."""

import json
import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from relnet.data.columns import Columns
from relnet.data.records import Fault, Numeral, RecordParser
from relnet.data.rows import Row
from relnet.errors import InputError
from relnet.files.content import Content, stripped

_NESTS = ("data", "paragraphs", "qas")  # SQuAD's keys, from the outside in.
_MAX_DEPTH = 5
_SPACE = re.compile(r"[\s\ufeff]*")

Found = tuple[int, str, object]  # A line, a path such as data[3], and the value or error there.


def matches(content: Content, columns: Columns) -> bool:
    return next(filter(None, map(stripped, content.lines())))[0] in "{["


def read(content: Content, parser: RecordParser) -> Iterator[Row | Fault]:
    values = _document_values(content) if _is_document(content) else _line_values(content)
    for line, outer, value in values:
        for path, record in _records(value, outer, parser.columns):
            where = f"{content.name}:{line}" + (f": {path}" if path else "")
            if isinstance(record, InputError):
                yield Fault(where, record)
            else:
                yield Row.of(record, where, content.name, line)


def _is_document(content: Content) -> bool:
    """Tell a value that runs over several lines from JSON Lines, even with a bad first line."""
    lines = filter(None, map(stripped, content.lines()))
    filled = dropwhile(lambda line: line[0] not in "{[", lines)
    first, second = next(filled, ""), next(filled, "")
    if not second or not isinstance(_load(first), InputError):
        return False
    return first[0] == "[" or first[-1] == "[" or second[0] != "{"


def _line_values(content: Content) -> Iterator[Found]:
    lines = map(stripped, content.lines())
    return ((number, "", _load(line)) for number, line in enumerate(lines, start=1) if line)


def _load(line: str) -> object:
    try:
        return _DECODER.decode(line)
    except json.JSONDecodeError as error:
        return InputError(f"{_describe(error)}; JSON Lines has one whole object a line")
    except RecursionError:
        return InputError("the JSON is nested too deeply")


def _document_values(content: Content) -> Iterator[Found]:
    """Decode an array's entries one at a time, so that each has its own line number."""
    text = "\n".join(line.rstrip("\r\n") for line in content.lines())
    line, counted, at, in_array = 1, 0, _skip_space(text, 0), False
    try:
        while at < len(text) or in_array:
            if not in_array and text[at] == "[":
                at, in_array = _skip_space(text, at + 1), True
            if in_array and text.startswith("]", at):
                at, in_array = _skip_space(text, at + 1), False
                continue
            line, counted = line + text.count("\n", counted, at), at
            value, end = _DECODER.raw_decode(text, at)
            yield line, "", value
            at = _skip_space(text, end)
            if in_array and text.startswith(",", at):
                at = _skip_space(text, at + 1)
            elif in_array and not text.startswith("]", at):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
    except json.JSONDecodeError as error:
        advice = "correct it" if error.pos < len(text) else "the file is cut off, so copy it again"
        raise InputError(f"{content.name}:{error.lineno}: {_describe(error)}; {advice}") from None
    except RecursionError:
        raise InputError(f"{content.name}:{line}: the JSON is nested too deeply") from None


def _records(
    value: Any, path: str, columns: Columns, depth: int = 0
) -> Iterator[tuple[str, object]]:
    """Yield the records within a value. Each inherits fields, such as a paragraph's context."""
    if depth == 0 and (value == [] or _is_record_list(value)):
        inner = [(f"[{index}]", entry) for index, entry in enumerate(value)]
    elif not isinstance(value, dict) or _is_record(value, columns):
        inner = None
    elif depth < _MAX_DEPTH and (key := _nest_of(value, columns)):
        own = (key, "id", *(name for name in value if columns.role_of(name) == "answer"))
        shared = {name: one for name, one in value.items() if name not in own}
        inner = [
            (f"{path}.{key}[{index}]".lstrip("."), shared | one if isinstance(one, dict) else one)
            for index, one in enumerate(value[key])
        ]
    elif depth == 0 and value and all(_is_record(one, columns) for one in value.values()):
        inner = [(f"[{key!r}]", {"id": key} | one) for key, one in value.items()]
    else:
        inner = None
    if inner is None:
        yield path, value
    for inner_path, entry in inner or ():
        yield from _records(entry, inner_path, columns, depth + 1)


def _nest_of(value: dict[str, Any], columns: Columns) -> str | None:
    """Return SQuAD's key, or else the only key whose value is a list of records."""
    for key in _NESTS:
        if value.get(key) == [] or _is_record_list(value.get(key)):
            return key
    keys = [k for k, one in value.items() if _is_record_list(one) and _is_record(one[0], columns)]
    return keys[0] if len(keys) == 1 else None


def _is_record(value: object, columns: Columns) -> bool:
    return isinstance(value, dict) and columns.is_record(value)


def _is_record_list(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(one, dict | InputError) for one in value)


def _skip_space(text: str, at: int) -> int:
    return found.end() if (found := _SPACE.match(text, at)) else at


def _describe(error: json.JSONDecodeError) -> str:
    return f"not JSON at column {error.colno} ({error.msg})"


def _object(pairs: list[tuple[str, object]]) -> dict[str, object] | InputError:
    """The error is returned, so that it costs only this record and not the rest of its array."""
    record = dict(pairs)
    if len(record) < len(pairs):
        return InputError("an object has the same key twice; remove or rename one")
    return record


_DECODER = json.JSONDecoder(parse_int=Numeral, parse_float=Numeral, object_pairs_hook=_object)
