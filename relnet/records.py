"""The one check of a record, whether it comes from a file, from Python or over HTTP."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from relnet.errors import InputError, quote
from relnet.examples import Answer, Example
from relnet.text.query import Query, QuerySplitter, check_length
from relnet.text.tokeniser import Tokeniser, single_spaced

# The first name wins where a record has both.
_NAMES = {"context": ("context", "story"), "question": ("question",), "answer": ("answer", "label")}
_FIELDS = {name: field for field, names in _NAMES.items() for name in names}
# Not the comma of "Paris, France", nor that of "1,000".
_ITEM_SEPARATOR = re.compile(r"(?<!\d),(?!\s)|,(?![\s\d])")
_MAX_FAULTS = 10

Raw = TypeVar("Raw")


class RecordParser(QuerySplitter):
    """Checks records and splits their text. Without `labelled`, answers are ignored."""

    def __init__(self, tokeniser: Tokeniser | None = None, *, labelled: bool = True) -> None:
        super().__init__(tokeniser or Tokeniser())
        self.labelled = labelled

    def records(self, records: object, name: str) -> list[Example]:
        """Check records that were given in Python. Errors count them from 0."""
        if isinstance(records, str | bytes | Mapping) or not isinstance(records, Iterable):
            raise InputError(f"{name} must be a list of mappings, got {quote(records)}")
        return gather(enumerate(records), self.record, lambda index: f"{name}[{index}]")

    def record(self, record: object, line: int = 0) -> Example:
        if not isinstance(record, Mapping):
            raise InputError(f"expected an object with named fields, but found {quote(record)}")
        # pandas gives a column of lists as numpy arrays.
        values = [one.tolist() if hasattr(one, "tolist") else one for one in record.values()]
        context, question, *answer = (values[at] for at in self.find_fields(list(record)))
        return Example(self.query(context, question), self.answer(*answer) if answer else (), line)

    def find_fields(self, names: Sequence[object]) -> list[int]:
        """Return where the context, the question and, if wanted, the answer are in `names`."""
        plain, places = [_plain(name) for name in names], []
        for field in _NAMES if self.labelled else ("context", "question"):
            name = next((name for name in _NAMES[field] if name in plain), None)
            if name is None:
                raise InputError(f"{field!r} is missing; the fields are {quote(list(names))}")
            if plain.count(name) > 1:
                raise InputError(f"{name!r} is there twice; remove or rename one")
            places.append(plain.index(name))
        return places

    def query(self, context: object, question: object) -> Query:
        entries: Sequence[Any] = context if isinstance(context, list | tuple) else [context]
        if not all(isinstance(entry, str) for entry in entries):
            raise InputError(f"'context' must be text or a list of sentences, got {quote(context)}")
        if not isinstance(question, str):
            raise InputError(f"'question' must be text, got {quote(question)}")
        _check_unicode("context", "".join(entries))
        _check_unicode("question", question)
        return self.split(context if isinstance(context, str) else entries, question)

    def answer(self, value: object) -> Answer:
        answer = tuple(map(_item, value if isinstance(value, list | tuple) else [value]))
        if not answer or not all(answer):
            raise InputError("the answer is empty" + (" in part" if any(answer) else ""))
        _check_unicode("answer", "".join(answer))
        # An item such as "+" has no words, but still takes a step to write.
        check_length(sum(len(self.tokeniser.tokenise(i).words) or 1 for i in answer), "the answer")
        return answer


def field_of(name: object) -> str | None:
    """Return the field that a key or a column's heading stands for, if any."""
    return _FIELDS.get(_plain(name))


def split_answer(text: str) -> Answer:
    """Split an answer as bAbI and CSV write a list."""
    return tuple(item.strip() for item in _ITEM_SEPARATOR.split(text) if item.strip())


def gather(
    numbered: Iterable[tuple[int, Raw]],
    parse: Callable[[Raw, int], Example],
    locate: Callable[[int], str],
) -> list[Example]:
    """Parse every record, or fail with the first few faults, so that one edit can fix them."""
    examples, faults = [], []
    for number, raw in numbered:
        try:
            examples.append(parse(raw, number))
        except InputError as error:
            faults.append(f"{locate(number)}: {error}")
            if len(faults) == _MAX_FAULTS:
                faults.append("the rest was not read")
                break
    if faults:
        raise InputError("\n".join(faults))
    return examples


def _plain(name: object) -> str:
    return str(name).strip().casefold()


def _check_unicode(field: str, text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        half = quote(text[error.start])
        raise InputError(f"{field!r} holds a lone surrogate, {half}: half a character") from None


def _item(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return single_spaced(str(value))
    raise InputError(f"the answer must be text, a number or a list of them, got {quote(value)}")
