"""Where a model is right and wrong on a set of examples, and how well its scores know it."""

import heapq
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from relnet.archive.description import Description
from relnet.examples import Example
from relnet.inference.prediction import Prediction
from relnet.inference.predictor import Predictor
from relnet.inference.thresholds import Threshold, by_threshold
from relnet.text.selection import Excerpt

_SCORE_BINS = 10
_LENGTH_BINS = 10  # At most, within the window. Longer stories make one more.
_MISTAKES = 10
_CONFIDENT = 0.9


@dataclass(frozen=True)
class Outcome:
    example: Example
    prediction: Prediction
    is_right: bool
    excerpt: Excerpt


@dataclass(frozen=True, kw_only=True)
class Group:
    name: str
    questions: int
    accuracy: float
    mean_score: float


@dataclass(frozen=True, kw_only=True)
class Assessment:
    task: str
    file: str
    description: Description
    overall: Group
    baseline: float  # Of always giving these examples' commonest answer.
    by_length: list[Group]
    by_score: list[Group]
    thresholds: list[Threshold]
    mistake_count: int
    mistakes: list[Outcome]  # The most confident, with their evidence.

    @property
    def confident(self) -> Threshold:
        return next(row for row in self.thresholds if row.min_score == _CONFIDENT)


def assess(task: str, predictor: Predictor, examples: Sequence[Example], file: str) -> Assessment:
    metric, select = predictor.metric, predictor.model.selector.select
    predictions = predictor.predict([example.query for example in examples])
    outcomes = [
        Outcome(example, given, metric.is_correct(given.items, example), select(example.query))
        for example, given in zip(examples, predictions, strict=True)
    ]
    wrong = [outcome for outcome in outcomes if not outcome.is_right]
    worst = heapq.nlargest(_MISTAKES, wrong, key=lambda outcome: outcome.prediction.score)
    explained = predictor.predict([outcome.example.query for outcome in worst], explain=True)
    return Assessment(
        task=task,
        file=file,
        description=predictor.archive.description,
        overall=_group("all", outcomes),
        baseline=max(Counter(metric.key(e.answer) for e in examples).values()) / len(examples),
        by_length=_by_length(outcomes, predictor.window),
        by_score=_by_score(outcomes),
        thresholds=by_threshold(
            [one.score for one in predictions], [o.is_right for o in outcomes], predictor.min_score
        ),
        mistake_count=len(wrong),
        mistakes=[replace(o, prediction=p) for o, p in zip(worst, explained, strict=True)],
    )


def _by_length(outcomes: list[Outcome], window: int) -> list[Group]:
    def length(outcome: Outcome) -> int:
        return len(outcome.example.query.story)

    width = -(-min(window, max(map(length, outcomes))) // _LENGTH_BINS)
    bins = _bins(outcomes, lambda o: (length(o) - 1) // width if length(o) <= window else window)
    groups = []
    for members in bins.values():
        shortest, longest = min(map(length, members)), max(map(length, members))
        name = f"{shortest}\N{EN DASH}{longest}" if shortest < longest else str(shortest)
        groups.append(_group(f">{window}" if shortest > window else name, members))
    return groups


def _by_score(outcomes: list[Outcome]) -> list[Group]:
    bins = _bins(outcomes, lambda o: min(int(o.prediction.score * _SCORE_BINS), _SCORE_BINS - 1))
    return [
        _group(f"{index / _SCORE_BINS:.1f}\N{EN DASH}{(index + 1) / _SCORE_BINS:.1f}", members)
        for index, members in bins.items()
    ]


def _bins(outcomes: list[Outcome], index: Callable[[Outcome], int]) -> dict[int, list[Outcome]]:
    bins = defaultdict(list)
    for outcome in outcomes:
        bins[index(outcome)].append(outcome)
    return dict(sorted(bins.items()))


def _group(name: str, outcomes: list[Outcome]) -> Group:
    return Group(
        name=name,
        questions=len(outcomes),
        accuracy=statistics.fmean(outcome.is_right for outcome in outcomes),
        mean_score=statistics.fmean(outcome.prediction.score for outcome in outcomes),
    )
