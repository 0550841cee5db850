"""Finding the labels that are likeliest to be wrong: those that a trained model finds unlikely.

It works on the model's own training data, since a network learns what most labels agree on well
before it learns the exceptions by heart.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from relnet.answering.prediction import Prediction
from relnet.data.examples import Example
from relnet.data.export import to_record
from relnet.evaluation.picking import check_count

if TYPE_CHECKING:
    from relnet.answering.predictor import Predictor

_RANKED = 10
_LEAST = 1e-9


@dataclass(frozen=True)
class DoubtfulLabel:
    index: int  # Among the questions, from 0.
    example: Example = field(repr=False)
    prediction: Prediction
    doubt: float  # How much likelier the model finds its best other answer, in log-odds.

    def record(self) -> dict[str, Any]:
        """Return the record, which `train` can read again, with the model's `reply`."""
        return to_record(self.example, reply=self.prediction.reply(1))


def doubtful_examples(
    predictor: "Predictor", examples: Sequence[Example], count: int | None = None
) -> list[DoubtfulLabel]:
    """Return `count` of them, or else a tenth, the most doubtful first."""
    check_count(count := math.ceil(len(examples) / 10) if count is None else count)
    predictions, found = predictor.predict_examples(examples, _RANKED), []
    for index, (example, prediction) in enumerate(zip(examples, predictions, strict=True)):
        best = {True: _LEAST, False: _LEAST}  # The label's score, and the best of the others.
        for items, score in prediction.ranked:
            is_label = predictor.metric.is_correct(items, example)
            best[is_label] = max(best[is_label], score)
        found.append(DoubtfulLabel(index, example, prediction, math.log(best[False] / best[True])))
    return sorted(found, key=lambda one: -one.doubt)[:count]
