"""Choosing the unlabelled records that are most worth labelling: active learning.

A record's worth is the model's doubt about it, times how new it is beside those already picked.
Doubt alone would spend every label on the one wording that the model knows least.
"""

import heapq
import math
import statistics
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

from relnet.answering.prediction import Prediction
from relnet.data.examples import Example
from relnet.data.export import to_record
from relnet.errors import InputError, quote
from relnet.text.excerpt import Excerpt
from relnet.text.tokeniser import Sentence
from relnet.text.values import shapes
from relnet.text.wording import question_templates

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

_LEAST_DOUBT = 1e-4  # So that records of which the model is certain are still picked for variety.

Features = Sequence[frozenset[Hashable]]  # Of one record. Each set weighs the same.


@dataclass(frozen=True)
class Pick:
    index: int  # Among the records, from 0.
    example: Example = field(repr=False)
    prediction: Prediction
    wording: str

    def record(self) -> dict[str, Any]:
        """Return the record with the model's `reply`, and an `answer` of None if it had none."""
        reply = self.prediction.reply()
        return to_record(self.example, labelled=False, wording=self.wording, reply=reply)


def pick_examples(predictor: "Predictor", examples: Sequence[Example], count: int) -> list[Pick]:
    """Return up to `count`, the most useful first. A repeated record is picked at most once."""
    check_count(count)
    firsts: dict[object, int] = {}
    for index, example in enumerate(examples):
        firsts.setdefault((example.query.story, example.query.question.words), index)
    indices = list(firsts.values())
    excerpts = predictor.answerer.read(examples[index].query for index in indices)
    predictions, wordings = predictor.answer_excerpts(excerpts), question_templates(excerpts)
    doubts = [max(1 - prediction.score, _LEAST_DOUBT) for prediction in predictions]
    picks = []
    for at in islice(by_worth(doubts, _features(excerpts, wordings)), count):
        example = examples[indices[at]]
        picks.append(Pick(indices[at], example, predictions[at].named(example.id), wordings[at]))
    return picks


def check_count(count: object) -> None:
    if isinstance(count, bool) or not isinstance(count, int) or count < 1:
        raise InputError(f"count must be a whole number from 1, got {quote(count)}")


def by_worth(doubts: Sequence[float], features: Sequence[Features]) -> Iterator[int]:
    """Yield the records' places, greedily. A feature is worth less each time that it is picked."""
    picked: Counter[Hashable] = Counter()

    def worth(at: int) -> float:
        novelties = (
            statistics.fmean([1 / math.sqrt(1 + picked[one]) for one in kind])
            for kind in features[at]
            if kind
        )
        return doubts[at] * statistics.fmean(novelties)

    # Worth only falls, so an old figure is a bound, and only the best record needs a new one.
    queue = [(-doubt, at) for at, doubt in enumerate(doubts)]
    heapq.heapify(queue)
    while queue:
        _, at = heapq.heappop(queue)
        if queue and (entry := (-worth(at), at)) > queue[0]:
            heapq.heappush(queue, entry)
            continue
        picked.update(feature for kind in features[at] for feature in kind)
        yield at


def _features(excerpts: Sequence[Excerpt], wordings: Sequence[str]) -> list[Features]:
    """The question's wording, and the pairs of adjacent words in the sentences that are read."""

    @cache
    def word_pairs(sentence: Sentence) -> list[tuple[str, str]]:
        return list(pairwise(["", *shapes(sentence)]))

    return [
        [
            frozenset([wording]),
            frozenset(pair for sentence in excerpt.sentences for pair in word_pairs(sentence)),
        ]
        for excerpt, wording in zip(excerpts, wordings, strict=True)
    ]
