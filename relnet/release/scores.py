"""A model's accuracy as the gate sees it: on the whole, and for a joint model on each task."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from relnet.answerer import Answerer
from relnet.answering.marking import mark
from relnet.data.examples import ExactMatch, Example
from relnet.data.joint import accuracy_by_task
from relnet.intervals import FEW_QUESTIONS, describe_accuracy, interval
from relnet.tasks import task_order

_ROUNDING = 1e-9
_SPLIT_OTHERWISE = (
    ", by more than chance. The two had their data split in different ways, so each is scored on "
    "its own held-out questions; a validation file of new stories compares them exactly"
)


@dataclass(frozen=True)
class Scores:
    overall: float
    by_task: Mapping[str, float]
    # Only if these are of other questions than the model that they are compared with was given:
    # how many there were, by task, and in all under "".
    other_questions: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, examples: Sequence[Example], correct: Sequence[bool]) -> Self:
        return cls(sum(correct) / len(correct), accuracy_by_task(examples, correct))

    @classmethod
    def measure(cls, model: Answerer, examples: Sequence[Example], metric: ExactMatch) -> Self:
        return cls.of(examples, mark(model, examples, metric).correct)

    @classmethod
    def recorded(cls, metrics: Mapping[str, Any]) -> Self:
        by_task = {task: own["valid_accuracy"] for task, own in metrics.get("tasks", {}).items()}
        return cls(float(metrics.get("valid_accuracy") or 0), by_task)

    def split_otherwise(self, recorded: "Scores", examples: Sequence[Example]) -> "Scores":
        """Mark the scores of a model whose data was not split as today's is.

        Some of these examples may have grown out of stories that it was trained on, so it is not
        credited with more than it scored when it was new.
        """
        return Scores(
            min(self.overall, recorded.overall),
            {task: min(one, recorded.by_task.get(task, 1)) for task, one in self.by_task.items()},
            {**Counter(example.task for example in examples), "": len(examples)},
        )

    def below(self, least: float) -> str | None:
        """Say where the accuracy is under `least`, if anywhere."""
        scores = self.by_task or {"": self.overall}
        short = [
            f"{score:.2%}{_on(task)}"
            for task in sorted(scores, key=task_order)
            if (score := scores[task]) < least - _ROUNDING
        ]
        cause = f"its validation accuracy of {', '.join(short)} is below the least, {least:.2%}"
        return cause if short else None

    def unproven(self, least: float, questions: int) -> str | None:
        """A few questions can all be right by luck, so they must show `least` beyond chance."""
        if questions >= FEW_QUESTIONS or interval(self.overall, questions)[0] >= least:
            return None
        shown = describe_accuracy(self.overall, questions)
        return f"its validation, {shown}, is too small to show that it is {least:.1%} right"

    def behind(self, rival: "Scores", version: str, tolerance: float) -> str | None:
        """Say where it trails by more than `tolerance`. A task that it lacks scores 0.

        Scores on two sets of questions also differ by chance, which is allowed for.
        """
        counts = {**self.other_questions, **rival.other_questions}
        own, other = ({"": one.overall, **one.by_task} for one in (self, rival))
        fallen = [
            task
            for task in sorted(other, key=task_order)
            if (gap := other[task] - own.get(task, 0) - tolerance - _ROUNDING) > 0
            if task not in own or gap > _chance(own[task], other[task], counts.get(task))
        ]
        fallen = [task for task in fallen if task] or fallen  # The tasks say more than their mean.
        if lacking := [task for task in fallen if task not in own]:
            return f"its data lacks {', '.join(lacking)}, which {version} answers"
        causes = (
            f"its validation accuracy of {own[task]:.2%}{_on(task)} is more than {tolerance:.2%} "
            f"below the {other[task]:.2%} of {version}"
            for task in fallen
        )
        return "; ".join(causes) + (_SPLIT_OTHERWISE if counts else "") if fallen else None


def _chance(first: float, second: float, questions: int | None) -> float:
    """Return two standard errors of the difference, by Agresti and Caffo's estimate."""
    if not questions:
        return 0
    shares = [(accuracy * questions + 1) / (questions + 2) for accuracy in (first, second)]
    return 2 * math.sqrt(sum(share * (1 - share) for share in shares) / (questions + 2))


def _on(task: str) -> str:
    return f" on {task}" if task else ""
