"""A log that is followed as it grows, and can be asked questions meanwhile."""

import contextlib
import re
import threading
import time
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime

from relnet.answering.prediction import AsOf, Line, Prediction, Reply
from relnet.answering.prepared import PreparedStory
from relnet.errors import InputError, RelnetError, quote
from relnet.files.following import Follower, Lines, Rewritten
from relnet.files.histories import Root

# Up to this size, all of the text is split again when it grows. New lines can change how prose or
# markup before them is read, though not how a log is.
_SHORT_BYTES = 2**17
_STEP_BYTES = 2**18  # Added at a time to a longer one, while its questions wait.
_LINE_END = re.compile("\n")


class EmptyHistory(InputError):
    """It has no whole line with a word in it."""


class Busy(RelnetError):
    """New lines are taking longer to index than the caller would wait."""


@dataclass(frozen=True, kw_only=True)
class HistoryPrediction(Prediction):
    as_of: AsOf
    lines: dict[int, Line]  # Where each sentence of `spans` and `evidence` starts, by its index.

    def reply(self, top_k: int | None = None) -> Reply:
        reply = super().reply(top_k)
        for one in (*reply["spans"], *reply.get("evidence", ())):
            one["part"], one["line"] = self.lines[one["index"]]
        reply["as_of"] = self.as_of
        return reply


@dataclass
class _Reading:
    """One pass through a history, from its start."""

    follower: Follower
    story: PreparedStory
    waiting: list[Lines] = field(default_factory=list)  # Read, and not yet in the story.
    starts: "array[int]" = field(default_factory=lambda: array("q", [0]))  # Of lines, and the next.
    parts: dict[int, str] = field(default_factory=dict)  # By their first lines, from 0.
    size: int = 0
    time: float = 0  # When the story last had all that there was.

    def note(self, added: Lines) -> None:
        if next(reversed(self.parts.values()), None) != added.part:
            self.parts[len(self.starts) - 1] = added.part
        first = self.starts[-1]
        self.starts.extend(first + end.end() for end in _LINE_END.finditer(added.text))
        self.size += added.size

    def line_at(self, character: int) -> Line:
        line = bisect_right(self.starts, character) - 1
        first = next(first for first in reversed(self.parts) if first <= line)
        return Line(self.parts[first], line - first + 1)


class History:
    """`Predictor.follow` makes one. Any threads may ask it, while one refreshes it."""

    def __init__(self, prepare: Callable[[str], PreparedStory], root: Root, name: str) -> None:
        self._prepare, self._root, self._name = prepare, root, name
        self._reading = self._start()
        self._lock, self._adding_since = threading.Lock(), float("inf")

    @property
    def is_short(self) -> bool:
        return self._reading.size <= _SHORT_BYTES

    @property
    def read_at(self) -> float:
        """The Unix time at which it last had all of the log, or 0."""
        return self._reading.time

    def refresh(self) -> None:
        """Read what is new, or all of it again if it was rotated, truncated or replaced."""
        reading = self._reading
        while True:
            try:
                self._catch_up(reading)
                break
            except Rewritten:
                reading = self._start()
        self._reading = reading

    def catch_up(self) -> None:
        """As `refresh`, but it raises `Rewritten` in place of starting again."""
        self._catch_up(self._reading)

    def warm_up(self) -> None:
        """Build the indexes that would otherwise wait for the first question."""
        with contextlib.suppress(InputError):
            self._reading.story.warm_up()

    def ask(
        self,
        question: str,
        *,
        top_k: int = 1,
        explain: bool = False,
        min_score: float | None = None,
        patience: float = float("inf"),
    ) -> HistoryPrediction:
        """It raises `Busy` once indexing has kept questions waiting for `patience` seconds."""
        with self._unchanged(patience) as reading:
            if not len(story := reading.story):
                raise EmptyHistory(f"the history {quote(self._name)} has no whole line of text yet")
            given = story.ask(question, top_k=top_k, explain=explain, min_score=min_score)
            shown = {one.index for one in given.spans} | {one.index for one in given.evidence or ()}
            last = reading.line_at(reading.starts[-1] - 1)
            as_of = AsOf(
                part=last.part,
                line=last.line,
                lines=len(reading.starts) - 1,
                bytes=reading.size,
                time=datetime.fromtimestamp(reading.time, UTC).isoformat(timespec="milliseconds"),
            )
            return HistoryPrediction(
                **{one.name: getattr(given, one.name) for one in fields(given) if one.init},
                as_of=as_of,
                lines={index: reading.line_at(story.start_of(index)) for index in shown},
            )

    @contextlib.contextmanager
    def _unchanged(self, patience: float) -> Iterator[_Reading]:
        while not self._lock.acquire(timeout=0.05):
            if time.monotonic() - self._adding_since > patience:
                raise Busy(f"the history {quote(self._name)} is indexing its new lines")
        try:
            yield self._reading
        finally:
            self._lock.release()

    def _start(self) -> _Reading:
        return _Reading(Follower(self._root, self._name), self._prepare(""))

    def _catch_up(self, reading: _Reading) -> None:
        started, size = time.time(), 0
        for lines in reading.follower.new_lines():
            reading.waiting.append(lines)
            if (size := size + lines.size) >= _STEP_BYTES and reading.size > _SHORT_BYTES:
                self._add(reading)
                size = 0
        if reading.waiting:
            self._add(reading)
        reading.time = started

    def _add(self, reading: _Reading) -> None:
        texts = [lines.text for lines in reading.waiting]
        text, story = "".join([*texts[:-1], texts[-1][:-1]]), None
        if reading.size <= _SHORT_BYTES:
            story = self._prepare(f"{reading.story.context}\n{text}" if reading.size else text)
        with self._lock:
            self._adding_since = time.monotonic()
            try:
                if story is None:
                    reading.story.extend(text)
                else:
                    reading.story = story
            finally:
                self._adding_since = float("inf")
            for lines in reading.waiting:
                reading.note(lines)
        reading.waiting.clear()
