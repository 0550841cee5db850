"""Answering labelled examples, and scoring the answers.

Shapes: Q examples, A outcomes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from relnet.examples import Answer, ExactMatch, Example
from relnet.models.model import Model
from relnet.text.query import Query, QuerySplitter
from relnet.text.selection import Excerpt
from relnet.text.story import Span

BATCH = 256


@dataclass(frozen=True)
class Evaluation:
    excerpts: list[Excerpt]
    logits_QA: Tensor  # The given answer's comes first.
    answers: list[Answer]
    spans: list[list[Span]]
    correct: list[bool]

    @property
    def accuracy(self) -> float:
        return sum(self.correct) / len(self.correct)


def read(model: Model, query: Query) -> Excerpt:
    """Choose what the model reads. A query that was split for another model is split again."""
    if query.tokeniser != model.tokeniser:
        query = QuerySplitter(model.tokeniser).split(query.context, query.question.text)
    return model.selector.select(query)


@torch.inference_mode()
def evaluate(model: Model, examples: Sequence[Example], metric: ExactMatch) -> Evaluation:
    excerpts = [read(model, example.query) for example in examples]
    batches = (excerpts[start : start + BATCH] for start in range(0, len(excerpts), BATCH))
    rankings = [model.rank(batch, 1, unordered=metric.unordered) for batch in batches]
    given = [answers[0] for ranking in rankings for answers in ranking.answers]
    spans = [one for ranking in rankings for one in ranking.spans]
    correct = list(map(metric.is_correct, given, examples))
    logits_QA = torch.cat([ranking.logits_QA for ranking in rankings])
    return Evaluation(excerpts, logits_QA, given, spans, correct)
