"""An answer, and the JSON reply that the server and `predict --json` make of it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from relnet.examples import Answer, RecordId
from relnet.inference.evidence import Evidence
from relnet.inference.thresholds import check_min_score
from relnet.text.story import Span


class Ranked(NamedTuple):
    items: Answer
    score: float


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """pandas and polars make a column of each field, so the best answer is held in fields too."""

    id: RecordId | None = None  # The record's own, if it had one.
    answer: str = field(init=False)
    score: float = field(init=False)
    abstained: bool = False  # The score is under `min_score`. The answer is still the best guess.
    task: str
    version: str
    ranked: Sequence[tuple[Answer, float]]  # Likeliest first.
    unknown_words: list[str]
    truncated: bool
    evidence: list[Evidence] | None = None  # Strongest first, if it was asked for.
    spans: list[Span] = field(default_factory=list)  # Of the items copied from the story.

    def __post_init__(self) -> None:
        # polars takes a named tuple for a struct, but refuses a plain one of mixed types.
        object.__setattr__(self, "ranked", list(map(Ranked._make, self.ranked)))
        object.__setattr__(self, "answer", ",".join(self.items))
        object.__setattr__(self, "score", self.ranked[0][1])

    @property
    def items(self) -> Answer:
        return self.ranked[0][0]

    def at(self, min_score: float | None) -> Self:
        """Return the same prediction, judged by another least score if one is given."""
        if min_score is None:
            return self
        return dataclasses.replace(self, abstained=self.score < check_min_score(min_score))

    def reply(self, top_k: int | None = None) -> dict[str, Any]:
        best = [{"answer": ",".join(items), "score": score} for items, score in self.ranked[:top_k]]
        reply = {
            **({} if self.id is None else {"id": self.id}),
            "answer": self.answer,
            "items": list(self.items),
            "spans": [dataclasses.asdict(span) for span in self.spans],
            "score": self.score,
            "abstained": self.abstained,
            "top_k": best,
            "task": self.task,
            "version": self.version,
            "unknown_words": self.unknown_words,
            "truncated": self.truncated,
        }
        if self.evidence is not None:
            reply["evidence"] = [dataclasses.asdict(evidence) for evidence in self.evidence]
        return reply
