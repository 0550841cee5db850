"""Examples as JSON records again, which every command can read with no `--columns`."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from relnet.data.examples import Answer, Example, TableAnswer
from relnet.data.records import Numeral, typed
from relnet.text.turns import Turn

PLACE_FIELD = "read_from"
_LABELS = {"answer", "answers", "label", "is_impossible"}


def to_record(example: Example, *, labelled: bool = True, **added: object) -> dict[str, Any]:
    """Return the record with `read_from`, its place, and the `added` fields. It keeps its own.

    An unlabelled one gets `"answer": null`, for someone to fill in.
    """
    record: dict[str, Any] = {} if example.id is None else {"id": example.id}
    record["context"] = context_of(example)
    record["question"] = example.query.question.text
    if labelled and example.alternatives:
        record["answers"] = list(map(_answer, example.answers))
    elif labelled:
        record["answer"] = _answer(example.answer)
    elif _LABELS.isdisjoint(map(_folded, example.fields)):
        record["answer"] = None
    added = {PLACE_FIELD: f"{example.file}:{example.line}", **added}
    # A reader would take a field of the record's own for the label, if it had such a name.
    taken = {*record, *added, *(_LABELS if "answers" in record else ())}
    names = set(example.fields)
    for name, value in example.fields.items():
        if _folded(name) in taken:
            while (name := f"original_{name}") in names:
                pass
        record[name] = _plain(value)
    return record | added


def context_of(example: Example) -> object:
    context = example.query.context
    return context if isinstance(context, str) else list(map(_item, context))


def json_lines(records: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """Text stays readable in any script. Half a character, which UTF-8 cannot hold, is escaped."""
    for record in records:
        text = json.dumps(record, ensure_ascii=False, default=str)  # Dates become text.
        yield f"{text}\n".encode(errors="backslashreplace")


def _item(item: str) -> object:
    return item.message() if isinstance(item, Turn) else item


def _answer(answer: Answer) -> object:
    if isinstance(answer, TableAnswer):
        return answer.rows
    return answer[0] if len(answer) == 1 else list(answer)


def _folded(name: str) -> str:
    return name.strip().casefold()


def _plain(value: object) -> object:
    """Spreadsheets and frames also hold dates, decimals and NaN, which JSON lacks."""
    match value:
        case float() if not math.isfinite(value):
            return None
        case None | bool() | int() | float():
            return value
        case Numeral():
            return typed(value)
        case Mapping():
            return {str(name): _plain(one) for name, one in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
    return str(value)
