"""The one check of a record, whether it comes from a file, from Python or over HTTP."""

import copy
import datetime
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import repeat
from typing import Any, Self
from uuid import UUID

from relnet.data.columns import RECORD_ROLES, ColumnNames, Columns, MissingField
from relnet.data.config import DataConfig
from relnet.data.context_files import ContextFiles
from relnet.data.examples import Answer, Example, RecordId, TableAnswer
from relnet.data.fields import FieldNames
from relnet.errors import InputError, LimitError, quote
from relnet.files.paths import DataPath
from relnet.files.text import MAX_LINE_BYTES
from relnet.text.query import MAX_ITEMS, Query, QuerySplitter, check_length
from relnet.text.tokeniser import Tokeniser, single_spaced
from relnet.text.turns import Turn

# Not the comma of "Paris, France", nor that of "1,000".
_ITEM_SEPARATOR = re.compile(r"(?<!\d),(?!\s)|,(?![\s\d])")
_MAX_FAULTS = 10
_USUAL = Columns()


class Numeral(str):
    """A number as its file spells it, since 2.50 must still match the story's "2.50 kg"."""

    __slots__ = ()


@dataclass(frozen=True)
class Fault:
    """A record that cannot be used. The records after it can still be read."""

    where: str
    error: InputError
    id: RecordId | None = None

    def __str__(self) -> str:
        advice = "; --columns gives other names" if isinstance(self.error, MissingField) else ""
        return f"{self.where}: {self.error}{advice}"


class RecordParser(QuerySplitter):
    """Checks records and splits their text. Without `labelled`, answers are ignored."""

    def __init__(
        self,
        tokeniser: Tokeniser | None = None,
        *,
        labelled: bool = True,
        columns: ColumnNames = None,
        fields: FieldNames = None,
        record_roles: Iterable[str] = RECORD_ROLES,
    ) -> None:
        super().__init__(tokeniser or Tokeniser())
        self.labelled = labelled
        is_usual = columns is None and not fields
        self.columns = _USUAL if is_usual else Columns(columns, fields, record_roles)
        self._places: dict[tuple[object, ...], dict[str, int]] = {}
        self.context_files = ContextFiles()
        self._folder: DataPath | None = None

    @classmethod
    def for_data(cls, config: DataConfig) -> Self:
        return cls(config.tokeniser, columns=config.columns, fields=config.fields)

    def within(self, folder: DataPath | None) -> Self:
        """Return a parser for a file of records in this folder. The two share their stories."""
        if folder is None:
            return self
        parser = copy.copy(self)
        parser._folder = folder
        return parser

    def with_labels(self) -> Self:
        """Return a parser that reads answers too. The two share their stories."""
        parser = copy.copy(self)
        parser.labelled, parser._places = True, {}
        return parser

    def record(self, record: Mapping[str, object], file: str = "", line: int = 0) -> Example:
        return self.row(*self.columns.with_nested(list(record), list(record.values())), file, line)

    def row(
        self,
        names: Sequence[object],
        values: Sequence[object],
        file: str,
        line: int,
        question: str | None = None,
    ) -> Example:
        """Check a record. If it is given a `question`, it is read as one with no label."""
        places = self.find_fields(names)
        given = {field: _native(values[at]) for field, at in places.items() if field != "context"}
        file_name = _context_file(places, values)
        query = self.query(self.context(places, values), given.get("question", question))
        read = {at for field, at in places.items() if file_name or field != "context_file"}
        answer, *alternatives = self._answers(given) if self.labelled and not question else [()]
        others = {
            str(name): typed(value)
            for place, (name, value) in enumerate(zip(names, values, strict=True))
            if name != "" and place not in read
        }
        record_id = _id(given.get("id"))
        return Example(
            query, answer, line, tuple(alternatives), record_id, others, file, str(file_name or "")
        )

    def context(self, places: Mapping[str, int], values: Sequence[object]) -> object:
        """Return a record's own context, or else the text of the file that it names."""
        if (name := _context_file(places, values)) is None:
            return _native(values[places["context"]])
        return self.context_files.text(self._folder, name)

    def find_fields(self, names: Sequence[object]) -> dict[str, int]:
        """Return the place in `names` of each field that is wanted and there."""
        if (key := tuple(names)) not in self._places:
            self._places[key] = self.columns.find(names, labelled=self.labelled)
        return self._places[key]

    def id_of(self, names: Sequence[object], values: Sequence[object]) -> RecordId | None:
        """Return the id of a record that may be bad in other ways."""
        place = self.columns.place_of_id(names)
        return None if place is None or place >= len(values) else _id(values[place])

    def query(self, context: object, question: object) -> Query:
        """Numbers are refused. A file's reader has already made each one a `Numeral`."""
        checked, asked = check_context(context), check_question(question)
        return self.split(checked, asked)

    def answer(self, value: object) -> Answer:
        """An empty list means that the story gives no answer."""
        value = _native(value)
        answer = tuple(map(_item, value if isinstance(value, list | tuple) else [value]))
        if not all(answer):
            advice = " in part" if any(answer) else "; give it, or [] if the story has no answer"
            raise InputError(f"the answer is empty{advice}")
        _check_unicode("answer", "".join(answer))
        if len(answer) > MAX_ITEMS:
            raise LimitError(f"the answer has {len(answer):,} items; the limit is {MAX_ITEMS:,}")
        for item in answer:
            check_length(len(self.tokeniser.tokenise(item).words), "the answer")
        return answer

    def answer_or_table(self, value: object) -> Answer:
        if (rows := _rows_of(value)) is None:
            return self.answer(value)
        return TableAnswer.of(self.answer([row[0] or "-" for row in rows]), (), rows)

    def _answers(self, given: Mapping[str, Any]) -> list[Answer]:
        """Return every acceptable answer. `answer` wins where a record has `answers` too."""
        answer, answers = given.get("answer", ""), given.get("answers")
        if is_blank(answer):
            if str(given.get("is_impossible")).strip().lower() in ("true", "1"):
                return [()]
            if not is_blank(answers):
                return self._alternatives(answers)
        if _rows_of(answer) is not None:
            return [self.answer_or_table(answer)]
        if isinstance(answer, Mapping):
            return self._alternatives(answer)
        if isinstance(answer, list | tuple) and any(isinstance(one, Mapping) for one in answer):
            if len(spans := self._alternatives(answer)) > 1:
                raise InputError(
                    "the answer has several spans; give a list of texts if all are needed, or "
                    "name the field 'answers' if any one is right"
                )
            return spans
        return [self.answer(answer)]

    def _alternatives(self, value: object) -> list[Answer]:
        """Read a list of texts, SQuAD's list of spans, or Hugging Face's `{"text": [...]}`."""
        value = _span_text(value)
        listed = value if isinstance(value, list | tuple) else [value]
        return list(dict.fromkeys(self.answer(_span_text(one)) for one in listed)) or [()]


def _rows_of(answer: object) -> list[list[str]] | None:
    """A table is a list of rows, or an object with `rows`, as a reply has it."""
    is_object = isinstance(answer, Mapping) and "rows" in answer
    rows: Any = _native(answer["rows"]) if isinstance(answer, Mapping) and is_object else answer
    rows = list(map(_native, rows)) if isinstance(rows, list | tuple) else None
    if not (is_object or (rows and all(isinstance(row, list | tuple) for row in rows))):
        return None
    if rows is None or not all(
        isinstance(x, list | tuple) and 0 < len(x) == len(rows[0]) for x in rows
    ):
        raise InputError("a table's rows must be lists, each with the same number of cells")
    return [["" if cell is None else _item(cell) for cell in row] for row in rows]


def _context_file(places: Mapping[str, int], values: Sequence[object]) -> object | None:
    """A record that has a context of its own may keep a `context_file` as a note of its source."""
    if "context_file" not in places:
        return None
    name = values[places["context_file"]]
    if places["context"] == places["context_file"]:
        return "" if name is None else name
    return name if is_blank(values[places["context"]]) and not is_blank(name) else None


def check_context(context: object) -> str | list[str]:
    is_list = isinstance(context, list | tuple)
    given: Any = context if is_list else [context]
    if given and is_list and all(isinstance(one, Mapping | Turn) for one in given):
        turns = [one if isinstance(one, Turn) else Turn.of(one) for one in given]
        _check_unicode("context", "".join(turns))
        return list(turns)
    if not all(map(isinstance, given, repeat(str))):
        raise InputError(
            f"'context' must be text, or a list of sentences or of messages, got {quote(context)}"
        )
    entries = list(map(str, given))
    _check_unicode("context", "".join(entries))
    for text in (one for one in entries if len(one) > MAX_LINE_BYTES):
        half = MAX_LINE_BYTES // 2  # A longer line covers one such stretch, and few texts have any.
        is_broken = all(
            text.find("\n", at, at + half) >= 0 for at in range(0, len(text) - half, half)
        )
        if not is_broken and max(map(len, text.splitlines())) > MAX_LINE_BYTES:
            raise LimitError(f"a line of the context is over {MAX_LINE_BYTES // 2**20} MiB")
    return entries if is_list else entries[0]


def check_question(question: object) -> str:
    if not isinstance(question, str):
        raise InputError(f"'question' must be text, got {quote(question)}")
    _check_unicode("question", question)
    return str(question)


def split_answer(text: str) -> Answer:
    """Split an answer as bAbI and CSV write a list."""
    return tuple(item.strip() for item in _ITEM_SEPARATOR.split(text) if item.strip())


def gather(checked: Iterable[Example | Fault]) -> list[Example]:
    """Return every example, or fail with the first few faults, so that one edit can fix them."""
    examples, faults = [], []
    try:
        for one in checked:
            if isinstance(one, Example):
                examples.append(one)
                continue
            faults.append(str(one))
            if len(faults) == _MAX_FAULTS:
                raise InputError("the rest was not read")
    except InputError as error:
        faults.append(str(error))
    if faults:
        raise InputError("\n".join(faults))
    return examples


def _check_unicode(field: str, text: str) -> None:
    try:
        if not text.isascii():  # Which takes no time, however many records share the text.
            text.encode()
    except UnicodeEncodeError as error:
        half = quote(text[error.start])
        raise InputError(f"{field!r} holds a lone surrogate, {half}: half a character") from None


def _native(value: Any) -> Any:
    """pandas gives lists as numpy arrays, and numbers as numpy's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def typed(value: object) -> Any:
    """Turn a numeral into its number, unless it is written like $4.50 or 007."""
    if not isinstance(value, Numeral):
        return _native(value)
    try:
        number = json.loads(value)
    except ValueError:
        return str(value)
    return number if type(number) in (int, float) and abs(number) < math.inf else str(value)


def _text(value: object) -> str | None:
    """Return text, a number or a date as text, and None for anything else."""
    match value:
        case bool():
            return None
        case float() | Decimal() if not math.isfinite(value):
            return None
        case datetime.datetime():
            # pandas' missing time is a datetime that differs from itself.
            return str(value).removesuffix(" 00:00:00") if value == value else None
        case str() | int() | float() | Decimal() | UUID() | datetime.date() | datetime.time():
            return str(value)
    return None


def _id(value: object) -> RecordId | None:
    value = typed(value)
    if not (text := _text(value)):
        return None
    return value if isinstance(value, int | float) else text


def _item(value: object) -> str:
    value = _native(value)
    text = str(value).lower() if isinstance(value, bool) else _text(value)
    if text is None:
        raise InputError(f"the answer must be text, a number or a list of them, got {quote(value)}")
    return single_spaced(text.strip("\ufeff"))


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def _span_text(value: object) -> Any:
    if isinstance(value, Mapping) and "text" not in value:
        raise InputError(f"the answer must be text, or an object with 'text', got {quote(value)}")
    return _native(value["text"] if isinstance(value, Mapping) else value)
