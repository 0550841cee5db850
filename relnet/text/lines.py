"""Which lines of a text run on into the next, and how each of the others begins."""

import math
import re
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex

from relnet.errors import InputError, quote
from relnet.text import sentences
from relnet.text.characters import plain_spaces
from relnet.text.times import leading_time, starts_with_time

# A line's lead is one of these, or its first marks, such as "##". After a blank line, it has BLANK
# in front.
PLAIN, INDENTED, QUOTED, TIME, JSON, GIVEN, BLANK = "a", " ", ">", "time", "{", "given", "\n"
# Or it is one of these, with the line's own word or mark in front: "author:", "commit0", "*-".
LABEL, VALUE, BULLET = ":", "0", "-"
WITHIN_LINE = ""  # The lead of a sentence that starts no line.

_LINE = re.compile(r"[^\r\n\u2029]*(?:\r\n|[\r\n\u2029]|\Z)")
_BULLET = re.compile(r"[-*+\u2022]\s")
_MARKS = re.compile(r"#{1,6}|[\[{<=|@]")
_LABEL = regex.compile(r"(?:\p{L}[\w\-]{0,30}|\p{Lu}[\w\-]{0,30} [\w\-]{1,30})(?::(?!\S)|\uff1a)")
_EARLY_VALUE = re.compile(r"(?:(?P<word>[a-zA-Z]{1,30}) |\S{1,60} )?[^\s\d]{0,60}\d")
_FIRST_VALUE = re.compile(r"[^\d\r\n]{0,40}\d\S{0,40} ")
_NOT_TEXT = re.compile(r"\s*(?:(?:#{1,6}|>+)\s+)*")  # The marks of a heading or a quotation.
_LOWER_CASE = regex.compile(r"\p{Ll}")
_GIVEN_CHARACTERS, _GIVEN_SECONDS = 200, 0.1  # Of a line, and for it, with the user's pattern.
_MAX_LINES_A_SENTENCE = 5  # On average, in wrapped prose.
_FEW_LINES, _MANY_LINES, _MAX_SHAPES = 4, 1_000, 32


class Block(NamedTuple):
    """One line, or several of wrapped prose."""

    start: int
    end: int
    lead: str


class _LogStarts:
    """How the lines of a long log start, apart from their digits. Later ones are then quick."""

    def __init__(self) -> None:
        self.leads = list[str]()  # By the pattern's group.
        self.pattern, self._shapes, self._lines = re.compile(""), dict[str, str](), 0

    def add(self, line: str, lead: str) -> None:
        self._lines += 1
        if self._lines < _MANY_LINES or len(self._shapes) == _MAX_SHAPES:
            return
        value = _FIRST_VALUE.match(line) if lead.endswith(VALUE) else None
        if start := leading_time(line) if lead == TIME else value and value[0]:
            self._shapes[r"\d+".join(map(re.escape, re.split(r"\d+", start)))] = lead
            self.pattern = re.compile("|".join(f"({shape})" for shape in self._shapes))
            self.leads = ["", *self._shapes.values()]


def blocks(text: str, entry_start: str | None = None) -> Iterator[tuple[int, int, str]]:
    """Yield each `Block`. Those of a long log are plain tuples, which are quicker to make."""
    run: list[Block] = []  # Lines that may be one wrapped paragraph.
    is_after_blank, last_depth, margin = False, 0, math.inf
    log = _LogStarts()
    for found in _LINE.finditer(text):
        if log.leads and not is_after_blank and (known := log.pattern.match(found[0])):
            if run:
                yield from _joined(text, run)
                run = []
            last_depth = 0
            yield *found.span(), log.leads[known.lastindex or 0]
            continue
        if not (bare := (line := found[0]).lstrip()):
            is_after_blank = True
            continue
        depth, own = len(line) - len(bare), _lead(plain_spaces(bare))
        is_soft = (
            (own == PLAIN or own.endswith(VALUE)) and not is_after_blank and depth <= last_depth
        )
        if run and not is_soft:
            yield from _joined(text, run)
            run = []
        margin = min(margin, depth)  # A log that was pasted may be indented as a whole.
        lead = INDENTED if depth > (margin if own == TIME else 0) else own
        if entry_start is not None:
            lead = GIVEN if _matches(entry_start, line) else INDENTED
        skipped = _NOT_TEXT.match(line) if bare[0] in "#>" else None
        start = found.start() + (skipped.end() if skipped else depth)
        block = Block(start, found.end(), BLANK + lead if is_after_blank else lead)
        if entry_start is not None or own in (TIME, JSON):  # A line of a log runs on into no other.
            yield block
            if block == (*found.span(), TIME):
                log.add(line, TIME)
        else:
            run.append(block)
            if len(run) == _MANY_LINES and len(_joined(text, run)) > 1:  # Enough to tell.
                for start, end, lead in run:
                    log.add(text[start:end], lead)
                yield from run
                run = []
        is_after_blank, last_depth = False, depth + 2 * own.endswith(BULLET)
    yield from _joined(text, run)


def label_end(text: str) -> int:
    """Return where a leading label such as "Agent:" ends, or 0 if there is none."""
    found = _LABEL.match(text)
    return found.end() if found else 0


def check_entry_start(pattern: str) -> None:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise InputError(f"entry_start is no regular expression: {error}") from None


def _lead(line: str) -> str:
    if ":" in line and (end := label_end(line)):
        is_level = line[:end].isupper() and starts_with_time(line[end:].lstrip())
        return TIME if is_level else sys.intern(line[: end - 1].casefold() + LABEL)
    if starts_with_time(line):
        return TIME
    if line[0] == ">":
        return QUOTED
    if marks := _MARKS.match(line):
        return marks[0]
    if _BULLET.match(line):
        return sys.intern(line[0] + BULLET)
    value = _EARLY_VALUE.match(line)
    return sys.intern((value["word"] or "") + VALUE) if value else PLAIN


def _matches(pattern: str, line: str) -> bool:
    try:
        return bool(regex.match(pattern, line[:_GIVEN_CHARACTERS], timeout=_GIVEN_SECONDS))
    except TimeoutError:
        raise InputError(f"entry_start takes too long on {quote(line)}; simplify it") from None


def _joined(text: str, run: list[Block]) -> list[Block]:
    if len(run) > 1 and _is_wrapped([text[start:end].strip() for start, end, _ in run]):
        return [run[0]._replace(end=run[-1].end)]
    return run


def _is_wrapped(lines: list[str]) -> bool:
    """These two tests count over all the lines, so that one stop cannot make a log look like prose.

    Prose has a stop every few lines. Where it has capitals, it often goes on in lower case.
    """
    ends = list(map(sentences.ends_in_stop, lines))
    if len(lines) < _FEW_LINES and ends[-1]:
        return sentences.looks_wrapped(lines)
    breaks = [later for (_, later), end in zip(pairwise(lines), ends, strict=False) if not end]
    goes_on = sum(bool(_LOWER_CASE.match(line)) for line in breaks)
    has_case = any(line not in (line.lower(), line.upper()) for line in lines)
    if has_case and 4 * goes_on < len(breaks):
        return False
    stops = sum(map(sentences.count_inner_stops, lines)) + sum(ends)
    return _MAX_LINES_A_SENTENCE * stops >= len(lines) and sentences.looks_wrapped(lines)
