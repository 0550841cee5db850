"""What a data set holds, and what in it could make a score mislead."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relnet.examples import Answer, Example, answer_key
from relnet.text import split_words

_SHOWN = 5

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


def survey(splits: Splits, window: int, *, unordered: bool, keep_case: bool) -> Survey:
    """Texts are compared as a model sees them: without punctuation, and by default without case."""
    keys = _Keys(unordered, keep_case)
    first = next(iter(splits.values()))
    answers = Counter(keys.answer(example) for example in first)
    spelling = {keys.answer(example): ",".join(example.answer) for example in reversed(first)}
    # Validation chooses the model, so for the test split it counts as training too.
    known: set[tuple[str, ...]] = set()
    overlaps = {}
    for name, examples in splits.items():
        if "train" in splits and name != "train":
            overlaps[name] = _overlap(examples, known, answers, keys)
        known.update(map(keys.query, examples))
    contradictions = _contradictions(splits, keys)
    return Survey(
        window=window,
        sizes={name: _sizes(examples, window, keys) for name, examples in splits.items()},
        distinct_answers=len(answers),
        commonest_answers={spelling[a]: n / len(first) for a, n in answers.most_common(_SHOWN)},
        overlaps=overlaps,
        contradictory_questions=len(contradictions),
        contradictions=contradictions[:_SHOWN],
    )


class _Keys:
    def __init__(self, unordered: bool, keep_case: bool) -> None:
        self._unordered, self._keep_case = unordered, keep_case
        self._plain: dict[str, str] = {}

    def story(self, example: Example) -> tuple[str, ...]:
        return tuple(map(self._text, example.query.story))

    def query(self, example: Example) -> tuple[str, ...]:
        return (*self.story(example), self._text(example.query.question))

    def answer(self, example: Example) -> Answer:
        return answer_key(example.answer, unordered=self._unordered, keep_case=self._keep_case)

    def _text(self, text: str) -> str:
        if text not in self._plain:
            self._plain[text] = " ".join(split_words(text, self._keep_case))
        return self._plain[text]


def _sizes(examples: Sequence[Example], window: int, keys: _Keys) -> Sizes:
    lengths = [len(example.query.story) for example in examples]
    return Sizes(
        questions=len(examples),
        stories=len(set(map(keys.story, examples))),
        median_sentences=statistics.median(lengths),
        most_sentences=max(lengths),
        past_window=sum(length > window for length in lengths),
    )


def _overlap(
    examples: Sequence[Example], known: set[tuple[str, ...]], answers: Counter[Answer], keys: _Keys
) -> Overlap:
    ((commonest, _),) = answers.most_common(1)
    wanted = [keys.answer(example) for example in examples]
    return Overlap(
        in_training=statistics.fmean(keys.query(example) in known for example in examples),
        new_answers=statistics.fmean(answer not in answers for answer in wanted),
        majority_baseline=wanted.count(commonest) / len(wanted),
    )


def _contradictions(splits: Splits, keys: _Keys) -> list[Contradiction]:
    firsts: dict[tuple[str, ...], dict[Answer, tuple[str, Example]]] = defaultdict(dict)
    for split, examples in splits.items():
        for example in examples:
            firsts[keys.query(example)].setdefault(keys.answer(example), (split, example))
    clashes = (list(by_answer.values()) for by_answer in firsts.values() if len(by_answer) > 1)
    return [
        Contradiction(
            question=clash[0][1].query.question,
            labels=[
                Label(split=s, line=e.line, answer=",".join(e.answer)) for s, e in clash[:_SHOWN]
            ],
        )
        for clash in clashes
    ]
