"""Lines taken from a log's parts as one text, which knows where each came from."""

import re
from array import array
from bisect import bisect_right
from typing import NamedTuple

from relnet.files.held import HeldText

_LINE_END = re.compile("\n")


class Origin(NamedTuple):
    part: HeldText
    line: int  # From 1.
    column: int


class Passage:
    def __init__(self) -> None:
        self.done = dict[HeldText, int]()  # The last line that was taken from each part.
        self.size = 0  # Of what was taken, in UTF-8.
        self._starts = array("q", [0])  # Of its lines, and of the next.
        self._first_lines, self._runs = array("q"), list[tuple[HeldText, int]]()

    @property
    def lines(self) -> int:
        return len(self._starts) - 1

    def take(self, part: HeldText, first: int, end: int | None = None, *, gap: str = "") -> str:
        """Add these lines, and then the `gap`. Return all that was added."""
        if not (text := part.text(first, end)):
            return ""
        if not self._runs or self._runs[-1] != (part, first - self.lines + self._first_lines[-1]):
            self._first_lines.append(self.lines)
            self._runs.append((part, first))
        start, self.size = self._starts[-1], self.size + len(text.encode(errors="surrogatepass"))
        self.done[part] = max(self.done.get(part, 0), first + text.count("\n") - 1)
        self._starts.extend(start + one.end() for one in _LINE_END.finditer(text + gap))
        return text + gap

    def origin(self, character: int) -> Origin:
        line = min(bisect_right(self._starts, character), self.lines) - 1
        part, first = self._runs[run := bisect_right(self._first_lines, line) - 1]
        return Origin(part, first + line - self._first_lines[run], character - self._starts[line])

    @property
    def end(self) -> Origin:
        return self.origin(self._starts[-1] - 1)
