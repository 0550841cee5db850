"""Turning a model's probabilities into scores that a user can set a threshold on.

Shapes: Q questions, A outcomes.
"""

import dataclasses
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from relnet.examples import Dataset
from relnet.models.model import Model
from relnet.scoring import mark

_TEMPERATURES = [2 ** (step / 8) for step in range(-8, 17)]  # From 0.5 to 4.
# What is left of a score when the model has nothing to go on. Validation holds no such
# questions, so this cannot be fitted: it is chosen to fall below any useful threshold.
_UNFOUNDED = 0.25
_NEARLY_ALL = 0.99
_COMMON = 0.9


@dataclass(frozen=True, kw_only=True)
class Calibration:
    temperature: float = 1.0
    # In nearly every question or sentence, so that sharing one with the story shows nothing.
    common_words: tuple[str, ...] = ()
    questions_quote_story: bool = False  # Nearly all in validation shared some other word with it.

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        if not record:
            return cls()
        return cls(
            temperature=float(record["temperature"]),
            common_words=tuple(record["common_words"]),
            questions_quote_story=bool(record["questions_quote_story"]),
        )

    def scores(self, logits_QA: Tensor) -> Tensor:
        return (logits_QA / self.temperature).softmax(dim=1)

    def trust(
        self, story: Collection[str], question: Collection[str], known: Container[str]
    ) -> float:
        """Return the factor for a query's scores, given its words."""
        is_foreign = not any(word in known for word in question)
        is_unrelated = self.questions_quote_story and not self.quotes(story, question)
        return _UNFOUNDED if is_foreign or is_unrelated else 1.0

    def quotes(self, story: Collection[str], question: Collection[str]) -> bool:
        return not set(question).difference(self.common_words).isdisjoint(story)


def calibrate(model: Model, dataset: Dataset) -> Calibration:
    """Fit to the validation split."""
    queries = [example.query for example in dataset.valid]
    sentences = [sentence for query in queries for sentence in query.story[-model.window :]]
    common = _common_words(model, sentences) | _common_words(model, [q.question for q in queries])
    logits_QA, correct = mark(model, dataset.valid, unordered=dataset.unordered_answers)
    fitted = Calibration(
        temperature=fit_temperature(logits_QA, correct), common_words=tuple(sorted(common))
    )
    quoting = sum(fitted.quotes(*model.words_read(query)) for query in queries)
    return dataclasses.replace(fitted, questions_quote_story=quoting >= _NEARLY_ALL * len(queries))


def _common_words(model: Model, texts: Sequence[str]) -> set[str]:
    holding = Counter(word for text in texts for word in set(model.vocabulary.split(text)))
    return {word for word, count in holding.items() if count >= _COMMON * len(texts)}


def fit_temperature(logits_QA: Tensor, correct: Sequence[bool]) -> float:
    """Return the temperature at which the first answers' scores best predict which are right."""
    # n right answers of n are no proof of certainty. Counting half a mistake more, as Jeffreys'
    # prior does, keeps the temperature from falling for ever.
    targets_Q = torch.tensor(correct, dtype=torch.float64) * (1 - 0.5 / (len(correct) + 1))

    def loss(temperature: float) -> float:
        scores_Q = Calibration(temperature=temperature).scores(logits_QA.double())[:, 0]
        return F.binary_cross_entropy(scores_Q, targets_Q).item()

    return min(_TEMPERATURES, key=loss)
