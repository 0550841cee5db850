"""Answering about a log whose parts are in memory: all of it, or a window of time.

The network reads a story, and so does a rule if the log is short. Otherwise a rule runs on a table
of the entries, and only those that are its evidence are split into sentences.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from relnet.answering.log_story import LogStory, Run
from relnet.answering.passages import Origin, Passage
from relnet.answering.prediction import AsOf, Line, Prediction, Reply, WindowReply
from relnet.answering.ruled import STAGE, Answered, RuledAnswerer
from relnet.data.records import check_question
from relnet.doubts import Doubt
from relnet.errors import InputError, RelnetError
from relnet.files.held import HeldText
from relnet.logs.config import DateOrder, LogConfig
from relnet.logs.window import Window, is_ahead
from relnet.rules import running
from relnet.rules.rule import Rule
from relnet.rules.sql.loading import Located
from relnet.rules.sql.parts_table import PartsTable
from relnet.rules.sql.table_entries import WindowEntries
from relnet.text.excerpt import Excerpt
from relnet.text.query import Query, QuerySplitter
from relnet.text.story import Span, Story

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

_STORY_BYTES = 2**20  # Up to this size, rules read a story too.
_LATE = timedelta(seconds=2)  # By which another log's new entry may be out of order in a story.
_LATEST_LINES = 300  # In which a question's new words are looked for.
_MAX_WINDOW_STORIES = 4
_ZONE_SCORE = 0.25
_TIMES = "SELECT count(*), count(utc), max(utc) FROM story"


class Busy(RelnetError):
    """The log is taking longer to read or index than the caller would wait."""


class Rewritten(Exception):
    """A long story has changed before its end, so it must all be indexed again."""


class Asking(NamedTuple):
    window: Window = Window()
    is_zone_in_doubt: bool = False  # The window counts back from a clock that may not be the log's.
    top_k: int = 1
    explain: bool = False
    min_score: float | None = None
    patience: float = float("inf")


@dataclass(frozen=True, kw_only=True)
class LogPrediction(Prediction):
    lines: dict[int, Line]  # Where each of `spans` and `evidence` starts, by its index.
    as_of: AsOf | None = None
    window: WindowReply | None = None

    def reply(self, top_k: int | None = None) -> Reply:
        reply = super().reply(top_k)
        for one in (*reply["spans"], *reply.get("evidence", ())) if self.lines else ():
            one["part"], one["line"] = self.lines[one["index"]]
        if self.as_of:
            reply["as_of"] = self.as_of
        if self.window:
            reply["window"] = self.window
        return reply


class _Extent(NamedTuple):
    """How much of a part is in the table."""

    part: HeldText
    lines: int
    characters: int
    size: int


class HeldLog:
    """Any threads may ask it, while one updates it."""

    def __init__(self, predictor: "Predictor", config: LogConfig) -> None:
        self._predictor, self._model = predictor, predictor.answerer
        entry_start = self._model.tokeniser.entry_start
        self._config = replace(config, since=None, until=None, entry_start=entry_start)
        self._ruled = self._model if isinstance(self._model, RuledAnswerer) else None
        self._uses_network = not self._ruled or self._ruled.is_network_used
        self._story: LogStory | None = None
        self._table: PartsTable | None = None
        self._extents = dict[int, _Extent]()  # By the parts' numbers, in order.
        self._lock, self._changing_since = threading.Lock(), float("inf")
        self._has_several = False  # It has rules, and several parts.
        self.read_at = 0.0  # The Unix time at which it last had all that it is to hold.

    def update(
        self,
        parts: Sequence[HeldText],
        *,
        is_merged: bool = False,
        is_whole: bool = False,
        has_windows: bool = False,
        may_take_long: bool = True,
    ) -> None:
        """It will be asked about all of the log if that `is_whole`."""
        filled, late = [one for one in parts if one.lines], timedelta()
        # Each of several parts may have a format or a header of its own, which a story would miss.
        is_simple = len(filled) == 1 and filled[0].size <= _STORY_BYTES
        has_story = is_whole and bool(filled) and (self._uses_network or is_simple)
        rules = self._ruled.rule_set.rules if self._ruled else ()
        if has_windows or is_merged or not has_story or (rules and len(filled) > 1):
            with self._changing():
                if not self._table or (is_merged and not self._table.is_merged):
                    columns, late = running.columns_of(rules), timedelta.max
                    self._table = PartsTable(self._config, columns, is_merged=is_merged)
                late = max(late, self._table.update(parts))
                self._extents = {x.number: _Extent(x, x.lines, x.characters, x.size) for x in parts}
                self._story = self._story if has_story else None
                self._has_several = bool(rules) and len(filled) > 1
        elif self._table:
            with self._lock:
                self._table, self._has_several = None, False
        if has_story:
            self._update_story(parts, late if is_merged else None, may_take_long)

    def misses(self, window: Window) -> bool:
        """Say whether its times have no zone, and lie before a window or are still to come."""
        if not (self._table and self._table.has_zoneless and (last := self.last_time())):
            return False
        return is_ahead(last) or not len(WindowEntries(self._table, window))

    @property
    def date_order(self) -> DateOrder | None:
        return self._table.date_order if self._table else None

    def last_time(self) -> datetime | None:
        last: datetime | None = self._table.remember(_TIMES)[0][2] if self._table else None
        return last

    def warm_up(self) -> None:
        """Build the indexes that would otherwise wait for the first question."""
        with contextlib.suppress(InputError):
            if self._story:
                self._story.story.warm_up()

    def ask(self, question: str, asking: Asking) -> LogPrediction:
        """It raises `Busy` once indexing has kept questions waiting for `patience` seconds."""
        while not self._lock.acquire(timeout=0.05):
            if time.monotonic() - self._changing_since > asking.patience:
                raise Busy("it is indexing its new lines")
        try:
            story = self._story if asking.window == Window() and self._story else None
            story = story if story and len(story.story) else None
            if story and not self._has_several:
                return self._ask_story(question, asking, story).at(asking.min_score)
            if self._table is None:
                raise InputError("the log has no words")
            return self._ask_table(question, asking, self._table, story).at(asking.min_score)
        finally:
            self._lock.release()

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            self._changing_since = time.monotonic()
            try:
                yield
            finally:
                self._changing_since = float("inf")

    def _update_story(
        self, parts: Sequence[HeldText], late: timedelta | None, may_take_long: bool
    ) -> None:
        """`late` is None for a single log, whose order needs no table."""
        if own := self._story:
            done = own.passage.done
            if late is None:
                runs = own.new_runs(parts)
            elif late <= _LATE and done.keys() <= set(parts):
                new = self._runs(Window(), {one.number: lines for one, lines in done.items()})
                runs = [*new, *((x, done[x] + 1, None) for x in done.keys() - {y[0] for y in new})]
            else:
                runs = None
            if runs is not None and not any(first <= part.lines for part, first, _ in runs):
                return
            if runs is not None and not own.is_short:
                own.extend(runs, self._changing)
                return
            if not (may_take_long or own.is_short):
                raise Rewritten
        runs = [(one, 1, None) for one in parts] if late is None else self._runs(Window())
        story = LogStory(self._predictor.prepare, runs)
        with self._lock:
            self._story = story

    def _runs(self, window: Window, after: dict[int, int] | None = None) -> list[Run]:
        assert self._table
        found = (
            (self._extents[n], first, end) for n, first, end in self._table.runs(window, after)
        )
        return [(own.part, first, end or own.lines + 1) for own, first, end in found]

    def _ask_story(self, question: str, asking: Asking, own: LogStory) -> LogPrediction:
        given = own.story.ask(question, top_k=asking.top_k, explain=asking.explain)
        shown = {x.index for x in given.spans} | {x.index for x in given.evidence or ()}
        origins = {index: own.passage.origin(own.story.start_of(index)) for index in shown}
        last = own.passage.end
        as_of = self._as_of(last.part.name, last.line, own.passage.lines, own.passage.size)
        return _with(
            given, lines={x: Line(y.part.name, y.line) for x, y in origins.items()}, as_of=as_of
        )

    def _ask_table(
        self, question: str, asking: Asking, table: PartsTable, whole: LogStory | None
    ) -> LogPrediction:
        """The network reads the `whole` story if there is one, and otherwise the window's."""
        entries, extents = WindowEntries(table, asking.window), list(self._extents.values())
        last = next((one for one in reversed(extents) if one.lines), None)
        window = self._window_reply(table, asking.window, len(entries))
        passage = Passage()
        excerpt = self._excerpt(question, asking, entries, last, passage)
        is_networks = self._uses_network and not isinstance(excerpt, Answered)
        if is_networks and whole:
            return self._ask_story(question, asking, whole)
        own = self._window_story(asking.window, entries) if is_networks and len(entries) else None
        if own and len(own.story):
            given = own.story.ask(question, top_k=asking.top_k, explain=asking.explain)
            found = self._in_log(given, own.passage, own.story.start_of)
        else:
            story = excerpt.query.story
            given = self._answer(excerpt, asking)
            found = self._in_log(given, passage, lambda at: story.span(at, 0, 1).start)
        as_of = self._as_of(
            last.part.name if last else extents[-1].part.name if extents else "",
            last.lines if last else 0,
            sum(one.lines for one in extents),
            sum(one.size for one in extents),
        )
        found = replace(found, as_of=as_of, window=window)
        if not asking.is_zone_in_doubt:
            return found
        ranked = [(answer, min(score, _ZONE_SCORE)) for answer, score in found.ranked]
        doubted = replace(found, ranked=ranked, doubts=[str(Doubt.UNKNOWN_ZONE), *found.doubts])
        return replace(
            doubted, abstained=found.abstained or doubted.score < self._predictor.min_score
        )

    def _excerpt(
        self,
        question: str,
        asking: Asking,
        entries: WindowEntries,
        last: _Extent | None,
        evidence: Passage,
    ) -> Excerpt:
        """Have a rule answer, if one can. The log's latest lines stand in for the story."""
        splitter = QuerySplitter(self._model.tokeniser)
        asked = splitter.sentence(check_question(question), "question")
        latest = last.part.text(max(1, last.lines - _LATEST_LINES), last.lines + 1) if last else ""
        story = splitter.stand_in(latest)
        running.stand_in(story, self._config.entry_start, entries)
        story.notes[STAGE] = partial(self._staged, entries, evidence, asking.explain)
        return self._model.excerpts([Query(story, asked, self._model.tokeniser)])[0]

    def _answer(self, excerpt: Excerpt, asking: Asking) -> Prediction:
        """Unless a rule answered, the network has read lines that may lie outside the window."""
        (given,) = self._predictor.answer_excerpts([excerpt], asking.top_k, asking.explain)
        if isinstance(excerpt, Answered):
            return given
        given = replace(given, spans=[], evidence=given.evidence and [])
        if excerpt.is_untaught and asking.window == Window():
            return given
        doubts = given.doubts if excerpt.is_untaught else [str(Doubt.NO_MATCH)]
        return replace(given, ranked=[((), 0.0)], abstained=True, doubts=doubts)

    def _staged(
        self,
        entries: WindowEntries,
        passage: Passage,
        explain: bool,
        result: running.Result,
        rule: Rule,
    ) -> tuple[Story, running.Result]:
        texts, located, seen = list[str](), dict[int, Located](), dict[object, int]()
        wanted = {*result.sources, *result.taken} if explain or rule.quotes else set()
        for position, number, line, text in entries.places(wanted) if wanted else ():
            if (number, line) not in seen:
                seen[number, line], end = passage.lines + 1, line + text.count("\n") + 1
                texts.append(passage.take(self._extents[number].part, line, end, gap="\n"))
            located[position] = Located(seen[number, line], text)
        story = QuerySplitter(self._model.tokeniser).stand_in("".join(texts))
        return story, result._replace(locate=lambda some: {at: located[at] for at in some})

    def _window_story(self, window: Window, entries: WindowEntries) -> LogStory:
        assert self._table
        if (key := (LogStory, *entries.identity)) not in self._table.remembered:
            stories = [x for x, own in self._table.remembered.items() if isinstance(own, LogStory)]
            for old in stories[: 1 - _MAX_WINDOW_STORIES]:
                del self._table.remembered[old]
            self._table.remembered[key] = LogStory(self._predictor.prepare, self._runs(window))
        story: LogStory = self._table.remembered[key]
        return story

    def _in_log(
        self, given: Prediction, passage: Passage, start_of: Callable[[int], int]
    ) -> LogPrediction:
        """Have it point into the held parts, end to end. An index is then a line, from 0."""
        lines = dict[int, Line]()

        def place(own: Origin) -> tuple[int, int]:
            before = list(takewhile(lambda x: x.part is not own.part, self._extents.values()))
            lines[index := sum(x.lines for x in before) + own.line - 1] = Line(
                own.part.name, own.line
            )
            return index, sum(x.characters for x in before) + own.part.offset(own.line) + own.column

        spans = []
        for span in given.spans:
            index, start = place(passage.origin(span.start))
            spans.append(Span(index=index, start=start, end=start + span.end - span.start))
        evidence = given.evidence and [
            replace(one, index=place(passage.origin(start_of(one.index)))[0])
            for one in given.evidence
        ]
        return _with(replace(given, spans=spans, evidence=evidence), lines=lines)

    def _window_reply(self, table: PartsTable, window: Window, entries: int) -> WindowReply | None:
        if window == Window():
            return None
        ((count, timed, _),) = table.remember(_TIMES)
        if count > 1 and not timed:  # One line may be a header that has no rows yet.
            raise InputError("no entry of the log has a time, so since and until cannot narrow it")
        since, until = (one.replace(tzinfo=UTC).isoformat() if one else None for one in window)
        return WindowReply(since=since, until=until, entries=entries, untimed=count - timed)

    def _as_of(self, part: str, line: int, lines: int, size: int) -> AsOf | None:
        when = datetime.fromtimestamp(self.read_at, UTC).isoformat(timespec="milliseconds")
        return (
            AsOf(part=part, line=line, lines=lines, bytes=size, time=when) if self.read_at else None
        )


def _with(given: Prediction, **more: Any) -> LogPrediction:
    own = {one.name: getattr(given, one.name) for one in fields(Prediction) if one.init}
    return LogPrediction(**own, **more)
