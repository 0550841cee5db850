"""An archive's `relnet.json`: everything about a model but its files."""

from dataclasses import dataclass, field, replace
from typing import Any, NotRequired, Self, TypedDict

from relnet.data.examples import ExactMatch
from relnet.registry.json_records import ARCHIVE_FORMAT, convert
from relnet.registry.migrations import read_tokeniser
from relnet.tasks import task_order
from relnet.text.tokeniser import Tokeniser


class TrainingRecord(TypedDict):
    settings: dict[str, Any]
    learner: str  # A hash of the code that trained it.
    hardware: str
    best_epoch: int
    epochs: list[dict[str, Any]]


class DataRecord(TypedDict):
    source: str
    files: NotRequired[list[str]]  # These two are as in `Dataset`.
    columns: NotRequired[str | dict[str, str] | None]
    sha256: str  # Of the training and validation splits.
    valid_sha256: str
    rules_sha256: NotRequired[str]  # Of the written rules.
    choices_sha256: NotRequired[str]
    holdouts: dict[str, str]  # As in `Dataset`.
    refitted: NotRequired[bool]  # After they were scored, its rules learnt from validation too.
    train: int  # These three count questions.
    valid: int
    test: int


class SelectionRecord(TypedDict):
    long_stories: int  # Questions whose story is longer than the window.
    lack_answer: int  # Those of them whose answer is only in sentences that are not chosen.


def describe_selection(record: SelectionRecord) -> str:
    long, lacking = record["long_stories"], record["lack_answer"]
    return (
        f"{long:,} stories are longer than the window; the chosen sentences lack the answer "
        f"in {lacking:,} of them ({lacking / max(long, 1):.1%})"
    )


class FieldRecord(TypedDict):
    name: str
    question: str
    is_list: bool  # Some label had several items.


class TaskMetrics(TypedDict):
    valid_accuracy: float
    test_accuracy: float | None
    train: int  # These three count questions.
    valid: int
    test: int
    unordered_answers: bool


class Metrics(TypedDict):
    valid_accuracy: float | None  # None for written rules that came with no labels.
    test_accuracy: float | None
    tasks: NotRequired[dict[str, TaskMetrics]]  # Of a joint model. The two above pool them.


@dataclass(frozen=True, kw_only=True)
class Description:
    format: int = ARCHIVE_FORMAT
    task: str
    version: str
    relnet_version: str
    tokeniser: Tokeniser
    selector: dict[str, Any]  # How the model chooses sentences. It always has a `window`.
    model: str  # The value of `--model`, or "rules" if it has no network.
    spec: dict[str, Any]  # What that model needs besides weights. Only the model reads it.
    unordered_answers: bool
    training: TrainingRecord
    data: DataRecord
    metrics: Metrics
    calibration: dict[str, Any] = field(default_factory=dict)  # Empty for raw probabilities.
    # The accuracy of always giving the commonest answer, if validation shows it to be no better.
    unbeaten_baseline: float | None = None
    parent: str | None = None  # The version whose weights its training started from.
    encoder_sha256: str | None = None  # Of the pretrained encoder's files, if it has one.
    selection: SelectionRecord | None = None  # In the training and validation splits.
    table: list[FieldRecord] = field(default_factory=list)  # In order, if it was trained on one.
    warnings: list[str] = field(default_factory=list)  # About its data or its accuracy.

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        tokeniser = read_tokeniser(values.get("tokeniser"))
        return replace(convert(values | {"tokeniser": {}}, cls), tokeniser=tokeniser)

    @property
    def metric(self) -> ExactMatch:
        return ExactMatch(self.tokeniser, self.unordered_answers)

    @property
    def task_metrics(self) -> dict[str, TaskMetrics]:
        """A joint model's results, in task order. Any other model has none."""
        tasks = self.metrics.get("tasks", {})
        return {task: tasks[task] for task in sorted(tasks, key=task_order)}

    @property
    def fields(self) -> dict[str, str]:
        return {one["name"]: one["question"] for one in self.table}

    @property
    def window(self) -> int:
        return int(self.selector["window"])
