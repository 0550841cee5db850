"""Measures of a trained model besides its accuracy."""

from collections.abc import Sequence

from relnet.answering.predictor import Predictor
from relnet.data.paths import DataPath
from relnet.examples import Example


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
