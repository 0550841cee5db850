"""Text into the word ids that the networks take.

Shapes: Q queries, B batch, S sentence slots, D distinct texts, W words.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from relnet.examples import Query
from relnet.text import split_words

PADDING, UNKNOWN = 0, 1


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(self.words, start=UNKNOWN + 1)}

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def id(self, word: str) -> int:
        return self._ids.get(word, UNKNOWN)

    def split(self, text: str) -> list[str]:
        return split_words(text)

    def ids(self, text: str) -> list[int]:
        return [self.id(word) for word in self.split(text)]


@dataclass(frozen=True)
class EncodedQueries:
    """Each distinct text is held once, and queries point at its row. Row 0 is all padding."""

    texts_DW: Tensor
    stories_QS: Tensor
    questions_Q: Tensor

    def batch(self, rows_B: Tensor | slice) -> tuple[Tensor, Tensor]:
        """Return the word ids of these queries' stories (B, S, W) and questions (B, W)."""
        return self.texts_DW[self.stories_QS[rows_B]], self.texts_DW[self.questions_Q[rows_B]]


@dataclass(frozen=True)
class EncodedExamples:
    queries: EncodedQueries
    answers: Tensor  # One row for each query, in the model's own terms.
    unordered: bool

    def __len__(self) -> int:
        return len(self.answers)


def encode(
    queries: Sequence[Query], ids: Callable[[str], list[int]], story_len: int, device: torch.device
) -> EncodedQueries:
    """Keep each story's latest `story_len` sentences, newest in slot 0."""
    rows = {"": PADDING}
    stories = [
        [rows.setdefault(sentence, len(rows)) for sentence in reversed(query.story[-story_len:])]
        for query in queries
    ]
    questions = [rows.setdefault(query.question, len(rows)) for query in queries]
    return EncodedQueries(
        texts_DW=pad([ids(text) for text in rows], device),
        stories_QS=pad(stories, device),
        questions_Q=torch.tensor(questions, device=device),
    )


def pad(rows: list[list[int]], device: torch.device) -> Tensor:
    width = max(map(len, rows))
    padded = [row + [PADDING] * (width - len(row)) for row in rows]
    return torch.tensor(padded, dtype=torch.int64, device=device)
