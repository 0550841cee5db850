"""Signs that a model cannot learn its data, or has not, each with its likely causes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relnet.answerer import Answerer, Obstacle
from relnet.answering.marking import mark
from relnet.data.examples import Dataset, Example
from relnet.errors import quote
from relnet.registry.description import SelectionRecord

_OVERFIT_GAP = 0.2  # By which training accuracy must lead validation's, besides being high.
_FITTED = 0.9
_TRAINING_SAMPLE = 500
_MIN_OTHER_LABELS = 3
_REMEDIES = {
    Obstacle.NO_CHOICE: "add them to the choices, or correct the labels",
    Obstacle.ABSENT: "spell labels as the story does",
    Obstacle.PART_OF_TOKEN: "label the whole word or value",
    Obstacle.UNREAD: "raise --window",
    Obstacle.TOO_LONG: "add such answers to training",
    Obstacle.EMPTY: "add such records to training",
    Obstacle.UNSEEN: "add them to training, or use the default model, which can copy",
}


@dataclass(frozen=True, kw_only=True)
class Unreachable:
    """The questions of one split that the model can never get right, for one reason."""

    split: str
    reason: str  # The name of an `Obstacle`, in lower case.
    questions: int
    share: float
    first: str  # Such a question's answer.
    where: str  # Its file and line, or its number.

    def __str__(self) -> str:
        obstacle = Obstacle[self.reason.upper()]
        return (
            f"{self.questions:,} {self.split} answers ({self.share:.1%}) can never be given: "
            f"{obstacle}, such as {quote(self.first)} at {self.where}; {_REMEDIES[obstacle]}"
        )


def find_unreachable(model: Answerer, splits: Mapping[str, Sequence[Example]]) -> list[Unreachable]:
    found = []
    for split, examples in splits.items():
        blocked: dict[Obstacle, list[Example]] = {}
        for example in examples:
            excerpt = model.select(example.query)
            obstacles = [model.obstacle(excerpt, answer) for answer in example.answers]
            if obstacles[0] and all(obstacles):
                blocked.setdefault(obstacles[0], []).append(example)
        found += [
            Unreachable(
                split=split,
                reason=obstacle.name.lower(),
                questions=len(rest) + 1,
                share=(len(rest) + 1) / len(examples),
                first=",".join(first.answer),
                where=first.where,
            )
            for obstacle, (first, *rest) in blocked.items()
        ]
    return found


def measure_selection(
    model: Answerer, splits: Mapping[str, Sequence[Example]], unreachable: Sequence[Unreachable]
) -> SelectionRecord:
    lengths = (len(example.query.story) for split in splits.values() for example in split)
    return {
        "long_stories": sum(length > model.window for length in lengths),
        "lack_answer": sum(one.questions for one in unreachable if one.reason == "unread"),
    }


def guessed(dataset: Dataset) -> list[bool]:
    """Say which validation questions have training's commonest answer."""
    key = dataset.metric.key
    ((commonest, _),) = Counter(key(example.answer) for example in dataset.train).most_common(1)
    return [commonest in map(key, example.answers) for example in dataset.valid]


def unbeaten_baseline(dataset: Dataset, correct: Sequence[bool]) -> float | None:
    """Return the accuracy of guessing, if these marks of validation show a model to be no better.

    Where nearly every label is the commonest, guessing is hard to beat. So a model that is right on
    most of the other labels passes, as does one that is mostly right if those are too few to tell.
    """
    guesses = guessed(dataset)
    others = [is_right for is_right, guess in zip(correct, guesses, strict=True) if not guess]
    if sum(correct) > sum(guesses) or 2 * sum(others) > len(others):
        return None
    is_unclear = len(others) < _MIN_OTHER_LABELS and 2 * sum(correct) >= len(correct)
    return None if is_unclear else sum(guesses) / len(guesses)


def diagnose(
    model: Answerer, dataset: Dataset, accuracy: float, has_unreachable: bool
) -> list[str]:
    """Return warnings about a trained model, given its validation accuracy."""
    warnings, baseline = [], sum(guessed(dataset)) / len(dataset.valid)
    # Two standard errors, since the best of many epochs beats a guess by chance.
    noise = 2 * math.sqrt(max(baseline * (1 - baseline), 0.1) / len(dataset.valid))
    causes = "answers that it can never give (see above); " if has_unreachable else ""
    if any(len(example.query.story) > model.window for example in dataset.valid):
        causes += "questions about the whole of a long story, which need a rule (--rules); "
    if accuracy < 1 and accuracy <= baseline + noise:
        warnings.append(
            f"its validation accuracy of {accuracy:.1%} is no better than always giving the "
            f"commonest answer ({baseline:.1%}), allowing for chance. Likely causes: {causes}"
            "too few examples or --epochs; labels that do not follow from the stories; questions "
            "that name things in other words than the stories do. Run `relnet data check`"
        )
    if accuracy < 1 - _OVERFIT_GAP:
        sample = dataset.train[:: math.ceil(len(dataset.train) / _TRAINING_SAMPLE)]
        fitted = mark(model, sample, dataset.metric).accuracy
        if fitted >= max(_FITTED, accuracy + _OVERFIT_GAP):
            warnings.append(
                f"it fits its training data ({fitted:.1%}) but fails validation ({accuracy:.1%}). "
                f"Likely causes: {causes}too few or too similar stories, which it has memorised; "
                "validation data that is worded unlike training's. Run `relnet data check`"
            )
    return warnings
