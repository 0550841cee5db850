"""A model's accuracy as the gate sees it: on the whole, and for a joint model on each task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from relnet.data.joint import accuracy_by_task
from relnet.evaluation.marking import mark
from relnet.examples import ExactMatch, Example
from relnet.models.interface import Answerer
from relnet.tasks import task_order

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Scores:
    overall: float
    by_task: Mapping[str, float]

    @classmethod
    def of(cls, examples: Sequence[Example], correct: Sequence[bool]) -> Self:
        return cls(sum(correct) / len(correct), accuracy_by_task(examples, correct))

    @classmethod
    def measure(cls, model: Answerer, examples: Sequence[Example], metric: ExactMatch) -> Self:
        return cls.of(examples, mark(model, examples, metric).correct)

    @classmethod
    def recorded(cls, metrics: Mapping[str, Any]) -> Self:
        by_task = {task: own["valid_accuracy"] for task, own in metrics.get("tasks", {}).items()}
        return cls(float(metrics.get("valid_accuracy", 0)), by_task)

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

    def behind(self, rival: "Scores", version: str, tolerance: float) -> str | None:
        """Say where it trails by more than `tolerance`. A task that it lacks scores 0."""
        own, other = ({"": one.overall, **one.by_task} for one in (self, rival))
        fallen = [
            task
            for task in sorted(other, key=task_order)
            if own.get(task, 0) < other[task] - tolerance - _ROUNDING
        ]
        fallen = [task for task in fallen if task] or fallen  # The tasks say more than their mean.
        if lacking := [task for task in fallen if task not in own]:
            return f"its data lacks {', '.join(lacking)}, which {version} answers"
        causes = (
            f"its validation accuracy of {own[task]:.2%}{_on(task)} is more than {tolerance:.2%} "
            f"below the {other[task]:.2%} of {version}"
            for task in fallen
        )
        return "; ".join(causes) or None


def _on(task: str) -> str:
    return f" on {task}" if task else ""
