"""JSON Lines: one record a line."""

import json
from collections.abc import Iterator

from relnet.errors import InputError
from relnet.examples import Example
from relnet.records import Fault, Numeral, RecordParser

_FORMAT = "JSON Lines has one whole object a line"


def parse_json_lines(
    lines: list[str], name: str, parser: RecordParser
) -> Iterator[Example | Fault]:
    filled = [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]
    if filled and (filled[0][1].lstrip().startswith("[") or filled[0][1].strip() == "{"):
        raise InputError(
            f"{name}:{filled[0][0]}: this is an array or indented JSON, but {_FORMAT}; "
            "`jq -c '.[]'` converts an array, and `jq -c .` indented objects"
        )
    for number, line in filled:
        try:
            yield parser.check(_load(line), f"{name}:{number}", name, number)
        except InputError as error:
            yield Fault(f"{name}:{number}", error)


def _load(line: str) -> object:
    try:
        # Numbers stay as typed, since 2.50 must still match the story's "2.50 kg".
        return json.loads(line, parse_int=Numeral, parse_float=Numeral, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise InputError(f"not JSON at column {error.colno} ({error.msg}); {_FORMAT}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise InputError("an object has the same key twice; remove or rename one")
    return record
