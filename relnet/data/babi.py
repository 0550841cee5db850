"""The bAbI text format (Weston et al., 2015): numbered statements and questions, one a line."""

import re

from relnet.errors import InputError, quote
from relnet.examples import Example
from relnet.records import RecordParser, split_answer
from relnet.text.query import check_story_length
from relnet.text.tokeniser import single_spaced

_NUMBERED_LINE = re.compile(r"([0-9]{1,9})\s+(.*)")
_SUPPORTING_FACTS = re.compile(r"[0-9,\s]*")
_QUESTION_FORMAT = "a question's line is 'NUMBER question<TAB>answer<TAB>supporting facts'"


def parse_babi(lines: list[str], name: str, parser: RecordParser) -> list[list[Example]]:
    """Return each story's questions. A question sees only the statements before it."""
    stories: list[list[Example]] = []
    statements: list[str] = []
    previous = 0
    for line_number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            previous, text = _split_number(line.strip(), previous)
            if previous == 1:
                stories.append([])
                statements = []
            if "\t" in text or (not parser.labelled and "?" in text):
                question, *columns = map(single_spaced, text.split("\t"))
                answer = parser.answer(_parse_answer(*columns)) if parser.labelled else ()
                if not statements:
                    raise InputError("the question comes before any statement of its story")
                query, continues = parser.split(statements, question), bool(stories[-1])
                stories[-1].append(Example(query, answer, line_number, continues_story=continues))
            else:
                statements.append(_parse_statement(single_spaced(text), parser))
                check_story_length(len(statements))
        except InputError as error:
            raise InputError(f"{name}:{line_number}: {error}") from None
    if not any(stories):
        raise InputError(f"{name} holds no questions; {_QUESTION_FORMAT}")
    return [story for story in stories if story]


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
    if "?" in text:
        raise InputError(f"the question has no tab and answer after it; {_QUESTION_FORMAT}")
    return parser.sentence(text, "statement").text


def _parse_answer(text: str, *rest: str) -> tuple[str, ...]:
    if not (items := split_answer(text)):
        raise InputError(f"the answer is empty; {_QUESTION_FORMAT}")
    # The supporting facts are never kept, but text in their place means that columns have slipped.
    if not _SUPPORTING_FACTS.fullmatch(facts := " ".join(rest)):
        raise InputError(f"expected line numbers, but found {quote(facts)}; {_QUESTION_FORMAT}")
    return items
