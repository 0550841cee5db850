"""Marking a model's answers right or wrong.

Shapes: Q examples, A outcomes.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from relnet.examples import Example, answer_key
from relnet.models.model import Model

BATCH = 256


@torch.inference_mode()
def mark(
    model: Model, examples: Sequence[Example], *, unordered: bool
) -> tuple[Tensor, list[bool]]:
    """Return the logits (Q, A) of each example's ranking, and whether its first answer is right."""
    key = partial(answer_key, unordered=unordered, keep_case=model.vocabulary.keep_case)
    logits, correct = [], []
    for start in range(0, len(examples), BATCH):
        batch = examples[start : start + BATCH]
        ranking = model.rank([example.query for example in batch], 1, unordered=unordered)
        logits.append(ranking.logits_QA)
        correct += [
            key(given) == key(e.answer) for (given,), e in zip(ranking.answers, batch, strict=True)
        ]
    return torch.cat(logits), correct
