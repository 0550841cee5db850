"""Where a model is right and wrong on a set of examples, and how well its scores know it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from relnet.answerer import LearntRule
from relnet.answering.predictor import Predictor
from relnet.answering.scores.thresholds import Threshold
from relnet.evaluation.scorecard import Group, Outcome, Scorecard
from relnet.registry.description import Description

_SCORE_BINS = 10
_LENGTH_BINS = 10  # At most, within the window. Longer stories make one more.
_MISTAKES = 10
_CONFIDENT = 0.9


@dataclass(frozen=True, kw_only=True)
class Assessment:
    task: str
    file: str
    description: Description
    rules: list[LearntRule]
    by_rule: int  # Questions that a rule answered.
    overall: Group
    baseline: float  # Of always giving these examples' commonest answer.
    groupings: list[tuple[str, list[Group]]]  # What divides the groups, and them, worst first.
    by_length: list[Group]
    by_score: list[Group]
    thresholds: list[Threshold]
    mistake_count: int
    mistakes: list[Outcome]  # The most confident, with their evidence.

    @property
    def confident(self) -> Threshold:
        return next(row for row in self.thresholds if row.min_score == _CONFIDENT)


def assess(
    task: str, predictor: Predictor, scorecard: Scorecard, file: str, by: Sequence[str] = ()
) -> Assessment:
    outcomes, shown = scorecard.outcomes, scorecard.wrong[:_MISTAKES]
    explained = predictor.answer_excerpts([outcome.excerpt for outcome in shown], explain=True)
    labels = Counter(predictor.metric.key(outcome.example.answer) for outcome in outcomes)
    by_field = {", ".join(by): scorecard.groups(*by)} if by else {}
    return Assessment(
        task=task,
        file=file,
        description=predictor.archive.description,
        rules=predictor.rules,
        by_rule=sum(outcome.prediction.method == "rule" for outcome in outcomes),
        overall=Group.of("all", outcomes),
        baseline=max(labels.values()) / len(outcomes),
        groupings=[*by_field.items(), ("wording", scorecard.groups())],
        by_length=_by_length(outcomes, predictor.window),
        by_score=_by_score(outcomes),
        thresholds=scorecard.thresholds,
        mistake_count=len(scorecard.wrong),
        mistakes=[replace(o, prediction=p) for o, p in zip(shown, explained, strict=True)],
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
        groups.append(Group.of(f">{window}" if shortest > window else name, members))
    return groups


def _by_score(outcomes: list[Outcome]) -> list[Group]:
    bins = _bins(outcomes, lambda o: min(int(o.prediction.score * _SCORE_BINS), _SCORE_BINS - 1))
    return [
        Group.of(f"{index / _SCORE_BINS:.1f}\N{EN DASH}{(index + 1) / _SCORE_BINS:.1f}", members)
        for index, members in bins.items()
    ]


def _bins(outcomes: list[Outcome], index: Callable[[Outcome], int]) -> dict[int, list[Outcome]]:
    bins = defaultdict(list)
    for outcome in outcomes:
        bins[index(outcome)].append(outcome)
    return dict(sorted(bins.items()))
