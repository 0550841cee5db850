"""A question and its story's sentences as one input, which is how a tuned encoder reads them.

A sentence attends to the question and to the sentences before it, but not to later ones. So a story
that another extends, as each turn of a chat does, needs no pass of its own: in training, that saves
two thirds of the work.
Shapes: P word pieces.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from relnet.networks.encoder.pieces import Pieces, Splitter, Text
from relnet.text.tokeniser import Sentence

# In pieces. Attention costs its square, so a longer story takes several passages.
_MAX_PASSAGE, _MAX_QUESTION = 320, 64


class Passage(NamedTuple):
    ids: list[int]
    texts_P: np.ndarray  # Which text each piece is of. The question is 0.

    @property
    def attends_PP(self) -> np.ndarray:
        return np.asarray(self.texts_P[:, None] >= self.texts_P)


class Place(NamedTuple):
    """Where one text's pieces are."""

    passage: int
    start: int
    pieces: Pieces


class Passages:
    """Those of a batch. `places` has each story's sentences, and then its question."""

    def __init__(self, split: Splitter, stories: Sequence[Sequence[Sentence]]) -> None:
        """Each story is given as its sentences, and then its question."""
        self._most = min(_MAX_PASSAGE, split.most)
        asked = min(_MAX_QUESTION, self._most // 4)
        self._pieces = list[Pieces]()
        numbers: dict[tuple[Sentence, bool], int] = {}

        def number(text: Sentence, is_question: bool) -> int:
            if (text, is_question) not in numbers:
                numbers[text, is_question] = len(self._pieces)
                # Only the question keeps the mark for a text's start.
                kept = slice(asked) if is_question else slice(1, 1 + self._most - asked)
                ids, overlaps_WP = split(Text.of(text))
                self._pieces.append(Pieces(ids[kept], overlaps_WP[:, kept]))
            return numbers[text, is_question]

        cut = [
            list(self._cut(number(texts[-1], True), [number(one, False) for one in texts[:-1]]))
            for texts in stories
        ]
        self.passages = list[Passage]()
        self._holders: dict[tuple[int, ...], int] = {}  # The passage that starts with these texts.
        for run in sorted({run for own in cut for run, _ in own}, key=lambda x: (-len(x), x)):
            if run not in self._holders:
                self._add(run)
        self.places = [
            [
                *(place for run, first in own for place in self._places(run)[first:]),
                self._places(own[-1][0])[0],
            ]
            for own in cut
        ]

    def _cut(self, question: int, story: Sequence[int]) -> Iterator[tuple[tuple[int, ...], int]]:
        """Yield the texts of each passage, and which is the first sentence that is new in it."""
        run, first = [question], 1
        for sentence in story:
            if self._length([*run, sentence]) > self._most:
                yield tuple(run), first
                repeats = self._length([question, run[-1], sentence]) <= self._most
                run = [question, run[-1]] if repeats else [question]
                first = len(run)
            run.append(sentence)
        yield tuple(run), first

    def _length(self, run: Sequence[int]) -> int:
        return sum(len(self._pieces[one].ids) for one in run)

    def _add(self, run: tuple[int, ...]) -> None:
        for length in range(1, len(run) + 1):
            self._holders.setdefault(run[:length], len(self.passages))
        ids = [self._pieces[one].ids for one in run]
        texts_P = np.arange(len(run)).repeat(list(map(len, ids)))
        self.passages.append(Passage([one for own in ids for one in own], texts_P))

    def _places(self, run: tuple[int, ...]) -> list[Place]:
        pieces, passage = [self._pieces[one] for one in run], self._holders[run]
        starts = accumulate((len(one.ids) for one in pieces), initial=0)
        return [Place(passage, start, one) for start, one in zip(starts, pieces, strict=False)]
