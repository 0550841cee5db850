"""Hard-example replay: more passes over a kind of question that lags behind the others.

In mixed data a hard kind gets a small share of the updates, and the run ends before the model has
found its rule. No record says what kind it is, so a kind is told by a word of the question. Wrong
labels are hard too, but they are spread over all words, and so are not replayed.
Shapes: Q examples, B batch, V words, P pairs of an example and a word of its question.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from relnet.examples import Example

_HARD_LOSS = 0.6  # In nats. Guessing between two answers gives 0.69.
# A word marks a hard kind if this many of its examples are hard, and this share, and that is this
# many times the share among the other examples.
_MIN_HARD, _MIN_SHARE, _MIN_RATIO = 32, 0.1, 2.0
_ROUND = 300  # Updates between choices of what to replay. At most one replay follows each update.
_FIRST_ROUND = 2  # Before it, every kind is still being learnt.
_PASSES = 8  # In a round, at most.
_MAX_EXAMPLES = 3_000  # At a time. Meeting the same few again and again is what leads to the rule.


class HardKindReplay:
    def __init__(
        self, examples: Sequence[Example], batches_of: Callable[[Tensor], Sequence[Tensor]]
    ) -> None:
        """`batches_of` shuffles the given rows into batches."""
        ids: dict[str, int] = {}
        pairs = [
            (row, ids.setdefault(word, len(ids)))
            for row, example in enumerate(examples)
            for word in dict.fromkeys(example.query.question.words)
        ]
        self._row_P, self._word_P = torch.tensor(pairs).T
        self._batches_of = batches_of
        self._loss_Q = torch.full([len(examples)], math.nan)  # The latest, if it has had one.
        self._order_Q = torch.randperm(len(examples), generator=torch.Generator().manual_seed(0))
        # Losses stay on their device until a round ends, so that an update need not wait for it.
        self._rows: list[Tensor] = []
        self._losses: list[Tensor] = []
        self._planned: list[Tensor] = []  # For the rest of this round, with the next one last.

    @property
    def active(self) -> bool:
        return bool(self._planned)

    def state(self) -> list[Any]:
        return [self._loss_Q, self._rows, self._losses, self._planned]

    def restore(self, state: list[Any], device: torch.device) -> None:
        self._loss_Q, self._rows, losses, self._planned = state
        self._losses = [loss_B.to(device) for loss_B in losses]

    def observe(self, rows_B: Tensor, loss_B: Tensor) -> None:
        self._rows.append(rows_B)
        self._losses.append(loss_B)

    def choose(self, updates: int) -> Tensor | None:
        """Return the batch to replay after this many ordinary updates, if any."""
        if updates % _ROUND == 0:
            for rows_B, loss_B in zip(self._rows, self._losses, strict=True):
                self._loss_Q[rows_B] = loss_B.float().cpu()
            self._rows, self._losses = [], []
            self._planned = self._plan() if updates >= _FIRST_ROUND * _ROUND else []
        return next_B if self._planned and len(next_B := self._planned.pop()) else None

    def _plan(self) -> list[Tensor]:
        """Spread the replays over the round, with an empty batch where there is none."""
        rows = self._order_Q[self._lagging()[self._order_Q]][:_MAX_EXAMPLES]
        if not len(rows):
            return []
        batches = [batch for _ in range(_PASSES) for batch in self._batches_of(rows)][:_ROUND]
        planned = [rows.new_empty(0)] * _ROUND
        for number, batch in enumerate(batches):
            planned[number * _ROUND // len(batches)] = batch.clone()
        return planned

    def _lagging(self) -> Tensor:
        """Say which examples are hard, and of a hard kind."""
        is_hard_Q, is_seen_Q = self._loss_Q > _HARD_LOSS, ~self._loss_Q.isnan()
        hard_V, seen_V = (
            self._word_P.bincount(one_Q[self._row_P].double()) for one_Q in (is_hard_Q, is_seen_Q)
        )
        others_V = (is_hard_Q.sum() - hard_V) / (is_seen_Q.sum() - seen_V)  # NaN without others.
        is_kind_V = hard_V >= _MIN_HARD
        is_kind_V &= hard_V / seen_V >= (_MIN_RATIO * others_V).clamp(min=_MIN_SHARE)
        of_kind_Q = torch.zeros_like(is_hard_Q)
        of_kind_Q[self._row_P[is_kind_V[self._word_P]]] = True
        return is_hard_Q & of_kind_Q
