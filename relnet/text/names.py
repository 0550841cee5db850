"""Telling names and values from the wording around them."""

import functools
import math
from collections import Counter
from collections.abc import Collection, Iterable

from relnet.text.tokeniser import Sentence
from relnet.text.values import is_value, kind_of


@functools.lru_cache(maxsize=2**14)
def _value_shape(word: str) -> str:
    return f"<{kind_of(word)}>" if is_value(word) else word


def shapes(sentence: Sentence) -> list[str]:
    """Return the words, with each value's kind in its place."""
    return [word if word.isalpha() else _value_shape(word) for word in sentence.words]


def frequent(stories: Collection[Iterable[str]]) -> set[str]:
    """Return the words that are in enough stories to learn from."""
    least = max(2, min(15, math.sqrt(len(stories)) / 2.5))
    counts = Counter(word for words in stories for word in set(words))
    return {word for word, count in counts.items() if count >= least}
