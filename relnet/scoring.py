"""Marking a model's answers right or wrong.

Shapes: Q examples, A outcomes.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from relnet.examples import Example, answer_key
from relnet.models.model import Model

_BATCH = 256


@torch.inference_mode()
def mark(
    model: Model, examples: Sequence[Example], *, unordered: bool
) -> tuple[Tensor, list[bool]]:
    """Return the logits (Q, A) of each example's ranking, and whether its first answer is right."""
    logits, correct = [], []
    for start in range(0, len(examples), _BATCH):
        batch = examples[start : start + _BATCH]
        ranking = model.rank([example.query for example in batch], 1, unordered=unordered)
        logits.append(ranking.logits_QA)
        correct += [
            answer_key(given, unordered=unordered) == answer_key(e.answer, unordered=unordered)
            for (given,), e in zip(ranking.answers, batch, strict=True)
        ]
    return torch.cat(logits), correct
