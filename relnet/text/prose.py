"""Telling text that people wrote freely from text that a program wrote from templates."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from relnet.text.story import Story
from relnet.text.tokeniser import Sentence

_MIN_SENTENCES, _MAX_SENTENCES = 50, 500
_RARE = 3  # Sentences, in which a word occurs.
# The share of the sentences that have such a word. Logs have under 0.1, and chats over 0.3.
_MIN_UNUSUAL = 0.2


def is_prose(stories: Iterable[Story]) -> bool:
    """In prose, new words keep coming."""
    every = dict[Sentence, None]()
    for story in {story.log: story for story in stories}.values():
        every |= dict.fromkeys(islice(story, _MAX_SENTENCES - len(every)))
    plain = list(map(_plain_words, every))
    counts = Counter(word for words in plain for word in words)
    unusual = sum(any(counts[word] <= _RARE for word in words) for words in plain)
    return len(plain) >= _MIN_SENTENCES and unusual >= _MIN_UNUSUAL * len(plain)


def _plain_words(sentence: Sentence) -> set[str]:
    """Leave out names and values, which are new in templates too."""
    pairs = zip(sentence.words, sentence.starts, strict=True)
    return {word for word, at in pairs if word.isalpha() and not sentence.text[at].isupper()}
