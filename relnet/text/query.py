"""A story and a question about it, split into sentences and tokens, and the limits on both."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from relnet.errors import InputError, LimitError, quote
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.version1 import has_words

MAX_SENTENCES = 2_000  # In a story. bAbI's longest test story has 228.
MAX_WORDS = 200  # In a sentence, a question or an answer.


@dataclass(frozen=True, slots=True)
class Query:
    story: tuple[Sentence, ...]  # Oldest first.
    question: Sentence
    # As the user gave it, so that a model with another tokeniser can split it in its own way.
    context: str | tuple[str, ...] = field(compare=False)
    places: Sequence[int] = field(compare=False)  # Each sentence's number, or entry in a list.
    tokeniser: Tokeniser


class QuerySplitter:
    """Makes queries. A sentence that it has met before is split and stored only once."""

    def __init__(self, tokeniser: Tokeniser) -> None:
        self.tokeniser = tokeniser
        self._sentences: dict[str, Sentence] = {}

    def split(self, context: str | Sequence[str], question: str) -> Query:
        """The context is running text or a list of sentences."""
        places: Sequence[int]
        if isinstance(context, str):
            texts = [context[start:end] for start, end in self.tokeniser.sentence_spans(context)]
            places = range(len(texts))
        else:
            context = tuple(context)
            places = tuple(place for place, entry in enumerate(context) if has_words(entry))
            texts = [context[place] for place in places]
        if not texts:
            raise InputError("the context has no words; give at least one sentence")
        check_story_length(len(texts))
        story = tuple(map(self.sentence, texts))
        return Query(story, self.sentence(question, "question"), context, places, self.tokeniser)

    def sentence(self, text: str, role: str = "sentence") -> Sentence:
        if text not in self._sentences:
            sentence = self.tokeniser.tokenise(text)
            if not sentence.words:
                raise InputError(f"the {role} has no words")
            check_length(len(sentence.words), f"the {role} {quote(text)}")
            self._sentences[text] = sentence
        return self._sentences[text]


def check_story_length(sentences: int) -> None:
    if sentences > MAX_SENTENCES:
        raise LimitError(f"the story has {sentences} sentences; the limit is {MAX_SENTENCES}")


def check_length(words: int, what: str) -> None:
    if words > MAX_WORDS:
        raise LimitError(f"{what} has {words} words; the limit is {MAX_WORDS}")
