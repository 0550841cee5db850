"""An answer, and the JSON reply that the server and `predict --json` make of it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired, Self, TypedDict

from relnet.answering.evidence import Evidence
from relnet.answering.scores.thresholds import check_min_score
from relnet.data.examples import Answer, RecordId, TableAnswer
from relnet.text.story import Span

Method = Literal["rule", "network"]


class Ranked(NamedTuple):
    items: Answer
    score: float


class Line(NamedTuple):
    part: str
    line: int  # From 1.


class AsOf(TypedDict):
    """How much of a history was read: up to `line` of `part`. At `time`, that was all of it."""

    part: str
    line: int
    lines: int
    bytes: int
    time: str


class WindowReply(TypedDict):
    """The times that were asked about, in UTC. The `untimed` entries were left out."""

    since: str | None
    until: str | None
    entries: int
    untimed: int


class _InHistory(TypedDict, total=False):
    part: str
    line: int


class SpanReply(_InHistory):
    """Where a copied item stands: characters of `context`, or of its entry `index` in a list."""

    index: int
    start: int
    end: int


class RankedReply(TypedDict):
    answer: str
    score: float


class EvidenceReply(_InHistory):
    """A sentence that the answer rests on, and its share of the weight of those read."""

    index: int
    sentence: str
    weight: float


class TableReply(TypedDict):
    """An answer with several columns. A time is in UTC, and an interval is its seconds."""

    columns: list[str]
    rows: list[list[Any]]


def table_of(answer: Answer) -> TableReply | None:
    if not isinstance(answer, TableAnswer):
        return None
    return {"columns": list(answer.columns), "rows": list(map(list, answer.rows))}


class Reply(TypedDict):
    """The answer to one question."""

    id: NotRequired[RecordId]
    answer: str
    items: list[str]
    spans: list[SpanReply]
    score: float
    abstained: bool
    taught: NotRequired[list[str]]
    doubts: list[str]
    top_k: list[RankedReply]
    task: str
    version: str
    unknown_words: list[str]
    truncated: bool
    method: Method
    rule: NotRequired[str]
    sql: NotRequired[str]
    matches: NotRequired[int]
    table: NotRequired[TableReply]
    evidence: NotRequired[list[EvidenceReply]]
    as_of: NotRequired[AsOf]
    window: NotRequired[WindowReply]


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """pandas and polars make a column of each field, so the best answer is held in fields too."""

    id: RecordId | None = None  # The record's own, if it had one.
    answer: str = field(init=False)
    score: float = field(init=False)
    # The score is under `min_score`, or the question is untaught. Only that empties the answer.
    abstained: bool = False
    doubts: list[str] = field(default_factory=list)  # Why the score is low: see `Doubt`.
    task: str
    version: str
    ranked: Sequence[tuple[Answer, float]]  # Likeliest first.
    unknown_words: list[str]
    truncated: bool
    evidence: list[Evidence] | None = None  # Strongest first, if it was asked for.
    spans: list[Span] = field(default_factory=list)  # Of the items copied from the story.
    method: Method = "network"
    rule: str | None = None  # In words, if one gave the answer.
    sql: str | None = None  # What the rule ran.
    matches: int | None = None  # The entries that the rule took.
    taught: list[str] | None = None  # If the question is untaught: the nearest wordings that are.

    def __post_init__(self) -> None:
        # polars takes a named tuple for a struct, but refuses a plain one of mixed types.
        object.__setattr__(self, "ranked", list(map(Ranked._make, self.ranked)))
        object.__setattr__(self, "answer", ",".join(self.items))
        object.__setattr__(self, "score", self.ranked[0][1])

    @property
    def items(self) -> Answer:
        return () if self.is_declined else self.ranked[0][0]

    @property
    def is_declined(self) -> bool:
        """It gives no answer, since it was not taught the question. `ranked` has its guess."""
        return self.abstained and self.taught is not None

    @property
    def table(self) -> TableReply | None:
        """The whole answer, if it has several columns. `items` is then the first."""
        return table_of(self.items)

    def at(self, min_score: float | None) -> Self:
        """Return the same prediction, judged by another least score. With 0, it always answers."""
        if min_score is None:
            return self
        least = check_min_score(min_score)
        abstained = least > 0 and (self.score < least or self.taught is not None)
        return dataclasses.replace(self, abstained=abstained)

    def named(self, record_id: RecordId | None) -> Self:
        """Return the same prediction, as that of the record with this id."""
        return self if record_id == self.id else dataclasses.replace(self, id=record_id)

    def reply(self, top_k: int | None = None) -> Reply:
        spans = () if self.is_declined else self.spans
        reply: Reply = {
            "answer": self.answer,
            "items": list(self.items),
            "spans": [{"index": s.index, "start": s.start, "end": s.end} for s in spans],
            "score": self.score,
            "abstained": self.abstained,
            "doubts": self.doubts,
            "top_k": [{"answer": ",".join(a), "score": score} for a, score in self.ranked[:top_k]],
            "task": self.task,
            "version": self.version,
            "unknown_words": self.unknown_words,
            "truncated": self.truncated,
            "method": self.method,
        }
        if self.rule is not None and self.sql is not None and self.matches is not None:
            reply["rule"], reply["sql"], reply["matches"] = self.rule, self.sql, self.matches
        if self.taught is not None:
            reply["taught"] = self.taught
        if table := self.table:
            reply["table"] = table
        if self.evidence is not None:
            reply["evidence"] = [
                {"index": e.index, "sentence": e.sentence, "weight": e.weight}
                for e in self.evidence
            ]
        return reply if self.id is None else {"id": self.id, **reply}
