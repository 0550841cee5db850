"""Measures of a trained model besides its accuracy."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from relnet.answering.marking import mark
from relnet.answering.predictor import Predictor
from relnet.answering.scores.signals import shares
from relnet.data.examples import Example
from relnet.doubts import SURE
from relnet.files.paths import DataPath


def accuracy(model: Predictor, examples: Sequence[Example]) -> float:
    return mark(model.answerer, examples, model.metric).accuracy


class Outcome(NamedTuple):
    is_right: bool
    score: float
    probability: float  # The network's own, or the rule's.
    abstained: bool


def outcomes(model: Predictor, examples: Sequence[Example]) -> Iterator[Outcome]:
    excerpts = model.answerer.read(example.query for example in examples)
    raw = model.answerer.answer_all(excerpts, 1, model.metric.unordered)
    for example, given, own in zip(examples, model.answer_excerpts(excerpts), raw, strict=True):
        probability = own.ruling.scores[0] if own.ruling else shares(own.logits)[0]
        is_right = not given.is_declined and model.metric.is_correct(given.items, example)
        yield Outcome(is_right, given.score, probability, given.abstained)


def summary(given: Sequence[Outcome]) -> dict[str, float]:
    right = [one.is_right for one in given]
    sure = [one.is_right for one in given if one.score >= SURE]
    answered = [one.is_right for one in given if not one.abstained]
    return {
        "accuracy": fmean(right),
        "questions": len(right),
        "right": sum(right),
        "sure": len(sure),
        "sure_and_right": sum(sure),
        "answered": len(answered),
        "answered_and_right": sum(answered),
        "aurc": aurc([one.score for one in given], right),
        "raw_aurc": aurc([one.probability for one in given], right),
    }


def aurc(scores: Sequence[float], right: Sequence[bool]) -> float:
    """The area under the risk-coverage curve: the error of the n surest, as a mean over all n."""
    ranked = sorted(zip(scores, right, strict=True), key=lambda pair: -pair[0])
    mistakes = accumulate(not is_right for _, is_right in ranked)
    return fmean(count / seen for seen, count in enumerate(mistakes, start=1))


def evidence_recall(
    predictor: Predictor, examples: Sequence[Example], facts: Sequence[set[int]], top: int
) -> float:
    """The share of questions with all their supporting facts in the first `top` of the evidence."""
    predictions = predictor.predict([example.query for example in examples], explain=True)
    found = ({evidence.index for evidence in (p.evidence or [])[:top]} for p in predictions)
    return sum(wanted <= got for wanted, got in zip(facts, found, strict=True)) / len(examples)


def supporting_facts(path: DataPath) -> list[set[int]]:
    """Each question's supporting facts, as places in its story. The product never reads these."""
    facts = []
    statements: list[str] = []
    for line in path.read_bytes().decode().splitlines():
        number = line.split(" ", 1)[0]
        if number == "1":
            statements = []
        if "\t" in line:
            facts.append({statements.index(fact) for fact in line.split("\t")[2].split()})
        else:
            statements.append(number)
    return facts
