"""Telling text that people wrote freely from text that a program wrote from templates."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from relnet.examples import Example
from relnet.models.encoder.files import RECOMMENDED
from relnet.text.tokeniser import Sentence

_MIN_SENTENCES, _MAX_SENTENCES = 50, 500
_RARE = 3  # Sentences, in which a word occurs.
_MIN_UNUSUAL = (
    0.2  # Of the sentences, that have such a word. Logs have under 0.1, and chats over 0.3.
)


def encoder_advice(examples: Sequence[Example]) -> Iterator[str]:
    """In prose, new words keep coming, and only an encoder knows what they mean."""
    stories = {one.query.story.log: one.query.story for one in examples}.values()
    every = dict[Sentence, None]()
    for story in stories:
        every |= dict.fromkeys(islice(story, _MAX_SENTENCES - len(every)))
    plain = list(map(_plain_words, every))
    counts = Counter(word for words in plain for word in words)
    unusual = sum(any(counts[word] <= _RARE for word in words) for words in plain)
    if len(plain) >= _MIN_SENTENCES and unusual >= _MIN_UNUSUAL * len(plain):
        yield (
            "the stories look like free text, of which a model knows only the words that training "
            f"has; an encoder would probably help: --encoder {RECOMMENDED}"
        )


def _plain_words(sentence: Sentence) -> set[str]:
    """Leave out names and values, which are new in templates too."""
    pairs = zip(sentence.words, sentence.starts, strict=True)
    return {word for word, at in pairs if word.isalpha() and not sentence.text[at].isupper()}
