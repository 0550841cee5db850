"""Text into the word ids that the networks take.

Shapes: Q queries, B batch, S sentence slots, R rows, W words, or the widest row.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from relnet.examples import Query
from relnet.text import split_words

PADDING, UNKNOWN = 0, 1


class Vocabulary:
    def __init__(self, words: Iterable[str], keep_case: bool = False) -> None:
        self.words, self.keep_case = list(words), keep_case
        self._ids = {word: index for index, word in enumerate(self.words, start=UNKNOWN + 1)}

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any]) -> Self:
        return cls(spec["vocabulary"], spec.get("keep_case", False))

    def spec(self) -> dict[str, Any]:
        return {"vocabulary": self.words, "keep_case": self.keep_case}

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def id(self, word: str) -> int:
        return self._ids.get(word, UNKNOWN)

    def split(self, text: str) -> list[str]:
        return split_words(text, self.keep_case)

    def ids(self, text: str) -> list[int]:
        return [self.id(word) for word in self.split(text)]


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
        return len(self.lengths_R)

    def __getitem__(self, rows: Tensor) -> Tensor:
        """Return these rows along a new last dimension, padded to the longest of them."""
        lengths = self.lengths_R[rows][..., None]
        places_W = torch.arange(int(lengths.max()), device=rows.device)
        return self.ids[(self._starts_R[rows][..., None] + places_W) * (places_W < lengths)]

    def sums(self, values: Tensor) -> Tensor:
        """Return each row's sum of `values[id]`."""
        return values[self.ids].cumsum(0)[self._starts_R - 1].diff()


@dataclass(frozen=True)
class EncodedQueries:
    """Each distinct text is held once, and queries point at its row. Row 0 is empty."""

    texts: Ragged
    stories: Ragged
    questions_Q: Tensor

    def batch(self, rows_B: Tensor | slice) -> tuple[Tensor, Tensor]:
        """Return the word ids of these queries' stories (B, S, W) and questions (B, W)."""
        if isinstance(rows_B, slice):
            rows_B = torch.arange(len(self.stories), device=self.questions_Q.device)[rows_B]
        return self.texts[self.stories[rows_B]], self.texts[self.questions_Q[rows_B]]


@dataclass(frozen=True)
class EncodedExamples:
    queries: EncodedQueries
    answers: Ragged  # One row for each query, in the model's own terms.
    unordered: bool

    def __len__(self) -> int:
        return len(self.answers)


def encode(
    queries: Sequence[Query], ids: Callable[[str], list[int]], story_len: int, device: torch.device
) -> EncodedQueries:
    """Keep each story's latest `story_len` sentences, newest in slot 0."""
    rows = {"": PADDING}

    def row(text: str) -> int:
        return rows.setdefault(text, len(rows))

    stories = Ragged((map(row, reversed(query.story[-story_len:])) for query in queries), device)
    questions_Q = torch.tensor([row(query.question) for query in queries], device=device)
    return EncodedQueries(Ragged(map(ids, rows), device), stories, questions_Q)
