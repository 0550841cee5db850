"""Text into the word ids that the networks take.

Shapes: Q queries, B batch, S sentence slots, R rows, W words, or the widest row.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, repeat
from typing import Any

import torch
from torch import Tensor

from relnet.data.examples import Answer
from relnet.text.excerpt import Excerpt
from relnet.text.tokeniser import Sentence
from relnet.text.vocabulary import PADDING

OnProgress = Callable[[int, int], None]  # Sentences encoded, and in all.


class Ragged:
    """Rows of ids, end to end. Only a batch is padded, so one long row costs the others nothing."""

    def __init__(self, rows: Iterable[Iterable[int]], device: torch.device) -> None:
        ids, ends = [PADDING], [1]
        for row in rows:
            ids += row
            ends.append(len(ids))
        self.ids = torch.tensor(ids, device=device)
        self._starts_R = torch.tensor(ends, device=device)
        self.lengths_R = self._starts_R.diff()

    def __len__(self) -> int:
        return self.lengths_R.shape[0]

    def __getitem__(self, rows: Tensor) -> Tensor:
        """Return these rows along a new last dimension, padded to the longest of them."""
        return self.take(rows, int(self.lengths_R[rows].max()))

    def take(self, rows: Tensor, width: int) -> Tensor:
        """Pad or cut to a known width, which needs no waiting for the device."""
        rows = rows.unsqueeze(-1)
        places_W = torch.arange(width, device=self.ids.device)
        return self.ids[(self._starts_R[rows] + places_W) * (places_W < self.lengths_R[rows])]

    def sums(self, values: Tensor) -> Tensor:
        """Return each row's sum of `values[id]`."""
        return values[self.ids].cumsum(0)[self._starts_R - 1].diff()

    def maxima(self, values: Tensor) -> Tensor:
        """Return each row's largest `values[id]`, or 0 if that is more."""
        row = torch.repeat_interleave(self.lengths_R)
        return torch.zeros_like(self.lengths_R).scatter_reduce(0, row, values[self.ids[1:]], "amax")


@dataclass(frozen=True)
class EncodedQueries:
    """Each distinct text is held once, and queries point at its row. Row 0 is empty."""

    texts: Ragged
    stories: Ragged
    questions_Q: Tensor
    table: Tensor | None = None  # If the ids are rows of a table of tokens, and not words.

    def batch(self, rows: Tensor | Sequence[int]) -> tuple[Tensor, Tensor]:
        """Return the word ids of these queries' stories (B, S, W) and questions (B, W)."""
        rows_B = torch.as_tensor(rows, device=self.questions_Q.device)
        return self.texts[self.stories[rows_B]], self.texts[self.questions_Q[rows_B]]

    def mean_words(self) -> float:
        """Return how many words a query has on average, in its story and its question."""
        words_R = self.texts.lengths_R
        return (self.stories.sums(words_R) + words_R[self.questions_Q]).float().mean().item()

    def longest_texts(self) -> Tensor:
        """Return how many words each query has in its longest sentence or its question."""
        words_R = self.texts.lengths_R
        return self.stories.maxima(words_R).maximum(words_R[self.questions_Q])


@dataclass(frozen=True)
class EncodedExamples:
    queries: EncodedQueries
    answers: Ragged  # One row for each query, in the model's own terms.
    decode: Callable[[int, list[Any]], Answer]  # Spells what `Network.eval_step` gave for a row.
    excerpts: Sequence[Excerpt] = ()  # For a model that reads the text again in each update.

    def __len__(self) -> int:
        return len(self.answers)

    @property
    def device(self) -> torch.device:
        return self.answers.ids.device


def encode(
    excerpts: Sequence[Excerpt],
    ids: Callable[[Sentence], list[int]],
    device: torch.device,
    prepare: Callable[[Sequence[Sentence]], Sequence[Sentence]] = list,
    *,
    shares_texts: bool = True,
) -> EncodedQueries:
    """Put each story's newest sentence in slot 0. `prepare` may change an excerpt's texts.

    Unless it `shares_texts`, `ids` is asked for every text of every excerpt, in their order.
    """
    texts = [prepare(excerpt.texts) for excerpt in excerpts]
    rows: dict[tuple[Sentence, int], int] = {}
    places = repeat(0) if shares_texts else count()
    numbered = [[rows.setdefault((x, next(places)), len(rows) + 1) for x in own] for own in texts]
    stories = Ragged((reversed(own[:-1]) for own in numbered), device)
    questions_Q = torch.tensor([own[-1] for own in numbered], device=device)
    words = Ragged(chain([[]], (ids(text) for text, _ in rows)), device)
    return EncodedQueries(words, stories, questions_Q)
