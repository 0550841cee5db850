"""Where each word of a long story is, so that its questions need not each scan all of it."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from relnet.text.tokeniser import Sentence


class Concordance:
    def __init__(self, sentences: Sequence[Sentence]) -> None:
        """The sentences may be added to later."""
        self._sentences, self._done = sentences, 0
        self._places: dict[str, array[int]] = defaultdict(partial(array, "I"))

    def places(self, word: str, length: int) -> Sequence[int]:
        """Return those of the first `length` sentences that have the word."""
        for at in range(self._done, length):
            for own in set(self._sentences[at].words):
                self._places[own].append(at)
        self._done = max(self._done, length)
        places = self._places.get(word, ())
        return places[: bisect_left(places, length)]
