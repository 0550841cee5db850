"""What a data set holds, and what in it could make a score mislead."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relnet.data.examples import Answer, ExactMatch, Example

_SHOWN = 5

Words = int  # A hash of them.
Splits = Mapping[str, Sequence[Example]]


@dataclass(frozen=True, kw_only=True)
class Sizes:
    questions: int
    stories: int  # Distinct ones.
    median_sentences: float
    most_sentences: int
    past_window: int  # Questions whose story is longer than the model reads.


@dataclass(frozen=True, kw_only=True)
class Label:
    split: str
    file: str
    line: int
    answer: str


@dataclass(frozen=True, kw_only=True)
class Contradiction:
    question: str
    labels: list[Label]  # The first of each different answer.


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """How much of the validation or test split could be answered from memory, or by guessing."""

    in_training: float  # The share of its questions that an earlier split has, story and all.
    new_answers: float  # The share whose answer training never gives.
    majority_baseline: float  # The accuracy of always giving training's commonest answer.


@dataclass(frozen=True, kw_only=True)
class Survey:
    window: int
    sizes: dict[str, Sizes]
    distinct_answers: int  # Here and below, in the first split: training, if there is one.
    commonest_answers: dict[str, float]
    overlaps: dict[str, Overlap]
    contradictory_questions: int
    contradictions: list[Contradiction]  # The first few.


def survey(splits: Splits, window: int, metric: ExactMatch) -> Survey:
    """Texts are compared as a model sees them: without punctuation, and by default without case."""
    first = next(iter(splits.values()))
    answers = Counter(metric.key(example.answer) for example in first)
    spelling = {metric.key(example.answer): ",".join(example.answer) for example in reversed(first)}
    # Validation chooses the model, so for the test split it counts as training too.
    known: set[Words] = set()
    overlaps = {}
    for name, examples in splits.items():
        if "train" in splits and name != "train":
            overlaps[name] = _overlap(examples, known, answers, metric)
        known.update(map(query_words, examples))
    contradictions = _contradictions(splits, metric)
    return Survey(
        window=window,
        sizes={name: _sizes(examples, window) for name, examples in splits.items()},
        distinct_answers=len(answers),
        commonest_answers={spelling[a]: n / len(first) for a, n in answers.most_common(_SHOWN)},
        overlaps=overlaps,
        contradictory_questions=len(contradictions),
        contradictions=contradictions[:_SHOWN],
    )


def _story_words(example: Example) -> Words:
    return hash(example.query.story)


def query_words(example: Example) -> Words:
    return hash((_story_words(example), example.query.question.words))


def _sizes(examples: Sequence[Example], window: int) -> Sizes:
    lengths = [len(example.query.story) for example in examples]
    return Sizes(
        questions=len(examples),
        stories=len(set(map(_story_words, examples))),
        median_sentences=statistics.median(lengths),
        most_sentences=max(lengths),
        past_window=sum(length > window for length in lengths),
    )


def _overlap(
    examples: Sequence[Example], known: set[Words], answers: Counter[Answer], metric: ExactMatch
) -> Overlap:
    ((commonest, _),) = answers.most_common(1)
    wanted = [set(map(metric.key, example.answers)) for example in examples]
    return Overlap(
        in_training=statistics.fmean(query_words(example) in known for example in examples),
        new_answers=statistics.fmean(answers.keys().isdisjoint(keys) for keys in wanted),
        majority_baseline=statistics.fmean(commonest in keys for keys in wanted),
    )


def clashes(splits: Splits, metric: ExactMatch) -> list[list[tuple[str, Example]]]:
    """For each story and question with different labels, return the first of each, by its split."""
    asked = defaultdict[tuple[str, ...], list[tuple[Answer, str, Example]]](list)
    for split, examples in splits.items():
        for one in examples:
            key = metric.key(one.answer)
            key = tuple(sorted(key)) if one.unordered else key
            asked[one.query.question.words].append((key, split, one))
    firsts = defaultdict[Words, dict[Answer, tuple[str, Example]]](dict)
    for labels in asked.values():
        if len({key for key, _, _ in labels}) > 1:  # Or there is no need to read a long story.
            for key, split, one in labels:
                firsts[query_words(one)].setdefault(key, (split, one))
    return [list(by_answer.values()) for by_answer in firsts.values() if len(by_answer) > 1]


def _contradictions(splits: Splits, metric: ExactMatch) -> list[Contradiction]:
    return [
        Contradiction(
            question=clash[0][1].query.question.text,
            labels=[
                Label(split=s, file=e.file, line=e.line, answer=",".join(e.answer))
                for s, e in clash[:_SHOWN]
            ],
        )
        for clash in clashes(splits, metric)
    ]
