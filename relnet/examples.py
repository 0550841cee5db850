"""Labelled questions, and the rule by which an answer counts as right."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from relnet.text.query import Query
from relnet.text.tokeniser import Tokeniser

Answer = tuple[str, ...]  # One item, or the items of a list answer.


@dataclass(frozen=True, slots=True)
class Example:
    query: Query
    answer: Answer  # Empty where only the question was wanted.
    line: int = field(default=0, compare=False)  # In its file, from 1.


@dataclass(frozen=True)
class ExactMatch:
    """The one rule for scoring: in validation, the gate, `evaluate` and the report."""

    tokeniser: Tokeniser
    unordered: bool  # List answers are sets.

    def key(self, answer: Answer) -> Answer:
        """Two answers count as the same when their keys are equal."""
        items = tuple(map(self.tokeniser.fold, answer))
        return tuple(sorted(items)) if self.unordered else items

    def is_correct(self, given: Answer, example: Example) -> bool:
        return self.key(given) == self.key(example.answer)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One task's examples, all split by one tokeniser."""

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
