"""The ids of words and answers.

Ids run: padding, a spare, the vocabulary, `end`, `separator`, the classes that are not words of the
vocabulary, and then whatever words the texts at hand have and the vocabulary has not.
"""

import copy
from collections.abc import Sequence
from itertools import groupby
from typing import Self

from relnet.data.examples import Answer
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.vocabulary import PADDING, UNKNOWN, Vocabulary

Items = tuple[tuple[int, ...], ...]  # An answer, as the ids of each item.


class Symbols:
    """The ids for one set of texts. Each unseen word gets its own, so that it can be matched."""

    def __init__(
        self, vocabulary: Vocabulary, classes: Sequence[str], tokeniser: Tokeniser
    ) -> None:
        self.vocabulary, self.tokeniser = vocabulary, tokeniser
        self.end, self.separator = len(vocabulary), len(vocabulary) + 1
        self._breaks = {self.separator, self.end, PADDING}
        self._new_words: list[str] = []
        self._new_ids: dict[str, int] = {}
        self.classes = {self.id(self.tokeniser.key(item)): item for item in classes}
        self.class_ids = [self.end, self.separator, *self.classes]
        # Words that are copied one by one, and the class of the same phrase, are one answer.
        self._phrases: dict[tuple[int, ...], tuple[int, ...]] = {
            tuple(map(self.id, self.tokeniser.key(item).split(" "))): (symbol,)
            for symbol, item in self.classes.items()
            if " " in item
        }

    def fork(self) -> Self:
        """Return a copy that can be given unseen words without this one learning of them."""
        other = copy.copy(self)
        other._new_words, other._new_ids = self._new_words.copy(), self._new_ids.copy()
        return other

    def of_text(self, text: Sentence) -> list[int]:
        return [self.id(word) for word in self.vocabulary.words_of(text)]

    def is_copied(self, item: str) -> bool:
        return self.id(self.tokeniser.key(item)) not in self.classes

    def of_answer(self, answer: Answer, *, are_choices: bool = False) -> list[int]:
        """A choice is one symbol however many words it has, as its mentions are."""
        ids = []
        for item in answer:
            whole = self.id(self.tokeniser.key(item))
            is_whole = are_choices or whole in self.classes
            words = [] if is_whole else self.of_text(self.tokeniser.tokenise(item))
            ids += [*(words or [whole]), self.separator]
        return [*ids[:-1], self.end]

    def runs(self, ids: Sequence[int]) -> list[range]:
        """Return where each item is in an answer's ids."""
        runs, start = [], 0
        for at, symbol in enumerate([*ids, PADDING]):
            if symbol in self._breaks:
                if at > start:
                    runs.append(range(start, at))
                start = at + 1
        return runs

    def items(self, ids: Sequence[int]) -> Items:
        if len(ids) == 1 and ids[0] not in self._breaks:  # Most answers. A phrase has more ids.
            return ((ids[0],),)
        runs = [
            tuple(run) for is_break, run in groupby(ids, self._breaks.__contains__) if not is_break
        ]
        return tuple([self._phrases.get(run, run) for run in runs])

    def id(self, word: str) -> int:
        if (known := self.vocabulary.id(word)) != UNKNOWN:
            return known
        if word not in self._new_ids:
            self._new_ids[word] = self.separator + 1 + len(self._new_words)
            self._new_words.append(word)
        return self._new_ids[word]

    def word(self, symbol: int) -> str:
        if symbol > self.separator:
            return self._new_words[symbol - self.separator - 1]
        return self.vocabulary.words[symbol - UNKNOWN - 1]
