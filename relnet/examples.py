"""Labelled questions, and the rule by which an answer counts as right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from relnet.text.query import Query
from relnet.text.tokeniser import Tokeniser

Answer = tuple[str, ...]  # One item, the items of a list, or none where the story has no answer.
RecordId = str | int | float


@dataclass(frozen=True, slots=True)
class Example:
    query: Query
    answer: Answer  # Also empty where only the question was wanted.
    line: int = field(default=0, compare=False)  # In its file, from 1.
    alternatives: tuple[Answer, ...] = ()  # Other answers that count as right.
    id: RecordId | None = field(default=None, compare=False)
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)  # The record's others.
    file: str = field(default="", compare=False)  # With its sheet, in a workbook.
    continues_story: bool = field(default=False, compare=False)  # That of the example before it.
    # These two are set in the data of a joint model. They are for scoring: no model reads them.
    task: str = field(default="", compare=False)
    unordered: bool = field(default=False, compare=False)  # Its task's lists are sets.

    @property
    def answers(self) -> tuple[Answer, ...]:
        return self.answer, *self.alternatives


@dataclass(frozen=True)
class ExactMatch:
    """The one rule for scoring: in validation, the gate, `evaluate` and the report."""

    tokeniser: Tokeniser
    unordered: bool  # List answers are sets.

    def key(self, answer: Answer) -> Answer:
        """Two answers count as the same when their keys are equal."""
        items = tuple(map(self.tokeniser.key, answer))
        return tuple(sorted(items)) if self.unordered else items

    def is_correct(self, given: Answer, example: Example) -> bool:
        key = ExactMatch(self.tokeniser, unordered=True).key if example.unordered else self.key
        return key(given) in map(key, example.answers)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One model's examples, all split by one tokeniser."""

    source: str  # Where they came from, for the model card.
    train: Sequence[Example]
    valid: Sequence[Example]
    test: Sequence[Example] = ()
    unordered_answers: bool = False

    @property
    def tokeniser(self) -> Tokeniser:
        return self.train[0].query.tokeniser

    @property
    def metric(self) -> ExactMatch:
        return ExactMatch(self.tokeniser, self.unordered_answers)
