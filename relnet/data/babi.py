"""The bAbI text format (Weston et al., 2015): numbered statements and questions, one a line."""

import re
from collections.abc import Iterator

from relnet.data.columns import Columns
from relnet.data.examples import Example
from relnet.data.records import Fault, RecordParser, split_answer
from relnet.errors import InputError, quote
from relnet.files.content import Content, stripped
from relnet.text.query import check_story_length
from relnet.text.tokeniser import single_spaced

_NUMBERED_LINE = re.compile(r"([0-9]{1,9})\s+(.*)")
_SUPPORTING_FACTS = re.compile(r"[0-9,\s]*")
# One followed by a full stop is a slip in a statement, as in one of the published files.
_QUESTION_MARK = re.compile(r"\?(?!\s*\.$)")
_QUESTION_FORMAT = "a question's line is 'NUMBER question<TAB>answer<TAB>supporting facts'"


def matches(content: Content, columns: Columns) -> bool:
    return any(re.match(r"[\s\ufeff]*\d+\s", line) for line in content.lines())


def read(content: Content, parser: RecordParser) -> Iterator[Example | Fault]:
    """A question sees only the statements before it. A bad statement spoils its whole story."""
    name, statements = content.name, list[str]()
    previous, continues, has_questions = 0, False, False
    for number, line in enumerate(map(stripped, content.lines()), start=1):
        if not line:
            continue
        try:
            previous, text = _split_number(line, previous)
            if previous == 1:
                statements, continues = [], False
            if "\t" not in text and (parser.labelled or not _QUESTION_MARK.search(text)):
                statements.append(_parse_statement(single_spaced(text), parser))
                check_story_length(len(statements))
                continue
        except InputError as error:
            raise InputError(f"{name}:{number}: {error}") from None
        has_questions = True
        try:
            question, *columns = map(single_spaced, text.split("\t"))
            answer = parser.answer(_parse_answer(*columns)) if parser.labelled else ()
            if not statements:
                raise InputError("the question comes before any statement of its story")
            query = parser.split(statements, question)
            yield Example(query, answer, number, file=name, continues_story=continues)
            continues = True
        except InputError as error:
            yield Fault(f"{name}:{number}", error)
    if not has_questions:
        raise InputError(f"{name} holds no questions; {_QUESTION_FORMAT}")


def _split_number(line: str, previous: int) -> tuple[int, str]:
    match = _NUMBERED_LINE.fullmatch(line)
    if match is None:
        raise InputError(f"expected a number, a space and a sentence, but found {quote(line)}")
    number = int(match[1])
    if number not in (1, previous + 1):
        expected = f"{previous + 1}, or 1 to start a new story" if previous else "1"
        raise InputError(f"the line is numbered {number}; expected {expected}")
    return number, match[2]


def _parse_statement(text: str, parser: RecordParser) -> str:
    # Read as a statement, a question that lost its tabs would put its answer into the story.
    if _QUESTION_MARK.search(text):
        raise InputError(f"the question has no tab and answer after it; {_QUESTION_FORMAT}")
    return parser.sentence(text, "statement").text


def _parse_answer(text: str, *rest: str) -> tuple[str, ...]:
    if not (items := split_answer(text)):
        raise InputError(f"the answer is empty; {_QUESTION_FORMAT}")
    # The supporting facts are never kept, but text in their place means that columns have slipped.
    if not _SUPPORTING_FACTS.fullmatch(facts := " ".join(rest)):
        raise InputError(f"expected line numbers, but found {quote(facts)}; {_QUESTION_FORMAT}")
    return items
