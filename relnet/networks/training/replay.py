"""Hard-example replay: more passes over the examples that a run is failing to learn.

In mixed data a hard kind of question gets a small share of the updates, and the run ends before the
model has found its rule. No record says what kind it is, so a kind is told by a word of the
question. Wrong labels are hard too, but they are spread over all words, and so are not replayed.

A kind, or the whole of the data, can also be stuck. Until a model finds a rule, whatever it takes
from the story is noise, and on fresh batches it learns to ignore the story. A few batches can be
learnt by heart, but only by reading them closely, and that leads to the rule.

Shapes: Q examples, B batch, V words, P pairs of an example and a word of its question.
"""

import math
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import Any

import torch
from torch import Tensor

from relnet.data.examples import Example

_HARD_LOSS = 0.6  # In nats. Guessing between two answers gives 0.69.
# A word marks a hard kind if this many of its examples are hard, and this share, and that is this
# many times the share among the other examples.
_MIN_HARD, _MIN_SHARE, _MIN_RATIO = 32, 0.1, 2.0
_ROUND = 300  # Updates between choices of what to replay.
_FIRST_ROUND = 2  # Before it, every kind is still being learnt.
_PASSES, _MAX_EXAMPLES = 8, 3_000  # In a round, and with at most one replay after each update.
# The share of hard examples at which a kind is stuck, and at which the whole of the data is.
_STUCK_KIND, _STUCK_DATA = 0.9, 0.6
_MIN_STUCK_DATA = 2_000  # Fewer examples are met often enough without replay.
# To be learnt by heart, stuck examples are replayed in bursts. With a third as many of them, a
# model can memorise them without finding the rule.
_STUCK_EXAMPLES, _STUCK_UPDATES, _BURST, _MAX_STUCK_ROUNDS = 768, 600, 4, 3


class Replay:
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
        self._planned: list[list[Tensor]] = []  # For each update left in this round.
        self._stuck_rounds = 0

    def state(self) -> list[Any]:
        return [self._loss_Q, self._rows, self._losses, self._planned, self._stuck_rounds]

    def restore(self, state: list[Any], device: torch.device) -> None:
        self._loss_Q, self._rows, losses, self._planned, self._stuck_rounds = state
        self._losses = [loss_B.to(device) for loss_B in losses]

    def observe(self, rows_B: Tensor, loss_B: Tensor) -> None:
        self._rows.append(rows_B)
        self._losses.append(loss_B)

    def choose(self, updates: int) -> list[Tensor]:
        """Return the batches to replay after this many ordinary updates."""
        if updates % _ROUND == 0:
            for rows_B, loss_B in zip(self._rows, self._losses, strict=True):
                self._loss_Q[rows_B] = loss_B.float().cpu()
            self._rows, self._losses = [], []
            self._planned = self._plan() if updates >= _FIRST_ROUND * _ROUND else []
        return self._planned.pop(0) if self._planned else []

    def _plan(self) -> list[list[Tensor]]:
        planned: list[list[Tensor]] = [[] for _ in range(_ROUND)]
        stuck = self._stuck()[:_STUCK_EXAMPLES]
        if len(stuck) and self._stuck_rounds < _MAX_STUCK_ROUNDS:
            self._stuck_rounds += 1
            for number, batch in enumerate(islice(cycle(self._batches_of(stuck)), _STUCK_UPDATES)):
                planned[number // _BURST].append(batch)
            return planned
        rows = self._lagging(_MIN_SHARE)[:_MAX_EXAMPLES]
        if not len(rows):
            return []
        batches = [batch for _ in range(_PASSES) for batch in self._batches_of(rows)][:_ROUND]
        for number, batch in enumerate(batches):
            planned[number * _ROUND // len(batches)].append(batch)
        return planned

    def _stuck(self) -> Tensor:
        is_hard_Q, seen = self._loss_Q > _HARD_LOSS, (~self._loss_Q.isnan()).sum()
        if len(is_hard_Q) > _MIN_STUCK_DATA and is_hard_Q.sum() > _STUCK_DATA * seen:
            return self._order_Q[is_hard_Q[self._order_Q]]
        return self._lagging(_STUCK_KIND)

    def _lagging(self, least_share: float) -> Tensor:
        """Return the hard examples of the hard kinds, always in one random order."""
        is_hard_Q, is_seen_Q = self._loss_Q > _HARD_LOSS, ~self._loss_Q.isnan()
        hard_V, seen_V = (
            self._word_P.bincount(one_Q[self._row_P].double()) for one_Q in (is_hard_Q, is_seen_Q)
        )
        others_V = (is_hard_Q.sum() - hard_V) / (is_seen_Q.sum() - seen_V)  # NaN without others.
        is_kind_V = hard_V >= _MIN_HARD
        is_kind_V &= hard_V / seen_V >= (_MIN_RATIO * others_V).clamp(min=least_share)
        of_kind_Q = torch.zeros_like(is_hard_Q)
        of_kind_Q[self._row_P[is_kind_V[self._word_P]]] = True
        return self._order_Q[(is_hard_Q & of_kind_Q)[self._order_Q]]
