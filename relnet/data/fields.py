"""A record's three fields, by whichever names and in whichever types a user gave them."""

import math
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from relnet.errors import InputError, quote
from relnet.examples import Answer, Example, Query, make_answer, make_query
from relnet.text import single_spaced

# The first name wins where a record has both.
_NAMES = {"context": ("context", "story"), "question": ("question",), "answer": ("answer", "label")}
_FIELDS = {name: field for field, names in _NAMES.items() for name in names}
# Not the comma of "Paris, France", nor that of "1,000".
_ITEM_SEPARATOR = re.compile(r"(?<!\d),(?!\s)|,(?![\s\d])")
_MOST_FAULTS = 10

Raw = TypeVar("Raw")


def field_of(name: object) -> str | None:
    """Return the field that a key or a column's heading stands for, if any."""
    return _FIELDS.get(_plain(name))


def find_fields(names: Sequence[object], *, answered: bool) -> list[int]:
    """Return where the context, the question and, if it is wanted, the answer are in `names`."""
    plain = [_plain(name) for name in names]
    places = []
    for field in _NAMES if answered else ("context", "question"):
        name = next((name for name in _NAMES[field] if name in plain), None)
        if name is None:
            wanted = " or ".join(map(repr, _NAMES[field]))
            raise InputError(f"there is no {wanted} among {quote(list(names))}")
        if plain.count(name) > 1:
            raise InputError(f"{name!r} is there twice; remove or rename one")
        places.append(plain.index(name))
    return places


def parse_record(record: object, line: int, *, answered: bool) -> Example:
    if not isinstance(record, Mapping):
        raise InputError(f"expected an object with named fields, but found {quote(record)}")
    # pandas gives a column of lists as numpy arrays.
    values = [value.tolist() if hasattr(value, "tolist") else value for value in record.values()]
    context, question, *answer = (values[at] for at in find_fields(list(record), answered=answered))
    return Example(parse_query(context, question), _answer(*answer) if answered else (), line)


def parse_records(records: object, name: str, *, answered: bool) -> list[Example]:
    """Check records that were given in Python. Errors count them from 0."""
    if isinstance(records, str | bytes | Mapping) or not isinstance(records, Iterable):
        raise InputError(f"{name} must be a list of mappings, got {quote(records)}")
    return gather(
        enumerate(records),
        lambda record, index: parse_record(record, index, answered=answered),
        lambda index: f"{name}[{index}]",
    )


def parse_query(context: Any, question: Any) -> Query:
    is_list = isinstance(context, list | tuple) and all(isinstance(one, str) for one in context)
    if not (is_list or isinstance(context, str)):
        raise InputError(f"the context must be text or a list of sentences, got {quote(context)}")
    if not isinstance(question, str):
        raise InputError(f"the question must be text, got {quote(question)}")
    query = make_query(context, question)
    # A story is repeated for each of its questions, and is then held only once.
    story = tuple(sys.intern(single_spaced(sentence)) for sentence in query.story)
    return Query(story, sys.intern(single_spaced(question)), query.places)


def split_answer(text: str) -> Answer:
    """Split an answer as bAbI and CSV write a list."""
    return tuple(item.strip() for item in _ITEM_SEPARATOR.split(text) if item.strip())


def gather(
    numbered: Iterable[tuple[int, Raw]],
    parse: Callable[[Raw, int], Example],
    locate: Callable[[int], str],
) -> list[Example]:
    """Parse every record, or fail with the first few faults, so that one edit can mend them."""
    examples, faults = [], []
    for number, raw in numbered:
        try:
            examples.append(parse(raw, number))
        except InputError as error:
            faults.append(f"{locate(number)}: {error}")
            if len(faults) == _MOST_FAULTS:
                faults.append("the rest was not read")
                break
    if faults:
        raise InputError("\n".join(faults))
    return examples


def _plain(name: object) -> str:
    return str(name).strip().casefold()


def _answer(value: object) -> Answer:
    items = value if isinstance(value, list | tuple) else [value]
    return make_answer([_item(item) for item in items])


def _item(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return str(value)
    raise InputError(f"the answer must be text, a number or a list of them, got {quote(value)}")
