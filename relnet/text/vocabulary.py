"""The words that a model knows, and their ids."""

from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Building the kernel imports this module, without the tokeniser's packages.
    from relnet.text.tokeniser import Sentence

PADDING, UNKNOWN = 0, 1


class Vocabulary:
    def __init__(self, words: Iterable[str], rare_words: Iterable[str] = ()) -> None:
        """`rare_words` were seen in training too, but too seldom to get vectors."""
        self.words, self._rare = list(words), frozenset(rare_words)
        self._ids = {word: index for index, word in enumerate(self.words, start=UNKNOWN + 1)}

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def unseen(self, words: Iterable[str]) -> list[str]:
        """Return those that training never saw, each once and in order."""
        lacking = filterfalse(self._ids.__contains__, words)
        return [word for word in dict.fromkeys(lacking) if word not in self._rare]

    def id(self, word: str) -> int:
        return self._ids.get(word, UNKNOWN)

    def words_of(self, sentence: "Sentence") -> Sequence[str]:
        return sentence.words

    def ids(self, sentence: "Sentence") -> list[int]:
        return [self.id(word) for word in self.words_of(sentence)]
