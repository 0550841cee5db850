"""Marking the answers of a model that has no scores yet, or whose scores do not matter."""

from collections.abc import Sequence
from typing import NamedTuple

from relnet.answerer import Answerer, Candidates
from relnet.data.examples import ExactMatch, Example
from relnet.text.excerpt import Excerpt


class Answered(NamedTuple):
    """Labelled questions: what a model read of each, what it gave, and whether that was right."""

    excerpts: list[Excerpt]
    given: list[Candidates]
    correct: list[bool]

    @property
    def accuracy(self) -> float:
        return sum(self.correct) / len(self.correct)


def mark(model: Answerer, examples: Sequence[Example], metric: ExactMatch) -> Answered:
    """A question that it declines is a mistake, whatever its best guess."""
    excerpts = model.read(example.query for example in examples)
    given = list(model.answer_all(excerpts, 1, metric.unordered))
    right = map(metric.is_correct, (one.answers[0] for one in given), examples)
    correct = [is_right and not x.is_untaught for is_right, x in zip(right, excerpts, strict=True)]
    return Answered(excerpts, given, correct)
