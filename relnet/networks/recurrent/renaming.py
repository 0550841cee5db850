"""Data augmentation: giving the people and places of some examples made-up names of other lengths.

Where nearly every name in training has two words, a model learns to copy two words. It then cuts a
longer name short, and runs on past a shorter one.
"""

import random
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from relnet.data.examples import Example
from relnet.text.names import Names
from relnet.text.stemmer import Stemmer
from relnet.text.story import Story
from relnet.text.tokeniser import Sentence, Tokeniser
from relnet.text.values import Kind, kind_of

Name = tuple[str, ...]  # Its folded words.

_EXAMPLE_SHARE, _NAME_SHARE = 0.4, 0.7  # That are renamed.
# N is a word in the case of the name that it replaces, and p a particle in lower case.
_FORMS = ("N", "N", "N", "N N", "N N N", "N N N N", "N p N", "N p p N", "N N p N", "N'N", "N N'N")
LONGEST_FORM = 4
# Without capitals, a few phrases may be states such as "on hold", so only many are renamed.
_MIN_UNCASED_NAMES = 20


def answers_to_rename(items: Iterable[str], tokeniser: Tokeniser, names: Names) -> set[Name]:
    """Of these copied answers, return those that any made-up name could replace."""
    plain = {tokeniser.tokenise(item).words for item in items if not item.isupper()}
    plain = {name for name in plain if name and set(map(kind_of, name)) == {Kind.WORD}}
    if proper := {name for name in plain if any(map(names.is_proper, name))}:
        return proper
    phrases = {name for name in plain if len(name) > 1}
    return phrases if len(phrases) >= _MIN_UNCASED_NAMES else set()


class Replacer:
    """Puts other text in the place of some names, throughout an example."""

    def __init__(self, names: set[Name], tokeniser: Tokeniser) -> None:
        self._names, self._tokeniser = names, tokeniser
        self._lengths = sorted(set(map(len, names)), reverse=True)
        self._first_words = {name[0] for name in names}

    def __call__(self, example: Example, others: Mapping[Name, str]) -> Example:
        query = example.query
        story = Story.of([self._replaced(one, others) for one in query.story], is_excerpt=True)
        answer = (self._replaced(self._tokeniser.tokenise(item), others) for item in example.answer)
        return replace(
            example,
            query=replace(query, story=story, question=self._replaced(query.question, others)),
            answer=tuple(item.text for item in answer),
            alternatives=(),
        )

    def pieces(self, texts: Iterable[Sentence]) -> list[Name]:
        """Return the names and the other words of these texts, each once."""
        return list(dict.fromkeys(piece for text in texts for piece in self._cut(text.words)))

    def _cut(self, words: Sequence[str]) -> Iterator[Name]:
        """Cut a text into names, the longest first, and single words."""
        at = 0
        while at < len(words):
            lengths = self._lengths if words[at] in self._first_words else ()
            runs = (tuple(words[at : at + length]) for length in lengths)
            yield (piece := next((run for run in runs if run in self._names), (words[at],)))
            at += len(piece)

    def _replaced(self, text: Sentence, others: Mapping[Name, str]) -> Sentence:
        if others.keys().isdisjoint(pieces := list(self._cut(text.words))):
            return text
        whole, tokens, done, at = "", list[tuple[str, int, int]](), 0, 0
        for piece in pieces:
            start, end = text.starts[at], text.ends[at + len(piece) - 1]
            whole += text.text[done:start]
            own, first, count, shift = text, at, len(piece), len(whole) - start
            if name := others.get(piece):
                own = self._tokeniser.tokenise(name if text.text[start].isupper() else name.lower())
                first, count, shift = 0, len(own.words), len(whole)
            for token in range(first, first + count):
                tokens.append(
                    (own.words[token], own.starts[token] + shift, own.ends[token] + shift)
                )
            whole += own.text if name else text.text[start:end]
            done, at = end, at + len(piece)
        # Token by token, since the sentence may have been recut.
        return Sentence(whole + text.text[done:], *zip(*tokens, strict=True), role=text.role)


class Renamer:
    def __init__(self, names: set[Name], tokeniser: Tokeniser, stemmer: Stemmer, seed: int) -> None:
        self._names, self._tokeniser, self._stemmer = names, tokeniser, stemmer
        self._replacer, self._random = Replacer(names, tokeniser), random.Random(seed)

    def __call__(self, example: Example) -> Example:
        """Names are chosen whatever the answer is, or a made-up name would give it away."""
        if self._random.random() >= _EXAMPLE_SHARE:
            return example
        query, items = example.query, map(self._tokeniser.tokenise, example.answer)
        present = self._replacer.pieces([*query.story, query.question, *items])
        # A name that also occurs in part, or inflected, is kept, so that the two still match.
        others = {self._stemmer.stem(piece[0]) for piece in present if piece not in self._names}
        made_up = {
            name: self._made_up()
            for name in present
            if name in self._names and others.isdisjoint(map(self._stemmer.stem, name))
            if self._random.random() < _NAME_SHARE
        }
        return self._replacer(example, made_up)

    def _made_up(self) -> str:
        def word() -> str:
            return "".join(self._random.choices(string.ascii_lowercase, k=7))

        form = self._random.choice(_FORMS)
        return "".join({"N": word().title(), "p": word()}.get(char, char) for char in form)
