"""The bAbI text format (Weston et al., 2015): numbered statements and questions, one a line."""

import re
from pathlib import Path

from relnet.errors import InputError, quote
from relnet.examples import Answer, Example, Query, check_story_length, check_words

_NUMBERED_LINE = re.compile(r"([0-9]{1,9})\s+(.*)")
_SUPPORTING_FACTS = re.compile(r"[0-9,\s]*")
# Not the comma of "Paris, France", nor that of "1,000".
_ITEM_SEPARATOR = re.compile(r"(?<!\d),(?!\s)|,(?![\s\d])")
_QUESTION_FORMAT = "a question's line is 'NUMBER question<TAB>answer<TAB>supporting facts'"


def read_stories(path: Path) -> list[list[Example]]:
    """Return each story's questions. A question sees only the statements before it."""
    stories: list[list[Example]] = []
    statements: list[str] = []
    previous = 0
    for line_number, line in enumerate(_read_lines(path), start=1):
        if not line.strip():
            continue
        try:
            previous, text = _split_number(line.strip(), previous)
            if previous == 1:
                stories.append([])
                statements = []
            if "\t" in text:
                stories[-1].append(_parse_question(text, statements))
            else:
                statements.append(_parse_statement(text))
                check_story_length(len(statements))
        except InputError as error:
            raise InputError(f"{path}:{line_number}: {error}") from None
    if not any(stories):
        raise InputError(f"{path} holds no questions; {_QUESTION_FORMAT}")
    return [story for story in stories if story]


def split_answer(text: str) -> Answer:
    return tuple(item.strip() for item in _ITEM_SEPARATOR.split(text) if item.strip())


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line_number}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _split_number(line: str, previous: int) -> tuple[int, str]:
    match = _NUMBERED_LINE.fullmatch(line)
    if match is None:
        raise InputError(f"expected a number, a space and a sentence, but found {quote(line)}")
    number = int(match[1])
    if number not in (1, previous + 1):
        expected = f"{previous + 1}, or 1 to start a new story" if previous else "1"
        raise InputError(f"the line is numbered {number}; expected {expected}")
    return number, match[2]


def _parse_statement(text: str) -> str:
    # Read as a statement, a question that lost its tabs would put its answer into the story.
    if "?" in text:
        raise InputError(f"the question has no tab and answer after it; {_QUESTION_FORMAT}")
    check_words(text, "statement")
    return text


def _parse_question(text: str, statements: list[str]) -> Example:
    question, answer_text, *rest = (column.strip() for column in text.split("\t"))
    check_words(question, "question")
    answer = split_answer(answer_text)
    if not answer:
        raise InputError(f"the answer is empty; {_QUESTION_FORMAT}")
    # The supporting facts are never kept, but text in their place means that columns have slipped.
    if not _SUPPORTING_FACTS.fullmatch(facts := " ".join(rest)):
        raise InputError(f"expected line numbers, but found {quote(facts)}; {_QUESTION_FORMAT}")
    if not statements:
        raise InputError("the question comes before any statement of its story")
    return Example(Query(tuple(statements), question), answer)
