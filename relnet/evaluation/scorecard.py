"""A model's answers to labelled records: its accuracy, by group, and its mistakes."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from relnet.answering.prediction import Prediction
from relnet.answering.scores.thresholds import Threshold, by_threshold
from relnet.data.examples import ExactMatch, Example, flattened
from relnet.data.export import to_record
from relnet.data.field_columns import field_names, whole_rows
from relnet.data.fields import Fields
from relnet.errors import InputError, quote
from relnet.intervals import interval
from relnet.text.excerpt import Excerpt
from relnet.text.wording import wording_groups

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

MISSING = "(missing)"


@dataclass(frozen=True)
class Outcome:
    """One labelled record, and what the model answered."""

    example: Example = field(repr=False)
    prediction: Prediction
    is_right: bool
    excerpt: Excerpt = field(repr=False)
    wording: str  # The name of its question's group.

    def record(self) -> dict[str, Any]:
        """Return the record, which `train` can read again, with the model's `reply`."""
        return to_record(self.example, wording=self.wording, reply=self.prediction.reply())


@dataclass(frozen=True, kw_only=True)
class Group:
    name: str
    questions: int
    mistakes: int
    declined: int
    accuracy: float
    mean_score: float

    @classmethod
    def of(cls, name: str, outcomes: Sequence[Outcome]) -> Self:
        right = sum(outcome.is_right for outcome in outcomes)
        declined = sum(outcome.prediction.is_declined for outcome in outcomes)
        return cls(
            name=name,
            questions=len(outcomes),
            mistakes=len(outcomes) - right - declined,
            declined=declined,
            accuracy=right / len(outcomes),
            mean_score=statistics.fmean(outcome.prediction.score for outcome in outcomes),
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Scorecard:
    task: str
    version: str
    outcomes: list[Outcome]  # In the order of the records.
    min_score: float  # The model's own.
    table: Fields = field(default_factory=dict)  # The fields that the model was trained on.

    @property
    def questions(self) -> int:
        return len(self.outcomes)

    @property
    def accuracy(self) -> float:
        """An answer with a low score counts. A question that was declined is not right."""
        return sum(outcome.is_right for outcome in self.outcomes) / self.questions

    @property
    def interval(self) -> tuple[float, float]:
        """Where the accuracy on more such records would lie, with 95% confidence."""
        return interval(self.accuracy, self.questions)

    @cached_property
    def mistakes(self) -> list[Outcome]:
        """The records to look at: its wrong answers, and after those the `declined`."""
        return [*self.wrong, *self.declined]

    @cached_property
    def wrong(self) -> list[Outcome]:
        """The most confident first, since those are the likeliest to be wrong labels."""
        wrong = (x for x in self.outcomes if not (x.is_right or x.prediction.is_declined))
        return sorted(wrong, key=lambda outcome: -outcome.prediction.score)

    @property
    def declined(self) -> list[Outcome]:
        """The questions that it gave no answer, since it was not taught them."""
        return [outcome for outcome in self.outcomes if outcome.prediction.is_declined]

    @property
    def thresholds(self) -> list[Threshold]:
        scores = [0 if x.prediction.is_declined else x.prediction.score for x in self.outcomes]
        return by_threshold(scores, [one.is_right for one in self.outcomes], self.min_score)

    @property
    def fields(self) -> list[Group]:
        """The accuracy of each of a table's fields, in order."""
        names = field_names([one.example for one in self.outcomes], self.table)
        places = places_by_name(name or "" for name in names)
        found = (name for name in self.table if name in places)
        return [Group.of(name, [self.outcomes[at] for at in places[name]]) for name in found]

    @property
    def rows_right(self) -> float | None:
        """The share of a table's rows in which every field is right."""
        rows = whole_rows([one.example for one in self.outcomes], self.table)
        right = sum(all(self.outcomes[at].is_right for at in row) for row in rows)
        return right / len(rows) if rows else None

    def groups(self, *by: str) -> list[Group]:
        """Return the accuracy by these fields of the records, or else by wording, worst first."""
        groups = [
            Group.of(name, [self.outcomes[at] for at in places])
            for name, places in places_by_name(self.group_names(*by)).items()
        ]
        return sorted(groups, key=lambda group: (group.accuracy, -group.questions, group.name))

    def group_names(self, *by: str) -> list[str]:
        """Return the name of each outcome's group."""
        if not by:
            return [outcome.wording for outcome in self.outcomes]
        examples = [outcome.example for outcome in self.outcomes]
        columns = [field_values(examples, name) for name in by]
        return [", ".join(values) for values in zip(*columns, strict=True)]

    def __repr__(self) -> str:
        name = f"{self.task} {self.version}"
        return f"<Scorecard of {name}: {self.accuracy:.1%} of {self.questions:,} questions>"


def score(
    predictor: "Predictor", examples: Sequence[Example], metric: ExactMatch | None = None
) -> Scorecard:
    """Answer checked records, and mark them by `metric` or else by the model's own rule."""
    if not examples:
        raise InputError("there are no records to score")

    def is_right(given: Prediction, example: Example) -> bool:
        return not given.is_declined and (metric or predictor.metric).is_correct(
            given.items, example
        )

    excerpts = predictor.answerer.read(example.query for example in examples)
    predictions = predictor.answer_excerpts(excerpts)
    outcomes = [
        Outcome(example, given.named(example.id), is_right(given, example), excerpt, group)
        for example, given, excerpt, group in zip(
            examples, predictions, excerpts, wording_groups(excerpts), strict=True
        )
    ]
    return Scorecard(
        task=predictor.task,
        version=predictor.version,
        outcomes=outcomes,
        min_score=predictor.min_score,
        table=predictor.fields,
    )


def places_by_name(names: Iterable[str]) -> dict[str, list[int]]:
    places = defaultdict(list)
    for at, name in enumerate(names):
        places[name].append(at)
    return places


def field_values(examples: Sequence[Example], name: str) -> list[str]:
    """Return a field of each record as text. As in `--columns`, letter case does not count."""
    if not isinstance(name, str):
        raise InputError(f"a field's name must be text, got {quote(name)}")
    records, wanted = list(map(_fields, examples)), name.strip().casefold()
    if not any(wanted in record for record in records):
        names = list(dict.fromkeys(one for record in records for one in record))[:20]
        raise InputError(
            f"no record has the field {quote(name)}; the fields are {', '.join(map(quote, names))}"
        )
    return [_as_text(record.get(wanted)) for record in records]


def _fields(example: Example) -> dict[str, object]:
    usual = {
        "question": example.query.question.text,
        "answer": ",".join(flattened(example.answer)) or "(no answer)",
        "id": example.id,
        "file": example.file or None,
        "task": example.task or None,
    }
    own = {name.strip().casefold(): value for name, value in example.fields.items()}
    return own | {name: one for name, one in usual.items() if one is not None and name not in own}


def _as_text(value: object) -> str:
    if value is None or value != value:  # A frame has NaN where a value is missing.
        return MISSING
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).strip() or MISSING
