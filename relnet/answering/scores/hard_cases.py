"""Making validation's questions harder, since validation has few of the kinds that go wrong."""

import random
import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from relnet.answerer import Answerer
from relnet.answering.scores.novelty import Novelty
from relnet.data.examples import Example
from relnet.text.excerpt import Excerpt
from relnet.text.story import Story
from relnet.text.tokeniser import Sentence

_REWORDED_SHARE = 0.5  # Of a story's sentences.
_MAX_SENTENCES = 200  # In a story that is changed.


class HardCase(NamedTuple):
    excerpt: Excerpt
    example: Example | None  # Whose label still holds. Without one, any answer is wrong.


class HardCases:
    def __init__(self, model: Answerer, novelty: Novelty, examples: Sequence[Example]) -> None:
        self._model, self._novelty, self._random = model, novelty, random.Random(0)
        self._examples = [one for one in examples if len(one.query.story) <= _MAX_SENTENCES]

    def of_stories(self) -> Iterator[HardCase]:
        """Yield each example with one of the changes, in turn."""
        changes = self._reworded, self._without_subject, self._reworded, self._padded
        for at, example in enumerate(self._examples):
            yield from changes[at % len(changes)](example)

    def of_questions(self) -> Iterator[HardCase]:
        """Yield each question as if its wording, and then its whole group, had not been taught."""
        book, seen = self._model.phrasebook, set()
        assert book
        for example in self._examples:
            own = book.find(asked := example.query.question)
            if own is None or own in seen:  # A wording is one case, however often it is asked.
                continue
            seen.add(own)
            group = [one for one in book.grouped if one.group == own.group]
            for without in ([own], group) if len(group) > 1 else (group,):
                if nearest := book.nearest(asked, without):
                    excerpt = self._model.select(replace(example.query, question=nearest.taught))
                    label = None if without is group else example
                    yield HardCase(replace(excerpt, rewording=nearest), label)

    def _reworded(self, example: Example) -> Iterator[HardCase]:
        """Change some sentences into what new wording looks like to this model.

        To an encoder, that is the same meaning in another order. Without one, it is unknown words.
        """
        story, usual = list(example.query.story), self._novelty.sentences.words
        for at, sentence in enumerate(story):
            words = [
                sentence.text[a:b] for a, b in zip(sentence.starts, sentence.ends, strict=True)
            ]
            places = [
                n for n, word in enumerate(sentence.words) if word in usual and word.isalpha()
            ]
            if places and self._random.random() < _REWORDED_SHARE:
                chosen = self._random.sample(places, min(2, len(places)))
                others = [words[n] for n in reversed(chosen)]
                for n, other in zip(chosen, others, strict=True):
                    words[n] = other if self._model.encoder else self._made_up()
                story[at] = self._model.tokeniser.tokenise(_with_words(sentence, words))
        yield HardCase(self._read(example, story), example)

    def _made_up(self) -> str:
        return "".join(self._random.choices(string.ascii_lowercase, k=7))

    def _without_subject(self, example: Example) -> Iterator[HardCase]:
        names = self._novelty.names_in(example.query.question)
        story = [one for one in example.query.story if names.isdisjoint(one.words)]
        if story and self._novelty.lacks_subject(excerpt := self._read(example, story)):
            yield HardCase(excerpt, None)

    def _padded(self, example: Example) -> Iterator[HardCase]:
        """Other stories go in front, without what they say of this one's subject."""
        if names := self._novelty.names_in(example.query.question):
            others = self._random.sample(self._examples, len(self._examples))
            before = (s for one in others for s in one.query.story if names.isdisjoint(s.words))
            padding = islice(before, 2 * self._model.window)
            yield HardCase(self._read(example, [*padding, *example.query.story]), example)

    def _read(self, example: Example, story: Sequence[Sentence]) -> Excerpt:
        return self._model.select(replace(example.query, story=Story.of(story)))


def _with_words(sentence: Sentence, words: Sequence[str]) -> str:
    ends, starts = [0, *sentence.ends], [*sentence.starts, len(sentence.text)]
    gaps = (sentence.text[end:start] for end, start in zip(ends, starts, strict=True))
    return "".join(gap + word for gap, word in zip(gaps, [*words, ""], strict=True))
