"""Answering labelled examples, and scoring the answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from relnet.examples import Answer, ExactMatch, Example
from relnet.models.answerer import Answerer
from relnet.text.query import Query, QuerySplitter
from relnet.text.selection import Excerpt
from relnet.text.story import Span

BATCH = 256


@dataclass(frozen=True)
class Evaluation:
    excerpts: list[Excerpt]
    logits: list[Sequence[float]]  # The given answer's comes first.
    answers: list[Answer]
    spans: list[list[Span]]
    correct: list[bool]

    @property
    def accuracy(self) -> float:
        return sum(self.correct) / len(self.correct)


def read(model: Answerer, query: Query) -> Excerpt:
    """Choose what the model reads. A query that was split for another model is split again."""
    if query.tokeniser != model.tokeniser:
        query = QuerySplitter(model.tokeniser).split(query.context, query.question.text)
    return model.selector.select(query)


def evaluate(model: Answerer, examples: Sequence[Example], metric: ExactMatch) -> Evaluation:
    excerpts = [read(model, example.query) for example in examples]
    batches = (excerpts[start : start + BATCH] for start in range(0, len(excerpts), BATCH))
    rankings = [r for batch in batches for r in model.rank(batch, 1, unordered=metric.unordered)]
    given = [ranking.answers[0] for ranking in rankings]
    logits, spans = [one.logits for one in rankings], [one.spans for one in rankings]
    return Evaluation(excerpts, logits, given, spans, list(map(metric.is_correct, given, examples)))
