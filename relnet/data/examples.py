"""Labelled questions, and the rule by which an answer counts as right."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from relnet.data.fields import Fields
from relnet.text.choices import Lists
from relnet.text.query import Query
from relnet.text.tokeniser import Tokeniser

Answer = tuple[str, ...]  # One item, the items of a list, or none where the story has no answer.
RecordId = str | int | float
LABELLED_BY = "labelled_by_model"  # A record's field, with the name of the model that labelled it.
# Those of a record whose label a model failed to give: why, what it said, and its name.
REVIEW_FIELDS = ("set_aside", "proposed", "proposed_by")
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")


class TableAnswer(tuple[str, ...]):
    """An answer with several columns. As a tuple it is the first, as an answer spells it."""

    columns: Sequence[str]  # A label may have none.
    rows: Sequence[Sequence[Any]]  # Cells are as JSON has them.

    @classmethod
    def of(cls, items: Answer, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Self:
        table = cls(items)
        table.columns, table.rows = columns, rows
        return table


def flattened(answer: Answer) -> Answer:
    """Return it with an item for each row of a table, to be shown on one line."""
    if not isinstance(answer, TableAnswer):
        return answer
    return tuple(" ".join("" if cell is None else str(cell) for cell in row) for row in answer.rows)


@dataclass(frozen=True, slots=True)
class Example:
    query: Query
    answer: Answer  # Also empty where only the question was wanted.
    line: int = field(default=0, compare=False)  # In its file, from 1.
    alternatives: tuple[Answer, ...] = ()  # Other answers that count as right.
    id: RecordId | None = field(default=None, compare=False)
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)  # The record's others.
    file: str = field(default="", compare=False)  # With its sheet, in a workbook.
    context_file: str = field(default="", compare=False)  # As the record names it, if it does.
    continues_story: bool = field(default=False, compare=False)  # That of the example before it.
    # These two are set in the data of a joint model. They are for scoring: no model reads them.
    task: str = field(default="", compare=False)
    unordered: bool = field(default=False, compare=False)  # Its task's lists are sets.

    @property
    def answers(self) -> tuple[Answer, ...]:
        return self.answer, *self.alternatives

    @property
    def is_model_labelled(self) -> bool:
        return bool(self.fields.get(LABELLED_BY))

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"record {self.line}"


def excluding(examples: Sequence[Example], others: Sequence[Example]) -> list[Example]:
    """By identity, since comparing two examples reads their stories."""
    gone = set(map(id, others))
    return [one for one in examples if id(one) not in gone]


@dataclass(frozen=True)
class ExactMatch:
    """The one rule for scoring: in validation, the gate, `evaluate` and the report."""

    tokeniser: Tokeniser
    unordered: bool  # List answers are sets.

    def key(self, answer: Answer) -> Answer:
        """Two answers count as the same when their keys are equal."""
        items = tuple(map(self.tokeniser.for_scoring().key, flattened(answer)))
        return tuple(sorted(items)) if self.unordered else items

    def is_correct(self, given: Answer, example: Example) -> bool:
        if isinstance(label := example.answer, TableAnswer):
            order = sorted if self.unordered or example.unordered else list
            return order(self._rows(given)) == order(self._rows(label))
        key = ExactMatch(self.tokeniser, unordered=True).key if example.unordered else self.key
        return key(tuple(given)) in map(key, example.answers)

    def _rows(self, answer: Answer) -> Iterator[Answer]:
        """Numbers count by their values, since a table's have no spelling."""
        for row in answer.rows if isinstance(answer, TableAnswer) else zip(answer):
            texts = ["" if cell is None else str(cell) for cell in row]
            yield tuple(
                repr(float(text)) if _PLAIN_NUMBER.fullmatch(text) else self.key((text,))[0]
                for text in texts
            )


class Holdout(StrEnum):
    """What stays together when some of the data is set aside for validation."""

    STORIES = "stories"  # A story, with all that extend it or that it extends.
    QUESTIONS = "questions"  # A question about such a story.
    PEOPLE = "people"  # Half of the stories that people labelled, where a model labelled most.
    TEXTS = "texts"  # Stories with just the same words.


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """One model's examples, all split by one tokeniser."""

    source: str  # Where they came from, for the model card.
    train: Sequence[Example]
    valid: Sequence[Example]
    test: Sequence[Example] = ()
    unordered_answers: bool = False
    # Where validation was set aside: how, by `Example.task`, and the examples before that.
    holdouts: Mapping[str, Holdout] = field(default_factory=dict)
    unsplit: Sequence[Example] = ()
    fields: Fields = field(default_factory=dict)  # If it is a table.
    choices: Lists = field(default_factory=dict)
    files: Sequence[str] = ()  # The whole paths of training's, if it was read from some.
    columns: str | Mapping[str, str] | None = None  # As `--columns` named theirs.
    rules_sha256: str | None = None  # Of the written rules that came with it.
    default_tokeniser: Tokeniser = field(default_factory=Tokeniser)  # If it has no examples.

    @property
    def tokeniser(self) -> Tokeniser:
        examples = self.train or self.valid
        return examples[0].query.tokeniser if examples else self.default_tokeniser

    @property
    def metric(self) -> ExactMatch:
        return ExactMatch(self.tokeniser, self.unordered_answers)
