"""Measures of a trained model besides its accuracy."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from relnet.examples import Example, answer_key
from relnet.predictor import Predictor

_BINS = 10


def calibration_error(
    predictor: Predictor, examples: Sequence[Example], *, unordered: bool
) -> float:
    """The expected gap between score and accuracy, over ten bins of equal width."""
    gaps: dict[int, float] = defaultdict(float)
    predictions = predictor.predict([example.query for example in examples])
    for example, prediction in zip(examples, predictions, strict=True):
        items, score = prediction.ranked[0]
        given, wanted = (answer_key(a, unordered=unordered) for a in (items, example.answer))
        gaps[min(int(score * _BINS), _BINS - 1)] += score - (given == wanted)
    return sum(map(abs, gaps.values())) / len(examples)


def evidence_recall(
    predictor: Predictor, examples: Sequence[Example], facts: Sequence[set[int]], top: int
) -> float:
    """The share of questions with all their supporting facts in the first `top` of the evidence."""
    predictions = predictor.predict([example.query for example in examples], explain=True)
    found = ({evidence.index for evidence in (p.evidence or [])[:top]} for p in predictions)
    return sum(wanted <= got for wanted, got in zip(facts, found, strict=True)) / len(examples)


def supporting_facts(path: Path) -> list[set[int]]:
    """Each question's supporting facts, as places in its story. The product never reads these."""
    facts = []
    statements: list[str] = []
    for line in path.read_text().splitlines():
        number = line.split(" ", 1)[0]
        if number == "1":
            statements = []
        if "\t" in line:
            facts.append({statements.index(fact) for fact in line.split("\t")[2].split()})
        else:
            statements.append(number)
    return facts
